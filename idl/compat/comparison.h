/* What the parts of a comparison share: its findings, the pairs of types that it has met, and its allowance of work.
 *
 * In this folder, `was` is a node of the old program and `now` one of the new. */
#ifndef SPRY_IDL_COMPAT_COMPARISON_H
#define SPRY_IDL_COMPAT_COMPARISON_H

#include "idl/model/diagnostic.h"

/* From the most alike to the least. Structs and enums count by their kind and name here, not by their members. */
typedef enum {
    IDL_SAME,
    IDL_SAME_ON_WIRE,
    IDL_SAME_BUT_IN_JSON,
    IDL_DIFFERENT,
} IdlLikeness;

/* Two types, or two services. */
typedef struct {
    const void *was, *now;
    bool is_measured; /* Types: `likeness` is known. */
    IdlLikeness likeness;
    bool is_followed; /* Types: what they hold has been queued. */
    GPtrArray *lost;  /* Services: the own methods of `was` that `now` neither has nor inherits. NULL until known. */
} IdlPair;

typedef struct {
    IdlProgram *program; /* The new one, which owns all that is here but `findings`. */
    GArray *findings;
    GHashTable *pairs;
    GPtrArray *queue;       /* The pairs of structs or enums whose members are yet to be compared. */
    GHashTable *successors; /* For an old struct or enum, the first new one that stands where it stood. */
    GHashTable *lost;       /* The old methods that have been reported as removed. */
    size_t steps_left;
    bool is_unused; /* What is being compared is only in included files, so it breaks nothing of the input's. */
} IdlComparison;

/* The one pair of these two. */
IdlPair *idl_pair(IdlComparison *comparison, const void *was, const void *now);
GHashTable *idl_pair_table(IdlProgram *program);

/* One type may stand where many others stood, so the work could grow as the product of the versions' sizes. Returns
 * false, with the program's error set, once the allowance is used up. */
bool idl_take_steps(IdlComparison *comparison, size_t steps, IdlPlace place);

void idl_report(IdlComparison *comparison, IdlSeverity severity, IdlPlace place, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

#endif
