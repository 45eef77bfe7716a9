/* SipHash-1-3, by Aumasson and Bernstein. Without the secret, nobody can choose inputs that collide. */
#ifndef SPRY_BASE_SIPHASH_H
#define SPRY_BASE_SIPHASH_H

#include <spry/value.h>

uint64_t spry_siphash(const uint64_t secret[2], SpryBytes bytes);

#endif
