/* Splits a file into tokens. Keywords are words like any other, since most of them may also be names. */
#ifndef SPRY_IDL_FRONT_LEXER_H
#define SPRY_IDL_FRONT_LEXER_H

#include "idl/model/model.h"

typedef enum {
    IDL_TOKEN_END,
    IDL_TOKEN_WORD,
    IDL_TOKEN_SYMBOL,
    IDL_TOKEN_INTEGER,
    IDL_TOKEN_DOUBLE,
    IDL_TOKEN_STRING,
} IdlTokenKind;

typedef struct {
    IdlTokenKind kind;
    IdlPlace place;
    size_t len;      /* In the file. */
    const char *doc; /* The inside of the doc comment before it, or NULL. */
    int64_t integer;
    double real;
    const char *string; /* With its escapes replaced. */
} IdlToken;

/* The first token at or after `from`. Once the program has an error, that is IDL_TOKEN_END. */
IdlToken idl_lex(IdlPlace from);

/* The text of a file that has been parsed, with the same tokens and no comments. Free it with g_free. */
char *idl_without_comments(const IdlFile *file);

#endif
