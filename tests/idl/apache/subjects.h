/* What an IDL file defines, for the driver to try. list.c writes the array. */
#ifndef SPRY_TESTS_IDL_SUBJECTS_H
#define SPRY_TESTS_IDL_SUBJECTS_H

#include <spry/table.h>

/* A struct, union or exception has a type, a constant has a value too, and a service has neither. */
typedef struct {
    const char *name;
    const SpryType *type;
    const void *value;
    const SpryServiceType *service;
} Subject;

/* Ends with one that has no name. */
extern const Subject subjects[];

#endif
