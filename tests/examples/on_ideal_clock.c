/* Linked into an example, this makes its story the same on any machine. */
#include "tests/support/ideal_clock.h"

__attribute__((constructor)) static void start(void) {
    use_ideal_clock();
}
