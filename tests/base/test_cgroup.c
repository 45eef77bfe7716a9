/* The memory limit of a control group, in a tree of the test's own. */
#include "base/cgroup.h"
#include "tests/support/suite.h"

#include <ftw.h>
#include <stdio.h>

#define GROUPS "sys/fs/cgroup/"

static const struct {
    const char *groups;
    const char *files[3][2];
    size_t limit;
} cases[] = {
    { "0::/a/b\n",
      { { GROUPS "a/b/memory.max", "max\n" }, { GROUPS "a/memory.max", "5000\n" }, { GROUPS "memory.max", "9000\n" } },
      5000 },
    { "0::/outside/the/container\n", { { GROUPS "memory.max", "7000\n" } }, 7000 },
    { "5:cpu:/a\n4:memory:/b\n0::/\n",
      { { GROUPS "memory/b/memory.limit_in_bytes", "3000\n" }, { GROUPS "memory/a/memory.limit_in_bytes", "1\n" } },
      3000 },
    { "0::/\n", { { GROUPS "memory.max", "max\n" } }, SIZE_MAX },
    { "", { { 0 } }, SIZE_MAX },
};

static void write_file(const char *root, const char *name, const char *text) {
    g_autofree char *path = g_build_filename(root, name, NULL), *folder = g_path_get_dirname(path);
    ck_assert(g_mkdir_with_parents(folder, 0700) == 0 && g_file_set_contents(path, text, -1, NULL));
}

static int remove_entry(const char *path, const struct stat *file G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *walk G_GNUC_UNUSED) {
    return remove(path);
}

START_TEST(least_limit_on_the_way_up_counts) {
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    write_file(root, "proc/self/cgroup", cases[_i].groups);
    for (size_t i = 0; i < G_N_ELEMENTS(cases[_i].files) && cases[_i].files[i][0]; i++)
        write_file(root, cases[_i].files[i][0], cases[_i].files[i][1]);
    size_t limit = spry_cgroup_memory_limit(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    ck_assert_uint_eq(limit, cases[_i].limit);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, least_limit_on_the_way_up_counts, 0, G_N_ELEMENTS(cases));
}
