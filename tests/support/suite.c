#include "tests/support/suite.h"

#include <stdlib.h>

enum {
    TIMEOUT_SECONDS = 150, /* Only a failing test waits this long. */
};

int main(int argc G_GNUC_UNUSED, char **argv) {
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);

    Suite *suite = suite_create(strrchr(argv[0], '/') ? strrchr(argv[0], '/') + 1 : argv[0]);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    srunner_free(runner);
    return failed == 0 && run > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
