/* One side of one login, by any mechanism: the tokens that it trades, and then the protection of messages. It knows
 * nothing of how tokens travel. One thread at a time. */
#ifndef SPRY_NET_LOGIN_DIALOGUE_H
#define SPRY_NET_LOGIN_DIALOGUE_H

#include "base/buffer.h"
#include "net/login/accounts.h"
#include "net/login/credentials.h"

#include <spry/value.h>

#define SPRY_TEXT_NO_ACTING "a user may not act as another"

enum {
    SPRY_SMALLEST_PIECE = 256, /* A peer that takes less would have each message wrapped very many times. */
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpryBuffer, spry_buffer_clear)

typedef struct SpryDialogue SpryDialogue;

typedef struct {
    /* May block. Hears the peer's token, which is empty at a client's first step, and appends its own to `said`. It
     * fails with SPRY_ERROR_LOGIN if the same login would fail again, and otherwise with another code. */
    bool (*step)(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error);
    /* Only once it is complete with a protection above "auth". They append to `out`, and do not block. */
    bool (*wrap)(SpryDialogue *dialogue, SpryBytes plain, SpryBuffer *out);
    bool (*unwrap)(SpryDialogue *dialogue, SpryBytes wrapped, SpryBuffer *out);
    void (*free)(SpryDialogue *dialogue);
} SpryDialogueType;

/* Begins each mechanism's own struct. */
struct SpryDialogue {
    const SpryDialogueType *type;
    bool is_complete;
    SpryIdentity identity; /* Once it is complete. Only a server's has a user, which the dialogue owns. */
    size_t max_piece;      /* The most that the peer takes in one wrapped piece. */
};

/* These call the type's, and fail once the process is ending. The last accepts NULL. */
bool spry_dialogue_step(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error);
bool spry_dialogue_wrap(SpryDialogue *dialogue, SpryBytes plain, SpryBuffer *out);
bool spry_dialogue_unwrap(SpryDialogue *dialogue, SpryBytes wrapped, SpryBuffer *out);
void spry_dialogue_free(SpryDialogue *dialogue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryDialogue, spry_dialogue_free)

#endif
