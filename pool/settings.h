/* Turns a pool's options into settings, where every default is filled in and zero means zero. */
#ifndef SPRY_POOL_SETTINGS_H
#define SPRY_POOL_SETTINGS_H

#include <spry/pool.h>

/* `settings->name` is borrowed from `options`. False with `error` set if an option is invalid. */
bool spry_pool_settle(SpryPoolOptions *settings, const SpryPoolOptions *options, GError **error);

#endif
