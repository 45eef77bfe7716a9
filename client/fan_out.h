/* Where a stub hands a call to its fan-out. */
#ifndef SPRY_CLIENT_FAN_OUT_H
#define SPRY_CLIENT_FAN_OUT_H

#include <spry/fan_out.h>
#include <spry/table.h>

/* The options may be NULL, or those of an older program. */
static inline SpryFanOut *spry_fan_out_of(const SpryCallOptions *options) {
    return options && options->size > offsetof(SpryCallOptions, fan_out) ? options->fan_out : NULL;
}

/* As spry_stub_call_async, for options that name one. A call that fails here also fails the fan-out. */
bool spry_fan_out_add(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method, const void *args,
                      SpryFunction callback, void *data, GError **error);

#endif
