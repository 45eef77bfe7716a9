/* What stands between the quotes of a JSON string: escaped text or base64.
 *
 * Bytes that are not UTF-8 pass through a Thrift string unchanged, in both directions. They do so in the other
 * protocols and in Apache's C++, and any repair would lose data. Only a method's name is repaired. */
#ifndef SPRY_WIRE_CODEC_JSON_TEXT_H
#define SPRY_WIRE_CODEC_JSON_TEXT_H

#include "wire/codec/codec.h"

enum {
    SPRY_JSON_ESCAPE_SIZE = 6, /* The most that one byte becomes. */
};

typedef struct {
    SprySpan spelling; /* Within the input, without the quotes. */
    size_t len;        /* Once unescaped. It equals the spelling's only if there are no escapes. */
} SpryJsonString;

/* Reads from after an opening quote to after the closing one, and checks the escapes. */
bool spry_json_read_string(SpryReader *in, SpryJsonString *string);
/* Writes `string->len` bytes. */
void spry_json_unescape(uint8_t *at, const SpryJsonString *string);

/* Each put function returns the end of what it wrote, which for text is so many bytes on. */
size_t spry_json_escaped_size(SprySpan text);
uint8_t *spry_json_put_text(uint8_t *at, SprySpan text);

/* A name is borrowed from its message, escapes and all, so valid escapes stay as they are: the caller of an unknown
 * method gets its own spelling back. The result is always a JSON string's contents, in UTF-8. */
uint8_t *spry_json_put_name(uint8_t *at, SprySpan name);

/* The room that each direction needs. The decoded bytes leave some for a NUL. */
#define SPRY_BASE64_ENCODED_ROOM(len) ((len) / 3 * 4 + 8)
#define SPRY_BASE64_DECODED_ROOM(len) ((len) / 4 * 3 + 3)
uint8_t *spry_json_put_base64(uint8_t *at, SprySpan bytes);
/* Takes it with or without padding. Returns the end of the bytes, or NULL if `text` is not base64. */
uint8_t *spry_json_parse_base64(uint8_t *at, SprySpan text);

#endif
