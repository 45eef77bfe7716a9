/* What a peer has asked, and the bytes that answer it. */
#ifndef SPRY_SERVER_CALL_ANSWER_H
#define SPRY_SERVER_CALL_ANSWER_H

#include "server/observe/tally.h"
#include "server/policy/admission.h"
#include "server/service/service.h"
#include "wire/codec/exception.h"
#include "wire/frame/framing.h"

typedef struct {
    const SpryRoute *route; /* NULL for an unknown method. */
    SpryEnvelope envelope;
    SpryMessageHeader header; /* With the bare method name. */
    SpryTimeLimits limits;
    bool states_timeout; /* The caller does. */
    SpryBytes args;      /* In the call's arena, as are the next. */
    SpryHeaders headers;
    size_t max_decoded;
    size_t size; /* Of the frame, or of the message if that was inflated. */
} SpryQuestion;

static inline bool spry_is_call(SpryMessageType type) {
    return type == SPRY_MESSAGE_CALL || type == SPRY_MESSAGE_ONEWAY;
}

/* Whether it is a oneway whose caller waits to hear that it runs. */
static inline bool spry_is_acknowledged(const SpryQuestion *question) {
    return question->limits.is_oneway && question->envelope.acknowledges_oneway;
}

typedef struct {
    SpryBuffer bytes; /* Empty if there is nothing to send, or memory has run out. */
    SpryLoans *loans; /* Only if the request is large. Their chain follows `bytes`. */
    SpryHeaders headers;
    SpryResult result;
    SpryOverload overload; /* If that is the result. */
    bool keeps_why;
    char *why; /* A declared exception's name, or an error's text. */
} SpryAnswer;

static inline size_t spry_answer_len(const SpryAnswer *answer) {
    return answer->bytes.len + spry_loans_len(answer->loans);
}

/* `body` is the outcome with the member `tag`, or with no `type` a SpryBytes that holds it encoded. */
void spry_answer_with_outcome(SpryAnswer *answer, const SpryQuestion *question, int32_t tag, const SpryType *type,
                              const void *body);

/* These make a TApplicationException, or for a oneway that is acknowledged an HTTP error. */
void spry_answer_with_exception(SpryAnswer *answer, const SpryQuestion *question, SpryResult result,
                                SpryExceptionType type, const char *text);
SPRY_PRIVATE void spry_answer_with_error(SpryAnswer *answer, const SpryQuestion *question, SpryResult result,
                                         const char *format, ...) G_GNUC_PRINTF(4, 5);
void spry_answer_with_overload(SpryAnswer *answer, const SpryQuestion *question, SpryOverload overload);
void spry_answer_with_timeout(SpryAnswer *answer, const SpryQuestion *question, bool in_queue);

/* For a stand-in. */
void spry_answer_copy(SpryAnswer *answer, const SpryAnswer *from);

#endif
