#include "net/login/mechanisms.h"

#include "net/login/digest.h"
#include "net/login/kerberos.h"
#include "net/login/names.h"
#include "net/login/plain.h"

bool spry_mechanism_load(SpryMechanism mechanism, GError **error) {
    if (spry_mechanism_is_kerberos(mechanism))
        return spry_kerberos_load(error);
    return mechanism != SPRY_MECHANISM_DIGEST_MD5 || spry_digest_load(error);
}

SpryDialogue *spry_client_dialogue_new(SpryCredentials *credentials, const char *secret, const char *host) {
    const SpryLoginOptions *options = &credentials->options;
    if (spry_mechanism_is_kerberos(options->mechanism))
        return spry_kerberos_client_new(credentials, host);
    return options->mechanism == SPRY_MECHANISM_DIGEST_MD5 ? spry_digest_client_new(options, secret, host)
                                                           : spry_plain_client_new(options, secret);
}

SpryDialogue *spry_server_dialogue_new(const SpryAccounts *accounts, SpryMechanism mechanism) {
    if (spry_mechanism_is_kerberos(mechanism))
        return spry_kerberos_server_new(accounts, mechanism);
    return mechanism == SPRY_MECHANISM_DIGEST_MD5 ? spry_digest_server_new(accounts)
                                                  : spry_plain_server_new(accounts, mechanism);
}
