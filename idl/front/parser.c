/* Recursive descent. After an error the input seems to have ended, so every rule returns without checks of its own,
 * and what it returns is never looked at. */
#include "idl/front/parser.h"

#include "idl/front/lexer.h"
#include "idl/model/diagnostic.h"

#include <string.h>

typedef struct {
    IdlProgram *program;
    IdlFile *file;
    IdlToken token;
    unsigned depth;
    bool has_c_namespace, has_c_glib_namespace;
} Parser;

static IdlToken advance(Parser *in) {
    IdlToken token = in->token;
    in->token = idl_lex((IdlPlace){ in->file, token.place.offset + token.len });
    return token;
}

static const char *token_start(const Parser *in) {
    return in->file->text + in->token.place.offset;
}

static bool at_end(const Parser *in) {
    return in->program->error || in->token.kind == IDL_TOKEN_END;
}

static bool looking_at(const Parser *in, const char *text) {
    return !at_end(in) && in->token.len == strlen(text) && memcmp(token_start(in), text, in->token.len) == 0;
}

static bool take(Parser *in, const char *text) {
    if (!looking_at(in, text))
        return false;
    advance(in);
    return true;
}

static void expected(Parser *in, const char *what) {
    if (at_end(in))
        idl_fail(in->token.place, "expected %s, but the file ends", what);
    else if (in->token.kind == IDL_TOKEN_STRING)
        idl_fail(in->token.place, "expected %s, but found a string", what);
    else
        idl_fail(in->token.place, "expected %s, but found \"%.*s\"", what, (int)MIN(in->token.len, IDL_MAX_NAME),
                 token_start(in));
}

/* For a word that cannot be right where it is. Fails if it is nearly one of `keywords`. */
static void catch_misspelling(Parser *in, IdlName word, const char *keywords) {
    const char *advice = idl_suggest_keyword(in->program, word.text, keywords);
    if (*advice)
        idl_fail(word.place, "\"%s\" is not a keyword%s", word.text, advice);
}

static void catch_misspelt_token(Parser *in, const char *keywords) {
    if (in->token.kind == IDL_TOKEN_WORD)
        catch_misspelling(
            in, (IdlName){ idl_format(in->program, "%.*s", (int)in->token.len, token_start(in)), in->token.place },
            keywords);
}

static void expect(Parser *in, const char *symbol) {
    if (!take(in, symbol))
        expected(in, idl_format(in->program, "\"%s\"", symbol));
}

/* Whether a list has another item. If not, takes its `closer`. */
static bool continues(Parser *in, const char *closer) {
    if (!at_end(in) && !looking_at(in, closer))
        return true;
    expect(in, closer);
    return false;
}

static void skip_separator(Parser *in) {
    if (!take(in, ","))
        take(in, ";");
}

static void descend(Parser *in) {
    if (++in->depth > IDL_MAX_DEPTH)
        idl_fail(in->token.place, "nested more than %d deep", IDL_MAX_DEPTH);
}

static IdlName parse_word(Parser *in, const char *what) {
    if (in->token.kind != IDL_TOKEN_WORD) {
        expected(in, what);
        return (IdlName){ "", in->token.place };
    }
    const char *text = idl_keep(in->program, g_strndup(token_start(in), in->token.len));
    return (IdlName){ text, advance(in).place };
}

static IdlName undotted(IdlName name) {
    if (strchr(name.text, '.'))
        idl_fail(name.place, "the name \"%s\" cannot hold a dot", name.text);
    return name;
}

static IdlName parse_new_name(Parser *in, const char *what) {
    return undotted(parse_word(in, what));
}

static IdlName parse_string(Parser *in, const char *what) {
    if (in->token.kind != IDL_TOKEN_STRING)
        expected(in, what);
    IdlToken token = advance(in);
    return (IdlName){ token.string, token.place };
}

