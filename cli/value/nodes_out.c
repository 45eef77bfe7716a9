/* From nodes to JSON. */
#include "cli/value/nodes.h"
#include "cli/value/printer.h"

static void print_node(CliPrinter *out, const IdlType *type, const void *value);

/* As {"TYPE": value}. */
static void print_with_type(CliPrinter *out, const SpryNode *node) {
    IdlType type = *cli_bare_type(node->type);
    type.item = (IdlType *)cli_bare_type(node->item);
    type.value = (IdlType *)cli_bare_type(node->value);
    printf("{\"%s", idl_keyword(type.kind));
    if (idl_is_container(type.kind) && (!type.item || (type.kind == IDL_MAP && !type.value))) {
        fputs("\": []}", stdout);
        return;
    }
    if (type.kind == IDL_MAP)
        printf("<%s, %s>", idl_keyword(type.item->kind), idl_keyword(type.value->kind));
    else if (type.item)
        printf("<%s>", idl_keyword(type.item->kind));
    fputs("\": ", stdout);
    print_node(out, &type, node);
    putchar('}');
}

/* An absent field that has a default is printed as null, or encoding would put the default in. */
static void print_fields(CliPrinter *out, const IdlDefinition *owner, const SpryNode *node) {
    size_t count = 0;
    cli_open_bracket(out, '{');
    for (; count < node->len; count++) {
        const SpryNode *part = &node->parts[count];
        const IdlField *field = cli_field_of(owner, part);
        cli_begin_member(out, count);
        if (field) {
            printf("\"%s\": ", field->name.text);
            print_node(out, field->use->type, part);
        } else {
            printf("\"%d\": ", part->id);
            print_with_type(out, part);
        }
    }
    for (const IdlField *field = owner && owner->kind != IDL_UNION ? owner->fields : NULL; field; field = field->next) {
        if (field->value && !cli_find_part(node, field->id)) {
            cli_begin_member(out, count++);
            printf("\"%s\": null", field->name.text);
        }
    }
    cli_close_bracket(out, '}', count);
}

static void print_node(CliPrinter *out, const IdlType *type, const void *value) {
    if (idl_has_fields(type->kind))
        print_fields(out, type->definition, value);
    else if (idl_is_container(type->kind) && !type->item)
        print_with_type(out, value);
    else
        cli_print(out, type, value);
}

void cli_print_node(const IdlType *type, const SpryNode *node, bool indents) {
    print_node(&(CliPrinter){ .indents = indents, .print_part = print_node, .part_size = sizeof *node }, type, node);
    putchar('\n');
}
