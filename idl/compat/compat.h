/* Finds what a new version of an IDL changes for the peers and programs that were built on the old one. */
#ifndef SPRY_IDL_COMPAT_COMPAT_H
#define SPRY_IDL_COMPAT_COMPAT_H

#include "idl/model/diagnostic.h"

/* Each program has loaded one input. Returns an array of IdlFindings, in the order of their places and the old
 * version's first, whose text `newer` owns. An error breaks the wire or old callers, and a warning anything less.
 * NULL with the error of `newer` set if comparing would take more than linear time. */
GArray *idl_compare(IdlProgram *older, IdlProgram *newer);

#endif