/* Returns whether they turn on `flag`, which may be NULL. An annotation without a value has the value "1". */
static bool parse_annotations(Parser *in, const char *flag) {
    bool is_on = false;
    if (!take(in, "("))
        return false;
    while (continues(in, ")")) {
        const char *name = parse_word(in, "an annotation").text;
        const char *value = take(in, "=") ? parse_string(in, "the annotation's value in quotes").text : "1";
        if (value && g_strcmp0(name, flag) == 0)
            is_on = strcmp(value, "1") == 0 || g_ascii_strcasecmp(value, "true") == 0;
        skip_separator(in);
    }
    return is_on;
}

static void skip_annotations(Parser *in) {
    parse_annotations(in, NULL);
}

static void skip_cpp_type(Parser *in) {
    if (take(in, "cpp_type"))
        parse_string(in, "a C++ type in quotes");
}

static IdlKind kind_of_word(const char *word) {
    for (IdlKind kind = IDL_BOOL; kind < IDL_NAMED; kind++)
        if (strcmp(word, idl_keyword(kind)) == 0)
            return kind;
    return strcmp(word, "byte") == 0 ? IDL_I8 : IDL_NAMED;
}

static IdlTypeUse *parse_type(Parser *in) {
    IdlTypeUse *use = IDL_NEW(in->program, IdlTypeUse);
    use->name = parse_word(in, "a type");
    use->kind = kind_of_word(use->name.text);
    if (strcmp(use->name.text, "void") == 0)
        idl_fail(use->name.place, "only a function's result can be void");
    if (use->kind == IDL_NAMED && looking_at(in, "<"))
        catch_misspelling(in, use->name, "list set map");
    if (use->kind > IDL_MAP && use->kind != IDL_NAMED)
        idl_fail(use->name.place, "expected a type, but found \"%s\"; is a \"}\" missing?", use->name.text);
    if (idl_is_container(use->kind) && !in->program->error) {
        descend(in);
        skip_cpp_type(in);
        expect(in, "<");
        use->item = parse_type(in);
        if (use->kind == IDL_MAP) {
            expect(in, ",");
            use->value = parse_type(in);
        }
        expect(in, ">");
        skip_cpp_type(in);
        in->depth--;
    }
    skip_annotations(in);
    return use;
}

static IdlLiteral *parse_literal(Parser *in);

static void parse_items(Parser *in, IdlLiteral *literal, bool is_map) {
    literal->kind = is_map ? IDL_LITERAL_MAP : IDL_LITERAL_LIST;
    descend(in);
    advance(in);
    for (IdlLiteral **last = &literal->first; continues(in, is_map ? "}" : "]"); last = &(*last)->next) {
        *last = parse_literal(in);
        if (is_map) {
            expect(in, ":");
            last = &(*last)->next;
            *last = parse_literal(in);
        }
        skip_separator(in);
    }
    in->depth--;
}

static IdlLiteral *parse_literal(Parser *in) {
    IdlLiteral *literal = IDL_NEW(in->program, IdlLiteral);
    literal->place = in->token.place;
    if (looking_at(in, "[") || looking_at(in, "{")) {
        parse_items(in, literal, looking_at(in, "{"));
    } else if (in->token.kind == IDL_TOKEN_INTEGER) {
        literal->kind = IDL_LITERAL_INTEGER;
        literal->integer = advance(in).integer;
    } else if (in->token.kind == IDL_TOKEN_DOUBLE) {
        literal->kind = IDL_LITERAL_DOUBLE;
        literal->real = advance(in).real;
    } else if (in->token.kind == IDL_TOKEN_STRING) {
        literal->kind = IDL_LITERAL_STRING;
        literal->text = advance(in).string;
    } else {
        literal->kind = IDL_LITERAL_NAME;
        literal->text = parse_word(in, "a value").text;
    }
    return literal;
}

static IdlDefinition *new_definition(Parser *in, IdlKind kind, IdlName name) {
    IdlDefinition *definition = IDL_NEW(in->program, IdlDefinition);
    definition->kind = kind;
    definition->name = name;
    return definition;
}

