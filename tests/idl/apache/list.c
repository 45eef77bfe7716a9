/* Usage: list FILE.thrift OUT.c. Writes the `subjects` of an IDL file. */
#include "idl/emit/initializer.h"
#include "idl/emit/names.h"
#include "idl/front/loader.h"

static void list(GString *out, const IdlDefinition *each) {
    const char *name = each->name.text;
    if (idl_has_fields(each->kind)) {
        g_string_append_printf(out, "    { \"%s\", .type = &%s },\n", name, each->c_table);
    } else if (each->kind == IDL_SERVICE) {
        g_string_append_printf(out, "    { \"%s\", .service = &%s },\n", name, each->c_table);
    } else if (each->kind == IDL_CONST) {
        const IdlType *type = each->value->type;
        g_string_append_printf(out, "    { \"%s\", &%s, .value = &", name, type->c_table);
        if (idl_is_scalar(type))
            g_string_append_printf(out, "(const %s){ %s } },\n", type->c_name, each->c_name);
        else
            g_string_append_printf(out, "%s },\n", each->c_name);
    }
}

int main(int argc, char **argv) {
    g_autoptr(IdlProgram) program = idl_program_new();
    if (argc != 3 || !idl_load(program, (const char *const[]){ argv[1], NULL }, NULL))
        return 1;
    idl_name(program, NULL, NULL);
    const IdlFile *file = program->files->pdata[program->files->len - 1];

    g_autoptr(GString) out = g_string_new("#include \"tests/idl/apache/subjects.h\"\n");
    g_string_append_printf(out, "#include \"%s.h\"\n\nconst Subject subjects[] = {\n", file->c_stem);
    for (const IdlDefinition *each = file->definitions; each; each = each->next)
        list(out, each);
    g_string_append(out, "    { 0 },\n};\n");
    return !g_file_set_contents(argv[2], out->str, -1, NULL);
}
