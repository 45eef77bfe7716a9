/* Where messages begin and end in a stream of bytes, and how each is wrapped. Server and client share it. */
#ifndef SPRY_WIRE_FRAME_FRAMING_H
#define SPRY_WIRE_FRAME_FRAMING_H

#include "wire/frame/frame.h"

/* Examines the frame at the start of `input`. After SPRY_SCAN_PARTIAL or SPRY_SCAN_UNFINISHED the next call has the
 * same bytes, perhaps moved and with more, and resumes where this one stopped. `*frame` lasts until spry_scanner_next,
 * and while `input` does. */
SpryScan spry_frame_scan(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);

/* Forgets the current frame, and frees what it took. */
void spry_scanner_next(SpryScanner *scanner);

/* If the frame's message had to be unpacked, gives away the block that holds it; else NULL. */
SpryBlock *spry_scanner_take_message(SpryScanner *scanner);
/* The bytes that the scanner holds. */
size_t spry_scanner_held(const SpryScanner *scanner);

/* After SPRY_SCAN_REFUSED: why, whether the peer has done no more than look in, as a browser does, and whether its
 * message was over the limit. */
const char *spry_scanner_refusal(const SpryScanner *scanner);
bool spry_scanner_met_visitor(const SpryScanner *scanner);
bool spry_scanner_met_oversize(const SpryScanner *scanner);
/* The same: whether the connection begins with a zlib stream. Its owner may set `zlib`, and scan what that inflates to.
 */
SpryZlibStream spry_scanner_met_zlib(const SpryScanner *scanner);

/* Of the HTTP response that is arriving, or was refused. One whose status is 300 or more has a refusal, and is refused
 * unless it is a 401 that the connection outlasts. That is complete, with no message. */
SpryResponseHead spry_scanner_response_head(const SpryScanner *scanner);
/* Its headers, for as long as the input of the last scan lasts. */
SpryHeaders spry_scanner_response_headers(const SpryScanner *scanner);

/* Writes the last words to a refused peer, if its transport has a form for them. */
void spry_scanner_explain(const SpryScanner *scanner, const char *why, SpryBuffer *buffer);

/* Replaces the contents of `buffer` with one message, whose body is `*value`. With no `type`, that is a SpryBytes which
 * is encoded already. With `loans`, which have no chain yet, the message may go on there. */
bool spry_frame_write_lending(SpryBuffer *buffer, SpryLoans *loans, const SpryEnvelope *envelope,
                              const SpryMessageHeader *header, const SpryType *type, const void *value,
                              SpryFault *fault);

static inline bool spry_frame_write(SpryBuffer *buffer, const SpryEnvelope *envelope, const SpryMessageHeader *header,
                                    const SpryType *type, const void *value, SpryFault *fault) {
    return spry_frame_write_lending(buffer, NULL, envelope, header, type, value, fault);
}

/* Comes next if the envelope says `compress`. It can take long, so it is not for a loop. False if memory runs out. */
bool spry_frame_compress(SpryBuffer *buffer);

/* Makes that message, or an empty acknowledgement, ready to send. It has `more` bytes beyond the buffer's. Empties the
 * buffer if memory runs out. */
bool spry_frame_seal_start(SpryBuffer *buffer, size_t more, const SpryEnvelope *envelope, SpryHeaders headers);

static inline bool spry_frame_seal(SpryBuffer *buffer, const SpryEnvelope *envelope, SpryHeaders headers) {
    return spry_frame_seal_start(buffer, 0, envelope, headers);
}

#endif
