/* All that depends on how Apache's c_glib and its generated code are made inside. Each assumption is checked before it
 * is used, so that a release of theirs which breaks one gives an error at start-up. Any thread. */
#ifndef SPRY_CGLIB_INTERNALS_H
#define SPRY_CGLIB_INTERNALS_H

#include <spry/cglib.h>

/* The table of the service that this one extends, or NULL. */
static inline const SpryCglibTable *spry_stock_base(const SpryCglibTable *table) {
    return (const SpryCglibTable *)table->service.base;
}

/* Makes the stubs of `table` and its bases safe to run on many threads, and for long. */
bool spry_stock_prepare(const SpryCglibTable *table, GError **error);

/* After that: whether `handler` implements the method at `index` among the table's own. */
bool spry_stock_implements(const SpryCglibTable *table, GObject *handler, uint32_t index);

#endif
