"""Where the source states each value of docs/defaults.md that print-defaults cannot show.

A key is a row's first cell, or GROUP.field for an option. Its list has the row's values in the order of the page.
"""
import re
from pathlib import Path

UNITS = {"SPRY_SECOND": "1000", "SPRY_UNLIMITED": str(2**32 - 1)}


def found(path, pattern):
    match = re.search(pattern, Path(path).read_text(encoding="utf-8"))
    assert match, f"{path} no longer has {pattern}"
    return list(match.groups())


def number(text):
    text = re.sub(r"SPRY_\w+", lambda name: UNITS[name[0]], text)
    assert re.fullmatch(r"[\dxa-f <*()]+", text), f"{text} is not a constant"
    return eval(text)


def numbers(path, pattern):
    return [number(text) for text in found(path, pattern)]


def constants(path, *names):
    return [numbers(path, rf"(?:\b{name} =|#define {name}) ([^,/\n]+)")[0] for name in names]


def fallback(path, field):
    return numbers(path, rf"spry_\w*option\(\w+(?:\.|->){field}, (\w+)\)")


def first_of(header, enum):
    return found(f"include/spry/{header}", rf"typedef enum {{\s*(\w+),[^}}]*}} {enum};")


def variable(name):
    return numbers("net/trace/settings.c", rf'{name}"\)?, (?:\d, )?(\d+)\)')


DECODED = numbers("wire/codec/codec.h", r"max_decoded : \((.*)\) \+ (\d+) \* len")
HEADERS = constants("wire/frame/headers.h", "SPRY_MAX_HEADERS", "SPRY_MAX_HEADER_BYTES")
OWN_HEADERS = constants("wire/frame/headers.c", "OWN_HEADERS", "OWN_BYTES")
CLIENT = "client/config/settings.c"
IDL = "idl/model/model.h"
TRACE = "net/trace/settings.c"

