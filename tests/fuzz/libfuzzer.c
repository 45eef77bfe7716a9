/* Gives a target to libFuzzer. */
#include "tests/fuzz/fuzz.h"

#include <signal.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

/* A fatal message of GLib's ends in SIGTRAP, on which libFuzzer would not save the input. */
static void on_trap(int number G_GNUC_UNUSED) {
    abort();
}

int LLVMFuzzerInitialize(const int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED) {
    watch_logs();
    signal(SIGTRAP, on_trap);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len) {
    fuzz((SpryBytes){ data, len });
    return 0;
}
