#include "wire/frame/inflate.h"

enum {
    STEP_INPUT = 32 << 10, /* Input can take long and give nothing. */
    GZIP_WINDOW = MAX_WBITS + 16,
};

/* Returns zlib's status. The output grows with what comes out, and stops a byte past the limit. */
static int inflate_step(SpryProgress *progress, SpryPacking packing, SpryBytes packed, size_t limit) {
    z_stream *stream = &progress->inflater;
    SpryBuffer *out = &progress->unpacked;
    int status = stream->state ? Z_OK : inflateInit2(stream, packing == SPRY_PACKED_GZIP ? GZIP_WINDOW : MAX_WBITS);
    if (status != Z_OK)
        return status;
    if (out->len == out->capacity && !spry_buffer_resize(out, MIN(8 * MAX(out->len, packed.len), limit + 1)))
        return Z_MEM_ERROR;
    stream->next_in = packed.data + progress->inflated_input;
    stream->avail_in = (uInt)MIN(packed.len - progress->inflated_input, (size_t)STEP_INPUT);
    stream->next_out = out->data + out->len;
    stream->avail_out = (uInt)MIN(MIN(out->capacity, limit + 1) - out->len, (size_t)SPRY_SCAN_STEP);
    status = inflate(stream, Z_NO_FLUSH);
    progress->inflated_input = (size_t)(stream->next_in - packed.data);
    out->len = (size_t)(stream->next_out - out->data);
    bool has_next_member = packing == SPRY_PACKED_GZIP && progress->inflated_input < packed.len;
    return status == Z_STREAM_END && has_next_member ? inflateReset(stream) : status;
}

SpryScan spry_inflate_message(SpryScanner *scanner, SpryPacking packing, SpryBytes *message) {
    size_t budget = spry_scanner_budget(scanner, message->len);
    size_t limit = MIN(spry_largest_message(scanner), budget);
    SpryProgress *progress = spry_progress(scanner);
    const SpryBuffer *out = &progress->unpacked;
    int status = progress->is_inflating ? inflate_step(progress, packing, *message, limit) : Z_OK;
    progress->is_inflating = true;

    if (out->len > limit)
        return spry_refuse_as(scanner, SPRY_REFUSED_LARGE_MESSAGE,
                              "a message of %zu bytes inflates to over the limit of %zu, which is %s", message->len,
                              limit, limit == budget ? "max_decoded" : "max_message");
    if (status != Z_OK && status != Z_STREAM_END)
        return spry_refuse(scanner, "the message cannot be inflated: %s",
                           status == Z_BUF_ERROR ? "it is truncated" : zError(status));
    *message = (SpryBytes){ out->data, out->len };
    return status == Z_OK ? SPRY_SCAN_UNFINISHED : SPRY_SCAN_COMPLETE;
}
