/* Lets a message take over the block that holds a large string or binary, in place of a copy of its bytes.
 *
 * The message is then the writer's buffer and a chain of blocks, which are by turns lent and written. Only blocks whose
 * bytes never change may be offered. None is freed before its owner says so, even if the encoding fails. */
#ifndef SPRY_WIRE_CODEC_LOANS_H
#define SPRY_WIRE_CODEC_LOANS_H

#include "base/buffer.h"

enum {
    SPRY_LEAST_LOAN = 32 << 10, /* Less is copied as quickly. */
};

/* {0} has nothing on offer. */
typedef struct {
    SpryBlock *offered;
    SpryBlock *first, *last; /* The chain. Each gives the message its bytes from `start` to `len`. */
    size_t len;              /* Of all those bytes, ... */
    size_t lent;             /* ... and of those that were not copied. */
    SpryBuffer piece;        /* What has been written since the last loan. */
} SpryLoans;

/* Takes the one block. */
void spry_loans_offer(SpryLoans *loans, SpryBlock *block);

/* If these bytes fill most of a block on offer, adds that to the chain and returns true. Go on writing in `piece`. */
bool spry_loans_lend(SpryLoans *loans, SpryBytes bytes);
/* The message is complete. */
void spry_loans_end(SpryLoans *loans);
/* It is to be written anew. */
void spry_loans_cancel(SpryLoans *loans);

SpryBlock *spry_loans_take_chain(SpryLoans *loans);
/* Frees what is not part of the message. */
void spry_loans_withdraw(SpryLoans *loans);
/* For loans that g_new has made. Accepts NULL. */
void spry_loans_free(SpryLoans *loans);

/* The length of the chain. Accepts NULL. */
static inline size_t spry_loans_len(const SpryLoans *loans) {
    return SPRY_UNLIKELY(loans) ? loans->len : 0;
}

#endif
