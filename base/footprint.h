/* Counts the memory of whatever comes in great numbers, so that the end of a burst can be told. Any thread. */
#ifndef SPRY_BASE_FOOTPRINT_H
#define SPRY_BASE_FOOTPRINT_H

#include <stddef.h>

/* For memory that has come from the system or malloc, and that has gone back. An estimate will do. */
void spry_note_allocated(size_t bytes);
void spry_note_freed(size_t bytes);

/* The highest count since the last call. */
size_t spry_footprint_take_peak(void);

#endif
