#include "idl/emit/reserved.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static const char *const members[] = {
#include "idl/emit/reserved_members.inc"
};

static const char *const globals[] = {
#include "idl/emit/reserved_globals.inc"
};

static const char *const headers[] = {
#include "idl/emit/reserved_headers.inc"
};

/* Libraries keep adding names that start with these. */
static const char *const families[] = {
    "spry_", "SPRY_",     "g_",           "G_",     "glib_",   "GLIB_",  "pthread_", "PTHREAD_",  "SYS_",
    "xdr_",  "evbuffer_", "bufferevent_", "evdns_", "evhttp_", "evrpc_", "evtag_",   "evthread_", "evutil_",
};

static int compare(const void *name, const void *entry) {
    return strcmp(name, *(const char *const *)entry);
}

#define IS_LISTED(name, list) (bsearch(name, list, G_N_ELEMENTS(list), sizeof *(list), compare) != NULL)

bool idl_is_reserved_member(const char *name) {
    return IS_LISTED(name, members) || (g_str_has_prefix(name, "g_") && !g_str_has_suffix(name, "_"));
}

static bool is_in_family(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (g_str_has_prefix(name, families[i]))
            return true;
    return false;
}

const char *idl_outside_families(IdlProgram *program, const char *name) {
    return is_in_family(name) ? idl_format(program, "%s%s", g_ascii_isupper(*name) ? "IDL_" : "idl_", name) : name;
}

bool idl_is_reserved_global(const char *name) {
    bool is_glib_type = name[0] == 'G' && g_ascii_isupper(name[1]) && g_ascii_islower(name[2]);
    bool is_spry_type = g_str_has_prefix(name, "Spry") && g_ascii_isupper(name[4]);
    bool fits_pattern = is_glib_type || is_spry_type || is_in_family(name) || g_str_has_suffix(name, "_t");
    return (fits_pattern && !g_str_has_suffix(name, "_")) || IS_LISTED(name, globals) || IS_LISTED(name, members);
}

bool idl_is_system_header(const char *stem) {
    return IS_LISTED(stem, headers);
}
