/* depot.thrift on stock stubs, served in this process. */
#ifndef SPRY_TESTS_DEPOT_HANDLER_H
#define SPRY_TESTS_DEPOT_HANDLER_H

#include "depot_spry.h"
#include "tests/cglib/shop_handler.h"

/* What the handlers have seen. */
extern struct DepotRecord {
    _Atomic Grade grade;      /* The argument of `sameMarks`. */
    atomic_uint faults_freed; /* Of those that `sameFault` was given or made. */
} depot_record;

/* Returns `transport`, one of Apache's, which is then never finalized, since their finalizers leak. */
GObject *keep_for_good(GObject *transport);

SpryService *depot_service_new(void);
Fixture *serve_depot(void);

#endif
