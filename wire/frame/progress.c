#include "wire/frame/progress.h"

SpryProgress *spry_progress(SpryScanner *scanner) {
    if (!scanner->progress)
        scanner->progress = g_new0(SpryProgress, 1);
    return scanner->progress;
}

void spry_progress_free(SpryProgress *progress) {
    spry_extent_clear(&progress->extent);
    if (progress->inflater.state)
        inflateEnd(&progress->inflater);
    spry_buffer_clear(&progress->places);
    spry_buffer_clear(&progress->fields);
    spry_buffer_clear(&progress->packed);
    spry_buffer_clear(&progress->unpacked);
    g_free(progress->refusal);
    g_free(progress);
}

SpryScan spry_refuse_as(SpryScanner *scanner, SpryFrameRefusal kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_free(spry_progress(scanner)->refusal);
    scanner->progress->refusal = g_strdup_vprintf(format, args);
    scanner->progress->refusal_kind = kind;
    va_end(args);
    return SPRY_SCAN_REFUSED;
}

SpryScan spry_refuse_size(SpryScanner *scanner, size_t size, bool is_exact) {
    return spry_refuse_as(scanner, SPRY_REFUSED_LARGE_MESSAGE, "a message of %s%zu bytes is over the limit of %zu",
                          is_exact ? "" : "at least ", size, spry_largest_message(scanner));
}

SpryScan spry_refuse_unrecognised(SpryScanner *scanner) {
    return spry_refuse(scanner, "the bytes are not Thrift in any transport and protocol that spry knows");
}
