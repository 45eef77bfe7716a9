/* Loads a mechanism's library when a login first needs it, so that other programs neither map nor start it. */
#ifndef SPRY_NET_LOGIN_LIBRARY_H
#define SPRY_NET_LOGIN_LIBRARY_H

#include <spry/base.h>

/* For a list of symbols: a struct's members, and their names in the same order. */
#define SPRY_SYMBOL_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
#define SPRY_SYMBOL_NAME(name) #name,

/* Fills `table` with the address of each of `names`, which ends with NULL. Returns NULL, or what went wrong. */
char *spry_library_load(const char *file, const char *const *names, void *table);

#endif
