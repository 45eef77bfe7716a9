#include "net/login/mechanisms.h"

#include "net/login/kerberos.h"
#include "net/login/names.h"

bool spry_mechanism_load(SpryMechanism mechanism, GError **error) {
    return !spry_mechanism_is_kerberos(mechanism) || spry_kerberos_load(error);
}
