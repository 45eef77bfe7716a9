#include "wire/codec/loans.h"

enum {
    MOST_TRIED = 64, /* Blocks for each value, so that time stays linear. */
};

void spry_loans_offer(SpryLoans *loans, SpryBlock *block) {
    block->next = loans->offered;
    loans->offered = block;
}

static void append(SpryLoans *loans, SpryBlock *block) {
    if (!block)
        return;
    block->next = NULL;
    *(loans->last ? &loans->last->next : &loans->first) = block;
    loans->last = block;
    loans->len += block->len - block->start;
}

void spry_loans_end(SpryLoans *loans) {
    append(loans, spry_buffer_steal(&loans->piece));
}

/* A block that waits to be sent is counted by its bytes, so it may have no more to spare than a buffer that doubles. */
bool spry_loans_lend(SpryLoans *loans, SpryBytes bytes) {
    SpryBlock **link = &loans->offered;
    for (int tried = 0; *link && !spry_block_holds(*link, bytes) && tried < MOST_TRIED; tried++)
        link = &(*link)->next;
    SpryBlock *block = *link;
    if (!block || !spry_block_holds(block, bytes) || bytes.len < block->capacity / 2 || block->capacity > UINT32_MAX)
        return false;
    *link = block->next;
    block->start = (uint32_t)(bytes.data - block->data);
    block->len = block->start + bytes.len;
    spry_loans_end(loans);
    append(loans, block);
    loans->lent += bytes.len;
    return true;
}

/* The written blocks join the offered ones, where no value can lie in them. */
void spry_loans_cancel(SpryLoans *loans) {
    spry_buffer_clear(&loans->piece);
    if (loans->last)
        loans->last->next = loans->offered;
    *loans = (SpryLoans){ .offered = loans->last ? loans->first : loans->offered };
}

SpryBlock *spry_loans_take_chain(SpryLoans *loans) {
    SpryBlock *chain = loans->first;
    *loans = (SpryLoans){ .offered = loans->offered };
    return chain;
}

void spry_loans_withdraw(SpryLoans *loans) {
    spry_block_free(g_steal_pointer(&loans->offered));
}

void spry_loans_free(SpryLoans *loans) {
    if (!loans)
        return;
    spry_loans_cancel(loans);
    spry_loans_withdraw(loans);
    g_free(loans);
}
