/* Turns a pool's options into settings, where every default is filled in and zero means zero. */
#ifndef SPRY_POOL_SETTINGS_H
#define SPRY_POOL_SETTINGS_H

#include <spry/pool.h>

/* The names are borrowed from `options`. False with `error` set if an option is invalid. */
bool spry_pool_settle(SpryPoolOptions *settings, const SpryPoolOptions *options, GError **error);

/* Writes the three sizes, as spry_pool_resize takes them, and nothing else; on an error, nothing. */
bool spry_pool_resettle(SpryPoolOptions *settings, uint32_t core, uint32_t max, uint32_t queued, GError **error);

#endif
