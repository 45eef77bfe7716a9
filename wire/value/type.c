#include "wire/value/type.h"

#define BASE_TYPE(KIND, c_type, idl_name)                                                                              \
    { .kind = SPRY_KIND_##KIND, .size = sizeof(c_type), .name = (idl_name) }

const SpryType spry_bool_type = BASE_TYPE(BOOL, bool, "bool");
const SpryType spry_i8_type = BASE_TYPE(I8, int8_t, "i8");
const SpryType spry_i16_type = BASE_TYPE(I16, int16_t, "i16");
const SpryType spry_i32_type = BASE_TYPE(I32, int32_t, "i32");
const SpryType spry_i64_type = BASE_TYPE(I64, int64_t, "i64");
const SpryType spry_double_type = BASE_TYPE(DOUBLE, double, "double");
const SpryType spry_string_type = BASE_TYPE(STRING, SpryStr, "string");
const SpryType spry_binary_type = BASE_TYPE(BINARY, SpryBytes, "binary");
const SpryType spry_uuid_type = BASE_TYPE(UUID, SpryUuid, "uuid");

const SpryField *spry_search_fields(const SpryType *type, int32_t id) {
    uint32_t low = 0, high = type->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (type->fields[middle].id == id)
            return &type->fields[middle];
        if (type->fields[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
