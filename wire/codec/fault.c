#include "wire/codec/fault.h"

static const char *const causes[] = {
    [SPRY_FAULT_NONE] = "no fault",
    [SPRY_FAULT_TRUNCATED] = "the message is truncated",
    [SPRY_FAULT_NEGATIVE_SIZE] = "a size is negative",
    [SPRY_FAULT_SIZE_BEYOND_END] = "a size goes beyond the end of the message",
    [SPRY_FAULT_BAD_TYPE] = "a type id is invalid",
    [SPRY_FAULT_BAD_VARINT] = "a varint is too long for its type",
    [SPRY_FAULT_BAD_VERSION] = "the protocol version is unknown",
    [SPRY_FAULT_TOO_DEEP] = "nesting is over the depth limit of 64",
    [SPRY_FAULT_OVER_MAX_DEPTH] = "nesting is over max_depth",
    [SPRY_FAULT_MISSING_FIELD] = "a required field is missing",
    [SPRY_FAULT_DECODED_TOO_LARGE] = "the decoded size is over its limit",
    [SPRY_FAULT_TOO_LARGE] = "the message is over the 1 GiB that a frame can hold",
    [SPRY_FAULT_BAD_TAG] = "a union's tag names no member",
    [SPRY_FAULT_NULL_VALUE] = "a pointer is NULL where a value is needed",
    [SPRY_FAULT_NO_MEMORY] = "memory has run out",
    [SPRY_FAULT_BAD_JSON] = "the text is not in Thrift's JSON form, where a struct reads {\"1\":{\"i32\":5}}",
    [SPRY_FAULT_BAD_COUNT] = "a container does not end where its count says",
    [SPRY_FAULT_BAD_NUMBER] = "a number is malformed, over 400 characters long or out of its type's range",
    [SPRY_FAULT_BAD_ESCAPE] = "a string has an invalid escape or half a surrogate pair",
    [SPRY_FAULT_BAD_BASE64] = "a binary is not in base64",
    [SPRY_FAULT_BAD_UUID] = "a uuid is not 8-4-4-4-12 hexadecimal digits",
    [SPRY_FAULT_WRONG_ITEM_TYPE] = "a container holds items of the wrong type",
    [SPRY_FAULT_TWO_MEMBERS] = "a union has more than one member",
    [SPRY_FAULT_REPEATED_FIELD] = "a field is repeated",
    [SPRY_FAULT_TOO_MANY_ENTRIES] = "a map or set has more than max_entries",
};

SpryFaultText spry_fault_text(const SpryFault *fault) {
    SpryFaultText out;
    if (fault->field)
        g_snprintf(out.text, sizeof out.text, "%s, at %s.%s", causes[fault->cause], fault->type->name,
                   fault->field->name);
    else
        g_strlcpy(out.text, causes[fault->cause], sizeof out.text);
    return out;
}
