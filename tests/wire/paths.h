/* Holds compiled codecs, and the loops that stand in for them, to what the general walk over the tables does. Both
 * functions try the type with its codecs and without, and abort at a difference. */
#ifndef SPRY_TESTS_PATHS_H
#define SPRY_TESTS_PATHS_H

#include "wire/codec/codec.h"

/* Compares the value or the fault, where the value ends, and what is left of the budget. Each path reads with a copy
 * of `start`. The quick one has an arena that starts with `room` bytes. Returns the fault's cause. */
SpryFaultCause compare_decoders(const SpryCodec *codec, const SpryReader *start, const SpryType *type, size_t room);

/* Compares the bytes or the fault. The quick path has a buffer that starts with `room` bytes. */
SpryFaultCause compare_encoders(const SpryCodec *codec, const SpryType *type, const void *value, size_t room);

#endif
