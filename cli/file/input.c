#include "cli/file/input.h"

#include "cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LEAST_READ = 64 << 10,
    PARSED_IN_A_MS = 32 << 10, /* Roughly. */
};

static bool cannot_read(const CliInput *input, int cause, GError **error) {
    return cli_fail(error, CLI_EXIT_FAILURE, "cannot read %s: %s", input->name, g_strerror(cause));
}

bool cli_input_open(CliInput *input, const char *path, GError **error) {
    bool is_stdin = !path || g_str_equal(path, "-");
    *input = (CliInput){
        .name = is_stdin ? "stdin" : path,
        .fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC),
    };
    return input->fd >= 0 || cannot_read(input, errno, error);
}

void cli_input_clear(CliInput *input) {
    if (input->fd > STDIN_FILENO)
        close(input->fd);
    spry_buffer_clear(&input->buffer);
}

/* Waits for about as long as it would take to parse `pending` once more in vain. */
static bool has_more_soon(const CliInput *input) {
    return poll(&(struct pollfd){ input->fd, POLLIN, 0 }, 1, (int)(input->pending.len / PARSED_IN_A_MS)) > 0;
}

bool cli_input_read(CliInput *input, GError **error) {
    SpryBuffer *buffer = &input->buffer;
    if (fflush(stdout) != 0)
        return cli_fail(error, CLI_EXIT_FAILURE, "cannot write the output");
    if (input->pending.len && input->pending.data != buffer->data)
        memmove(buffer->data, input->pending.data, input->pending.len);
    buffer->len = input->pending.len;
    size_t enough = 2 * buffer->len, most = MAX(enough, buffer->len + LEAST_READ);
    if (!spry_buffer_reserve(buffer, most - buffer->len))
        return cannot_read(input, ENOMEM, error);
    do {
        ssize_t len = read(input->fd, buffer->data + buffer->len, most - buffer->len);
        if (len < 0)
            return cannot_read(input, errno, error);
        buffer->len += (size_t)len;
        input->pending = (SpryBytes){ buffer->data, buffer->len };
        input->at_end = len == 0;
    } while (!input->at_end && buffer->len < enough && has_more_soon(input));
    return true;
}

bool cli_input_want(CliInput *input, size_t len, GError **error) {
    while (input->pending.len < len && !input->at_end)
        if (!cli_input_read(input, error))
            return false;
    return true;
}

bool cli_input_read_tail(CliInput *input, size_t len, GError **error) {
    struct stat status;
    if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size >= len) {
        input->offset = (size_t)status.st_size - len;
        input->pending.len = 0;
        input->at_end = false;
        if (lseek(input->fd, (off_t)input->offset, SEEK_SET) < 0)
            return cannot_read(input, errno, error);
    }
    while (!input->at_end) {
        if (input->pending.len > len)
            cli_input_pass(input, input->pending.len - len);
        if (!cli_input_read(input, error))
            return false;
    }
    return true;
}

void cli_input_pass(CliInput *input, size_t len) {
    input->pending = (SpryBytes){ input->pending.data + len, input->pending.len - len };
    input->offset += len;
}

void cli_input_pass_text(CliInput *input, size_t len) {
    for (size_t i = 0; i < len; i++)
        input->lines += input->pending.data[i] == '\n';
    cli_input_pass(input, len);
}

bool cli_input_pass_space(CliInput *input, GError **error) {
    static const char mark[] = "\xef\xbb\xbf";
    while (cli_input_want(input, 1, error)) {
        if (cli_starts_with(input->pending, "\xef") && !cli_input_want(input, strlen(mark), error))
            return false;
        if (cli_starts_with(input->pending, mark))
            cli_input_pass(input, strlen(mark));
        else if (input->pending.len && g_ascii_isspace(*input->pending.data))
            cli_input_pass_text(input, 1);
        else
            return true;
    }
    return false;
}
