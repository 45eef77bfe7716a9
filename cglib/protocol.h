/* The ThriftProtocol that stock stubs read from and write to. One thread uses it at a time.
 *
 * Stubs never see a peer's bytes. wire/ decodes those first, with all its checks, and what it accepts is encoded again
 * for the stubs in the binary protocol; what they write goes the opposite way. So their reads never fail, which would
 * leak, and they work with every protocol that spry speaks. */
#ifndef SPRY_CGLIB_PROTOCOL_H
#define SPRY_CGLIB_PROTOCOL_H

#include "wire/codec/codec.h"

#include <spry/cglib.h>

typedef struct SpryStockProtocol SpryStockProtocol;
struct SpryStockProtocol {
    ThriftProtocol parent;
    SpryBuffer in, out;
    size_t read;    /* Of `in`. */
    bool is_in_use; /* By a handler. */

    /* Optional. The stub has written a whole message. */
    bool (*on_message)(SpryStockProtocol *protocol, GError **error);
    void *data;
    GDestroyNotify free_data;

    uint8_t in_start[1024], out_start[1024];
};

SpryStockProtocol *spry_stock_protocol_new(void);

/* Appends a message for the stub to read, unless the stub would lose some of it. As in spry_stock_can_hold, `value`
 * may change. */
bool spry_stock_put(SpryStockProtocol *protocol, const SpryMessageHeader *header, const SpryType *type, void *value,
                    SpryFaultText *why);

/* Reads the header of what the stub wrote, and leaves `*in` at its body. */
bool spry_stock_take(SpryStockProtocol *protocol, SpryArena *arena, SpryReader *in, SpryMessageHeader *header);

void spry_stock_clear_input(SpryStockProtocol *protocol);
void spry_stock_clear_output(SpryStockProtocol *protocol);

#endif
