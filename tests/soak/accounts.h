/* Numbers each request, and records what became of it at both ends. Any thread, unless it says otherwise. A breach that
 * another thread than the test's sees aborts the process. */
#ifndef SPRY_TESTS_ACCOUNTS_H
#define SPRY_TESTS_ACCOUNTS_H

#include <spry/spry.h>

/* What the handler does. */
typedef enum {
    ANSWER,
    SLEEP,
    DEFER,
    FAIL,
    BEHAVIOURS
} Behaviour;

typedef enum {
    BLOCKING,
    CALLBACK,
    ONEWAY_CALL,
    STOCK_CLIENT,
    FORMS
} Form;

/* What the caller was told, and so how often the handler ran: once, never, or one of the two. */
typedef enum {
    RAN,
    NOT_RUN,
    UNKNOWN,
    FATES
} Fate;

/* Probe's `echo` and `note`, which record their runs. The native one defers on `scheduler`. */
SpryService *accounts_service_new(SpryScheduler *scheduler);
SpryService *accounts_stock_service_new(void);

/* Opens an account, and returns the argument of `echo` that names it, with `padding` more bytes. */
GByteArray *accounts_open(Behaviour behaviour, size_t padding, uint32_t *id);
void accounts_close(uint32_t id, Fate fate);
/* Makes a call, whose end closes its account. */
void accounts_call(SpryClient *client, const SpryCallOptions *options, Form form, Behaviour behaviour, size_t padding);

bool accounts_are_nearly_full(void);
/* Whether accounts_call has met an error that no handler was asked for. */
bool accounts_have_failed(void);
unsigned accounts_unclosed(void);
/* Waits until all are closed. */
void accounts_await(void);

typedef struct {
    unsigned fates[FATES];
    unsigned errors[SPRY_ERROR_CANCELLED + 1]; /* Of accounts_call, by code. */
    unsigned failures;                         /* Their sum. */
    unsigned runs_unanswered;                  /* Handlers that ran for a call that then failed for another reason. */
} Totals;

/* The test's thread, once no handler can run. Checks every account, and starts afresh. */
Totals accounts_audit(void);

/* Between accounts.c and stock.c, since the headers of the two kinds of stubs clash. */
Behaviour accounts_record_echo(const uint8_t *argument);
void accounts_record_run(uint32_t id);
GByteArray *stock_echo(SpryClient *client, const SpryCallOptions *options, const GByteArray *argument, GError **error);

#endif
