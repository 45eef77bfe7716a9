/* shop.thrift on stock stubs, served in this process. */
#ifndef SPRY_TESTS_SHOP_HANDLER_H
#define SPRY_TESTS_SHOP_HANDLER_H

#include "shop.h"
#include "shop_spry.h"
#include "tests/probe/fixture.h"

/* The argument of `act` and `note`. */
enum {
    RETURN_THREAD_NAME,
    RETURN_PROCESSOR_NAME,
    RETURN_WITH_ERROR_SET,
    THROW_GONE,
    FAIL_WITH_CODE_9,
    FAIL_WITHOUT_ERROR,
    FAIL_THROUGH_SPRY,
    REFUSE_THROUGH_SPRY,
    SHUT_DOWN,
    SHUT_DOWN_WHEN_RELEASED, /* These two open `started` first. */
    EXIT_WHEN_RELEASED,      /* With status 3. */
    DEFER,                   /* Leaves the call in `held[0]`, and opens `started`. */
};

/* Makes `act` fail when it is asked to shut down or to exit. Set it before a server starts. */
extern bool shop_must_stay_open;

/* Its handlers use the latches of `fixture`, and count notes in `noted`. */
ThriftProcessor *shop_processor_new(Fixture *fixture);
SpryService *shop_service_new(Fixture *fixture, const SpryCglibOptions *options);
Fixture *serve_shop(SpryServerOptions options, const SpryCglibOptions *stock_options);

#endif