STATED = {
    "SERVER.socket_name": found("net/socket/listen.c", r'#define DEFAULT_SOCKET "(.*)"'),
    "SERVER.login_qop": found("server/config/login.c", r'login_qop : "(.*?)"'),
    "SERVER.max_decoded": DECODED,
    "SERVER.max_buffered": numbers("server/config/settings.c", r"MIN\(memory / (\d+), (.*?)\)")[::-1],
    "LOOPS.name": found("net/loop/loops.c", r'given.name : "(.*?)"'),
    "LOOPS.threads": found("net/loop/loops.c", r"given.threads, (spry_core_count)"),
    "READINESS_CHECK.interval_ms": fallback("server/admin/readiness.c", "interval_ms"),
    "READINESS_CHECK.timeout_ms": fallback("server/admin/readiness.c", "timeout_ms"),
    "CGLIB.max_entries": constants("cglib/service.c", "DEFAULT_MAX_ENTRIES"),
    "CLIENT.max_decoded": DECODED,
    "CLIENT.proxy_password": found(CLIENT, r'proxy_password, "(\w+)"'),
    "`SPRY_CLIENT_POOL_SIZE`": constants("client/process/threads.c", "DEFAULT_POOL_SIZE"),
    "FAN_OUT.timeout_ms": fallback("client/fan_out.c", "timeout_ms"),
    "LOGIN.secret": found("net/login/credentials.c", r'BEARER \? "(\w+)" : "(\w+)"')[::-1],
    "LOGIN.principal": found("net/login/credentials.c", r'NEGOTIATE \? "(\w+)"')
    + found("net/login/credentials.h", r'SPRY_HADOOP_PRINCIPAL "(.*?)"'),
    "POOL.preset": first_of("pool.h", "SpryPoolPreset"),
    "POOL.order": first_of("pool.h", "SpryQueueOrder"),
    "POOL.rejection": first_of("pool.h", "SpryRejection"),
    "SCHEDULER.name": found("pool/scheduler.c", r'given.name : "(.*?)"'),
    "SCHEDULER.threads": fallback("pool/scheduler.c", "threads"),
    "SCHEDULER.max_tasks": constants("pool/scheduler.c", "DEFAULT_MAX_TASKS"),
    "METRIC.kind": first_of("metrics.h", "SpryMetricKind"),
    "METRIC.max_series": fallback("server/observe/metric.c", "max_series"),
    "CODEC.max_decoded": constants("wire/codec/serialize.c", "DEFAULT_DECODED")
    + numbers("wire/codec/serialize.c", r"DEFAULT_DECODED \+ (\d+) \*"),
    "CODEC.max_depth": constants("wire/codec/codec.h", "SPRY_MAX_DEPTH"),

    "`OTEL_EXPORTER_OTLP_ENDPOINT`": found(TRACE, r'#define DEFAULT_ENDPOINT "(.*)"'),
    "`OTEL_SERVICE_NAME`": found(TRACE, r'g_strconcat\("(\w+:)", program_invocation'),
    "`OTEL_PROPAGATORS`": found(TRACE, r'"OTEL_PROPAGATORS", "(\w+)", true'),
    "`OTEL_TRACES_SAMPLER`": ["parentbased_" + found(TRACE, r'"OTEL_TRACES_SAMPLER", PARENT_BASED "(\w+)"')[0]],
    "`OTEL_TRACES_SAMPLER_ARG`": numbers(TRACE, r'read_word\("OTEL_TRACES_SAMPLER_ARG", "(\d+)"'),
    "`OTEL_EXPORTER_OTLP_TIMEOUT`": variable('"TIMEOUT'),
    "`OTEL_BSP_EXPORT_TIMEOUT`": variable("OTEL_BSP_EXPORT_TIMEOUT"),
    "`OTEL_BSP_SCHEDULE_DELAY`": variable("OTEL_BSP_SCHEDULE_DELAY"),
    "`OTEL_BSP_MAX_QUEUE_SIZE`": variable("OTEL_BSP_MAX_QUEUE_SIZE"),
    "`OTEL_BSP_MAX_EXPORT_BATCH_SIZE`": variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"),

    "`call --timeout`": fallback(CLIENT, "timeout_ms"),
    "`call --max-message`": constants("wire/frame/frame.h", "SPRY_DEFAULT_MAX_MESSAGE"),
    "`bench --concurrency`": constants("cli/bench.c", "DEFAULT_CONCURRENCY"),
    "`bench --duration`": constants("cli/bench.c", "DEFAULT_DURATION_MS"),
    "`bench --connections`": constants("cli/bench.c", "DEFAULT_CONNECTIONS"),
    "`decode --max-message`": constants("wire/frame/frame.h", *found("cli/decode.c", r"\.default_limit = (\w+)")),
    "`encode --max-message`": constants("cli/encode.c", "default_limit"),

    "The size of any message": [constants("wire/codec/codec.h", "SPRY_MAX_FRAME")[0] + 1],
    "The nesting of structs in a call": constants("wire/codec/codec.h", "SPRY_MAX_DEPTH"),
    "The nesting of containers between two structs": constants("wire/codec/codec.h", "SPRY_MAX_CONTAINERS"),
    "Headers in a message": HEADERS,
    "Headers that a program may set on a message": [total - own for total, own in zip(HEADERS, OWN_HEADERS)],
    "The length of a `tracestate` header that is passed on": constants("net/trace/context.c", "LONGEST_STATE"),
    "The highest `max_depth` for encoding values": constants("wire/codec/serialize.c", "DEEPEST"),
    "The nesting of structs in a value that is copied, compared or printed":
        constants("wire/value/walk.h", "SPRY_MAX_WALK_DEPTH"),

    "Workers": constants("server/config/settings.h", "SPRY_MAX_WORKERS"),
    "IO threads": constants("net/loop/loops.h", "SPRY_MAX_LOOPS"),
    "One connection's queued and running calls, before the server stops reading it":
        constants("server/policy/admission.h", "SPRY_MAX_CONNECTION_CALLS"),
    "One connection's requests and replies, before the server stops reading it":
        constants("server/policy/admission.h", "SPRY_MAX_CONNECTION_BYTES"),
    "Silence on a connection before a TCP keep-alive probe":
        [1000 * numbers("net/socket/socket.c", r"TCP_KEEPIDLE, (\d+)")[0]],
    "Access log lines that wait to be written": [2 * constants("server/observe/log_file.c", "ROOM")[0]],
    "A name and an identity in the access log": constants("server/observe/access.h", "SPRY_LONGEST_LOGGED_NAME")
    + constants("server/observe/access.c", "LONGEST_IDENTITY"),
    "The time that a drain waits for the access log's last lines": constants("server/observe/log_file.c", "FLUSH"),
    "Connections to the admin endpoint": constants("server/admin/web.c", "MAX_CLIENTS"),
    "Silence on a connection to the admin endpoint": constants("server/admin/web.c", "LONGEST_SILENCE"),
    "The body of a request to the admin endpoint": constants("server/admin/web.c", "MAX_BODY"),
    "The admin token's file": constants("server/admin/admin.c", "MAX_TOKEN_FILE"),
    "Labels of a metric": constants("server/observe/metric.c", "MOST_LABELS"),
    "The value of a label": constants("server/observe/metric.c", "LONGEST_VALUE"),
    "Buckets of a histogram": constants("server/observe/metric.c", "MOST_BOUNDS"),
    "Keys with one hash in a map or set, for c_glib stubs": constants("cglib/keys.h", "SPRY_MAX_COLLIDING_KEYS"),

    "IO threads that all clients share": constants("client/process/threads.c", "MAX_LOOPS"),
    "Callbacks that wait for the shared pool": constants("client/process/threads.c", "MAX_QUEUED"),
    "The share of `ulimit -n` that all clients use for extra connections":
        constants("client/policy/capacity.c", "DESCRIPTOR_SHARE"),
    "The text of a `TApplicationException` that a client keeps": constants("client/call/reply.c", "LONGEST_TEXT"),
    "The size of an HTTP cookie": constants("client/policy/cookies.h", "SPRY_MAX_COOKIE_BYTES"),
    "The cookies that a client keeps": constants("client/policy/cookies.h", "SPRY_MAX_COOKIES", "SPRY_MAX_JAR_BYTES"),
    "Login threads": constants("net/login/errand.c", "THREADS"),
    "Login steps that wait for a thread": constants("net/login/errand.c", "QUEUE"),
    "Rounds of a SASL login": constants("net/layer/sasl.c", "MOST_STEPS", "LONGEST_PAYLOAD"),
    "The size of a client's password or token": constants("net/login/secret.c", "LONGEST_SECRET"),
    "The size of a user's name": constants("net/login/names.c", "LONGEST_USER"),
    "A piece that a peer signs or encrypts with DIGEST-MD5": [constants("net/login/digest.c", "LARGEST_PIECE")[0] + 1],
    "The size of `--login-file`": constants("net/login/accounts.c", "LARGEST_FILE"),
    "The time that an HTTP connection's checked credentials stay trusted":
        constants("server/connection/http_login.c", "TRUST_LASTS"),

    "The time that `exit` waits for shutdown hooks and pools": constants("pool/shutdown.c", "EXIT_TIMEOUT_MS"),
    "The time in which callbacks may still make calls during a shutdown":
        constants("client/process/shutdown.c", "FOLLOW_UP_MS"),
    "The time that `exit` waits for the last spans": constants("net/trace/exporter.c", "LAST_EXPORT_MS"),
    "The error text in a span": constants("net/trace/otlp.c", "LONGEST_TEXT"),
    "Log lines that wait to be written": constants("base/log.c", "MOST_LINES", "LINE_SIZE"),

    "The size of an IDL file": constants(IDL, "IDL_MAX_FILE_SIZE"),
    "IDL files in one run": constants(IDL, "IDL_MAX_FILES"),
    "The length of a name in the IDL": constants(IDL, "IDL_MAX_NAME"),
    "The nesting of containers, of structs held by value, of `extends` and of constant values":
        constants(IDL, "IDL_MAX_DEPTH"),
    "The size of a struct in C, with the structs that it holds by value": constants(IDL, "IDL_MAX_STRUCT_SIZE"),
    "The size of one run's constants and defaults, with references written out":
        constants(IDL, "IDL_MAX_CONSTANTS_SIZE"),
    "JSON arguments of `spry call`": constants("cli/value/json_in.c", "MAX_INPUT_SIZE"),
    "The nesting of structs and containers in `spry decode` and `spry encode`":
        constants("wire/codec/node.h", "SPRY_MAX_NODE_DEPTH"),
    "Calls in flight in `spry bench`": constants("cli/load/load.h", "CLI_MAX_IN_FLIGHT")
    + constants("cli/load/load.c", "MAX_BYTES_IN_FLIGHT"),
}
