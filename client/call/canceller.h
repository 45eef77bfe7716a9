/* The calls that a canceller covers, which may be on several loops. spry_canceller_free drops a reference. */
#ifndef SPRY_CLIENT_CALL_CANCELLER_H
#define SPRY_CLIENT_CALL_CANCELLER_H

#include "net/loop/loop.h"

#include <spry/client.h>

/* A call's place in its canceller. */
typedef struct SpryCancellable SpryCancellable;
struct SpryCancellable {
    GList place;
    SpryLoop *loop;
    void (*cancel)(SpryCancellable *cancellable);
};

SpryCanceller *spry_canceller_ref(SpryCanceller *canceller);

/* On `loop`, where `cancel` runs too: at once, if the canceller has cancelled already. That must remove it. */
void spry_canceller_add(SpryCanceller *canceller, SpryCancellable *cancellable, SpryLoop *loop,
                        void (*cancel)(SpryCancellable *cancellable));
void spry_canceller_remove(SpryCanceller *canceller, SpryCancellable *cancellable);

#endif