/* As Apache's compiler does: a field with no id takes the one below the last that was below 1. So does a field whose
 * id is below 1, unless such ids are allowed. */
static void parse_field_id(Parser *in, IdlField *field, int *last_low) {
    int64_t id = *last_low - 1;
    field->id_place = in->token.place;
    if (in->token.kind == IDL_TOKEN_INTEGER) {
        int64_t given = advance(in).integer;
        expect(in, ":");
        if (given >= 1 || in->program->allows_neg_keys)
            id = given;
        else
            g_ptr_array_add(in->program->renumbered, field);
    }
    if (id < INT16_MIN || id > INT16_MAX)
        idl_fail(field->id_place, "field id %" G_GINT64_FORMAT " does not fit in 16 bits", id);
    field->id = (int16_t)id;
    if (id < 1)
        *last_low = field->id;
}

/* Whether the token is a word that ends a field, and so cannot start the next. */
static bool is_lone_word(const Parser *in) {
    if (in->token.kind != IDL_TOKEN_WORD || g_str_has_prefix(token_start(in), "xsd_"))
        return false;
    Parser ahead = *in;
    advance(&ahead);
    return ahead.token.kind == IDL_TOKEN_INTEGER
           || (ahead.token.kind == IDL_TOKEN_SYMBOL && strchr(",;=})", *token_start(&ahead)));
}

static void parse_fields(Parser *in, IdlDefinition *owner, const char *opener, const char *closer) {
    int last_low = 0;
    expect(in, opener);
    for (IdlField **last = &owner->fields; continues(in, closer); last = &(*last)->next) {
        IdlField *field = *last = IDL_NEW(in->program, IdlField);
        field->index = owner->count++;
        field->doc = in->token.doc;
        parse_field_id(in, field, &last_low);
        if (take(in, "required"))
            field->presence = IDL_FIELD_REQUIRED;
        else if (take(in, "optional"))
            field->presence = IDL_FIELD_OPTIONAL;
        field->use = parse_type(in);
        take(in, "&");
        field->name = parse_new_name(in, "the field's name");
        /* `1: optinal i32 a` would read as a field named i32, and then one of type `a` that has no name. */
        if (is_lone_word(in))
            catch_misspelling(in, field->use->name, "required optional");
        if (take(in, "="))
            field->literal = parse_literal(in);
        take(in, "xsd_optional");
        take(in, "xsd_nillable");
        if (take(in, "xsd_attrs")) {
            descend(in);
            parse_fields(in, new_definition(in, IDL_STRUCT, field->name), "{", "}");
            in->depth--;
        }
        skip_annotations(in);
        skip_separator(in);
    }
}

static void parse_enumerators(Parser *in, IdlDefinition *owner) {
    int64_t number = 0;
    expect(in, "{");
    for (IdlEnumerator **last = &owner->enumerators; continues(in, "}"); last = &(*last)->next) {
        IdlEnumerator *enumerator = *last = IDL_NEW(in->program, IdlEnumerator);
        owner->count++;
        enumerator->doc = in->token.doc;
        enumerator->name = parse_word(in, "the name of an enum value");
        if (take(in, "=")) {
            if (in->token.kind != IDL_TOKEN_INTEGER)
                expected(in, "an integer");
            number = advance(in).integer;
        } else {
            undotted(enumerator->name); /* Apache's compiler lets a dot pass only before a number. */
        }
        if (number < INT32_MIN || number > INT32_MAX)
            idl_fail(enumerator->name.place, "enum value %" G_GINT64_FORMAT " does not fit in 32 bits", number);
        else
            enumerator->number = number++;
        skip_annotations(in);
        skip_separator(in);
    }
}

