#include "idl/front/lexer.h"

#include "idl/model/diagnostic.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static IdlPlace place_of(const IdlToken *token, const char *at) {
    return (IdlPlace){ token->place.file, (size_t)(at - token->place.file->text) };
}

/* The end of the comment that starts at `at`. That is `at` if none does, and NULL if it is never closed. */
static const char *skip_comment(const char *at) {
    if (*at == '#' || (at[0] == '/' && at[1] == '/')) {
        while (*at && *at != '\n')
            at++;
        return at;
    }
    if (at[0] != '/' || at[1] != '*')
        return at;
    for (at += 2; *at; at++)
        if (at[0] == '*' && at[1] == '/')
            return at + 2;
    return NULL;
}

/* Returns where the token starts, having noted the last doc comment before it. */
static const char *skip_space(IdlToken *token, const char *at) {
    for (const char *end;; at = end) {
        end = g_ascii_isspace(*at) ? at + 1 : skip_comment(at);
        if (!end)
            idl_fail(place_of(token, at), "the comment is never closed");
        if (!end || end == at)
            return at;
        if (end - at > 4 && memcmp(at, "/**", 3) == 0)
            token->doc = idl_keep(token->place.file->program, g_strndup(at + 3, (size_t)(end - at - 5)));
    }
}

static bool is_word_character(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

/* Each of these reads the token at `start`, and returns its end. */

static const char *lex_word(IdlToken *token, const char *start) {
    const char *at = start;
    while (is_word_character(*at) || (*at == '.' && is_word_character(at[1])))
        at++;
    size_t len = (size_t)(at - start);
    if (len > IDL_MAX_NAME)
        idl_fail(token->place, "the name is longer than %d characters", IDL_MAX_NAME);
    token->integer = len == 4 && memcmp(start, "true", 4) == 0;
    token->kind = token->integer || (len == 5 && memcmp(start, "false", 5) == 0) ? IDL_TOKEN_INTEGER : IDL_TOKEN_WORD;
    return at;
}

static const char *skip_sign(const char *at) {
    return at + (*at == '+' || *at == '-');
}

static const char *skip_digits(const char *at) {
    while (g_ascii_isdigit(*at))
        at++;
    return at;
}

static bool starts_number(const char *at) {
    at = skip_sign(at);
    return g_ascii_isdigit(at[*at == '.']);
}

static const char *lex_number(IdlToken *token, const char *start) {
    const char *digits = skip_sign(start), *whole_end = skip_digits(digits), *at = whole_end;
    if (*at == '.' && g_ascii_isdigit(at[1]))
        at = skip_digits(at + 1);
    if (g_ascii_tolower(*at) == 'e' && g_ascii_isdigit(*skip_sign(at + 1)))
        at = skip_digits(skip_sign(at + 1));
    if (at != whole_end) {
        token->kind = IDL_TOKEN_DOUBLE;
        token->real = g_ascii_strtod(start, NULL);
        if (isinf(token->real))
            idl_warn(token->place, "the number does not fit in a double, and is taken as infinite");
        return at;
    }

    bool is_hex = digits[0] == '0' && g_ascii_tolower(digits[1]) == 'x' && g_ascii_isxdigit(digits[2]);
    char *end;
    errno = 0;
    token->kind = IDL_TOKEN_INTEGER;
    token->integer = g_ascii_strtoll(start, &end, is_hex ? 16 : 10);
    if (errno == ERANGE)
        idl_fail(token->place, "the integer does not fit in 64 bits");
    return end;
}

static const char *lex_string(IdlToken *token, const char *start) {
    static const char escapes[] = "nrt\"'\\", meanings[] = "\n\r\t\"'\\";
    GString *text = g_string_new(NULL);
    const char *at = start + 1;
    for (; *at && *at != '\n' && *at != *start; at++) {
        const char *escape = *at == '\\' && at[1] ? strchr(escapes, at[1]) : NULL;
        if (*at == '\\' && !escape)
            idl_fail(place_of(token, at), "unknown escape; a string may hold \\n, \\r, \\t, \\\", \\' and \\\\");
        g_string_append_len(text, escape ? &meanings[escape - escapes] : at, 1);
        at += escape != NULL;
    }
    token->kind = IDL_TOKEN_STRING;
    token->string = idl_keep(token->place.file->program, g_string_free(text, false));
    if (*at == *start)
        return at + 1;
    idl_fail(token->place, "the string is not closed on its line");
    return at;
}

static const char *lex_symbol(IdlToken *token, const char *start) {
    token->kind = IDL_TOKEN_SYMBOL;
    if (strchr("{}()[]<>,;:=*&", *start))
        return start + 1;
    gunichar c = g_utf8_get_char_validated(start, -1);
    if (g_ascii_isgraph(*start))
        idl_fail(token->place, "unexpected character \"%c\"", *start);
    else if (g_unichar_validate(c))
        idl_fail(token->place, "unexpected character U+%04X", c);
    else
        idl_fail(token->place, "unexpected byte 0x%02X", (guchar)*start);
    return start;
}

IdlToken idl_lex(IdlPlace from) {
    IdlProgram *program = from.file->program;
    IdlToken token = { .place = from };
    if (program->error)
        return token;

    const char *start = skip_space(&token, from.file->text + from.offset), *end = start;
    token.place = place_of(&token, start);
    if (starts_number(start))
        end = lex_number(&token, start);
    else if (is_word_character(*start))
        end = lex_word(&token, start);
    else if (*start == '"' || *start == '\'')
        end = lex_string(&token, start);
    else if (*start)
        end = lex_symbol(&token, start);
    token.len = (size_t)(end - start);
    if (program->error)
        token.kind = IDL_TOKEN_END;
    return token;
}

/* Passes a string, or else one byte. */
static const char *skip_text(const char *start) {
    const char *at = start + 1;
    if (*start != '"' && *start != '\'')
        return at;
    while (*at != *start)
        at += 1 + (*at == '\\');
    return at + 1;
}

/* Closes up `out` where a comment was, and returns where to go on from `rest`. A line of nothing else goes whole. */
static const char *close_gap(GString *out, const char *rest) {
    rest += strspn(rest, " \t");
    bool ends_line = !*rest || *rest == '\n';
    while (ends_line && out->len && strchr(" \t", out->str[out->len - 1]))
        g_string_truncate(out, out->len - 1);
    int last = out->len ? out->str[out->len - 1] : '\n';
    if (!ends_line && !g_ascii_isspace(last))
        g_string_append_c(out, ' ');
    return rest + (*rest == '\n' && last == '\n');
}

char *idl_without_comments(const IdlFile *file) {
    GString *out = g_string_new(NULL);
    for (const char *at = file->text, *end; *at; at = end) {
        end = skip_comment(at);
        if (end == at) {
            end = skip_text(at);
            g_string_append_len(out, at, end - at);
        } else {
            end = close_gap(out, end);
        }
    }
    return g_string_free(out, false);
}
