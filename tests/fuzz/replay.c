/* Runs a target without libFuzzer, on its seeds and on the findings that were kept. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static void replay(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    size_t len;
    g_assert_true(g_file_get_contents(path, &text, &len, NULL));
    fprintf(stderr, "%s\n", path);
    g_autofree uint8_t *exact = g_memdup2(text, MAX(len, 1));
    bool is_accepted = fuzz((SpryBytes){ exact, len });
    if (g_str_has_prefix(name, is_accepted ? "bad-" : "good-"))
        g_error("%s was %s", path, is_accepted ? "accepted" : "refused");
}

int main(int argc, char **argv) {
    watch_logs();
    for (int i = 1; i < argc; i++) {
        g_autoptr(GDir) folder = g_dir_open(argv[i], 0, NULL);
        unsigned count = 0;
        for (const char *name; folder && (name = g_dir_read_name(folder)); count++)
            replay(argv[i], name);
        if (!count)
            g_error("%s holds no input", argv[i]);
    }
    return argc < 2;
}
