#include "idl/generator.h"

#include "idl/emit/allowance.h"
#include "idl/emit/header.h"
#include "idl/emit/initializer.h"
#include "idl/emit/names.h"
#include "idl/emit/signature.h"
#include "idl/emit/source.h"
#include "idl/emit/stubs.h"
#include "idl/stock/apache.h"
#include "idl/stock/cglib.h"

static void write_definitions(IdlTables *tables, const IdlFile *file) {
    IdlWriter *out = tables->out;
    idl_choose_compiled(file, tables->compiled);
    for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next) {
        if (definition->kind < IDL_TYPEDEF) {
            idl_write_storage(out, definition, true);
            idl_write_table(tables, definition);
        } else if (definition->kind == IDL_SERVICE) {
            idl_write_stubs(tables, definition);
        } else if (definition->kind == IDL_CONST && !idl_is_scalar(definition->value->type)) {
            idl_write(out, "\nconst %s %s = ", idl_c_type(definition->use), definition->c_name);
            idl_write_value(out, (IdlMargin){ 0 }, definition->value);
            idl_write(out, ";\n");
        }
    }
}

/* One source file for `count` IDL files. */
static const char *native_source(IdlProgram *program, IdlFile *const *files, size_t count, bool is_bundle) {
    IdlWriter out = idl_writer_new(program, count == 1 ? files[0] : NULL);
    IdlTables tables = { .out = &out, .compiled = idl_table(program, NULL, NULL) };
    for (size_t i = 0; i < count; i++) {
        idl_write_banner(&out, files[i]);
        idl_write(&out, "#include \"%s.h\"\n\n", files[i]->c_stem);
    }
    idl_write(&out, "#include <spry/codec.h>\n#include <spry/stub.h>\n");
    if (is_bundle)
        idl_write_static_sources(&out, files, count);
    else
        idl_write_source(&out, files[0]);
    for (size_t i = 0; i < count; i++)
        write_definitions(&tables, files[i]);
    return idl_writer_finish(&out);
}

static const char *source(IdlProgram *program, const IdlGeneratorOptions *options, IdlFile *const *files,
                          size_t count) {
    return options->cglib ? idl_cglib_source(program, files, count)
                          : native_source(program, files, count, options->bundle != NULL);
}

static void add_output(IdlProgram *program, GPtrArray *outputs, const char *stem, char extension, const char *text) {
    IdlOutput *output = IDL_NEW(program, IdlOutput);
    *output = (IdlOutput){ idl_format(program, "%s.%c", stem, extension), text };
    g_ptr_array_add(outputs, output);
}

GPtrArray *idl_generate(IdlProgram *program, const IdlGeneratorOptions *options) {
    const char *bundle = options->bundle;
    if (options->cglib && !idl_study_stock(program))
        return NULL;
    if (options->cglib)
        idl_name_files(program, "_spry", bundle);
    else
        idl_name(program, options->prefix, bundle);
    const char *(*header)(const IdlFile *, const char *) = options->cglib ? idl_cglib_header : idl_header;

    GPtrArray *outputs = idl_array(program);
    IdlFile *const *files = (IdlFile *const *)program->files->pdata;
    for (guint i = 0; i < program->files->len; i++) {
        if (!files[i]->is_input && !options->recursive && !bundle)
            continue;
        add_output(program, outputs, files[i]->c_stem, 'h',
                   header(files[i], bundle ? idl_format(program, "%s.h", bundle) : NULL));
        if (!bundle)
            add_output(program, outputs, files[i]->c_stem, 'c', source(program, options, &files[i], 1));
    }
    if (bundle) {
        add_output(program, outputs, bundle, 'h',
                   IDL_BANNER ". The headers beside it include it, so that a build sees them change. */\n");
        add_output(program, outputs, bundle, 'c', source(program, options, files, program->files->len));
    }
    if (bundle && options->cglib)
        add_output(program, outputs, idl_format(program, "%s-stock", bundle), 'c', idl_cglib_stock_bundle(program));
    return outputs;
}