static void parse_methods(Parser *in, IdlDefinition *service) {
    expect(in, "{");
    for (IdlMethod **last = &service->methods; continues(in, "}"); last = &(*last)->next) {
        IdlMethod *method = *last = IDL_NEW(in->program, IdlMethod);
        service->count++;
        method->doc = in->token.doc;
        method->is_oneway = take(in, "oneway") || take(in, "async");
        if (!take(in, "void"))
            method->result = parse_type(in);
        method->name = parse_new_name(in, "the function's name");
        IdlName args_name = { idl_format(in->program, "%s_args", method->name.text), method->name.place };
        method->args = new_definition(in, IDL_STRUCT, args_name);
        method->throws = new_definition(in, IDL_STRUCT, method->name);
        parse_fields(in, method->args, "(", ")");
        if (take(in, "throws"))
            parse_fields(in, method->throws, "(", ")");
        method->is_idempotent = parse_annotations(in, "idempotent");
        skip_separator(in);
    }
}

static IdlDefinition *parse_definition(Parser *in) {
    const char *doc = in->token.doc;
    IdlKind kind = IDL_ENUM;
    while (kind < IDL_NAMED && !take(in, idl_keyword(kind)))
        kind++;
    if (kind == IDL_NAMED) {
        catch_misspelt_token(in, "struct union exception enum typedef const service include namespace");
        expected(in, "struct, union, exception, enum, typedef, const, service, include or namespace");
    }

    IdlTypeUse *use = kind == IDL_TYPEDEF || kind == IDL_CONST ? parse_type(in) : NULL;
    IdlDefinition *definition = new_definition(in, kind, parse_new_name(in, "a name"));
    definition->doc = doc;
    definition->use = use;
    if (kind <= IDL_TYPEDEF && kind_of_word(definition->name.text) != IDL_NAMED)
        idl_fail(definition->name.place, "the keyword \"%s\" cannot name a type", definition->name.text);

    if (kind == IDL_CONST) {
        expect(in, "=");
        definition->literal = parse_literal(in);
    } else if (kind == IDL_ENUM) {
        parse_enumerators(in, definition);
    } else if (kind == IDL_SERVICE) {
        if (take(in, "extends"))
            definition->base_name = parse_word(in, "the name of a service");
        catch_misspelt_token(in, "extends");
        parse_methods(in, definition);
    } else if (idl_has_fields(kind)) {
        take(in, "xsd_all");
        parse_fields(in, definition, "{", "}");
    }
    skip_annotations(in);
    return definition;
}

static void parse_namespace(Parser *in) {
    const char *scope = take(in, "*") ? "*" : parse_word(in, "a language").text;
    IdlName *written = IDL_NEW(in->program, IdlName);
    *written = parse_word(in, "a namespace");
    g_hash_table_insert(in->file->namespaces, (char *)scope, written);
    const char *name = written->text;
    bool is_c = strcmp(scope, "c") == 0, is_c_glib = strcmp(scope, "c_glib") == 0;
    if (is_c || (is_c_glib && !in->has_c_namespace))
        in->file->prefix = name;
    if (is_c_glib || (strcmp(scope, "*") == 0 && !in->has_c_glib_namespace))
        in->file->stock_prefix = name;
    in->has_c_namespace |= is_c;
    in->has_c_glib_namespace |= is_c_glib;
    skip_annotations(in);
}

bool idl_parse(IdlFile *file) {
    Parser in = { .program = file->program, .file = file, .token = idl_lex((IdlPlace){ file, 0 }) };
    IdlInclude **include = &file->includes;
    IdlDefinition **definition = &file->definitions;
    file->namespaces = idl_name_table(in.program);
    while (!at_end(&in)) {
        if (take(&in, "include")) {
            *include = IDL_NEW(in.program, IdlInclude);
            (*include)->path = parse_string(&in, "a file name in quotes");
            include = &(*include)->next;
        } else if (take(&in, "cpp_include")) {
            parse_string(&in, "a file name in quotes");
        } else if (take(&in, "namespace")) {
            parse_namespace(&in);
        } else {
            *definition = parse_definition(&in);
            definition = &(*definition)->next;
        }
        skip_separator(&in);
    }
    if (in.program->error)
        return false;
    file->bare_text = idl_keep(in.program, idl_without_comments(file));
    return true;
}
