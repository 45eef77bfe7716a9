/** @file
 * The errors that spry reports.
 *
 * A function that can fail from load alone returns a SpryStatus. Every other failure is explained in a GError. Every
 * function here is safe on any thread. */
#ifndef SPRY_ERROR_H
#define SPRY_ERROR_H

#include <spry/base.h>

G_BEGIN_DECLS

/** Says whether a pool or a scheduler has accepted a task. */
typedef enum {
    SPRY_OK,         /**< The task was accepted. */
    SPRY_OVERLOADED, /**< There is no room for the task now. */
    SPRY_SHUT_DOWN,  /**< No task will be accepted again. */
} SpryStatus;

/** The GError domain of spry's errors, whose codes are in SpryErrorCode. */
#define SPRY_ERROR (spry_error_quark())

/** Returns the GError domain of spry's errors. Programs write SPRY_ERROR for it. */
SPRY_API GQuark spry_error_quark(void);

/** The codes of the SPRY_ERROR domain. Later releases may add values. */
typedef enum {
    SPRY_ERROR_OPTION,        /**< An option or an argument is invalid. */
    SPRY_ERROR_SYSTEM,        /**< The system refused a port, a thread or a descriptor. */
    SPRY_ERROR_PROTOCOL,      /**< Bytes cannot be decoded, or a value cannot be encoded or is too large. */
    SPRY_ERROR_TRANSPORT,     /**< The connection could not be made or was lost, or HTTP gave an error status. */
    SPRY_ERROR_TIMEOUT,       /**< The call's deadline passed. */
    SPRY_ERROR_OVERLOADED,    /**< The server, its handler, the client or the callback pool had no room for the call. */
    SPRY_ERROR_SHUTTING_DOWN, /**< The server, or this process, takes no more calls. */
    SPRY_ERROR_THROWN,        /**< The handler threw an exception that the IDL declares. */
    SPRY_ERROR_APPLICATION,   /**< The server answered with an exception that the IDL does not declare. */
    SPRY_ERROR_WOULD_BLOCK,   /**< A blocking call was made on an IO thread. */
    SPRY_ERROR_ABANDONED,     /**< A shutdown gave up on unfinished work. */
    SPRY_ERROR_CANCELLED,     /**< A call or a future was cancelled, or its work gave up. */
    SPRY_ERROR_LOGIN,         /**< A login was refused, or the client has no credentials for it. */
    SPRY_ERROR_TRUNCATED,     /**< The bytes given to spry_decode end before the value does. */
} SpryErrorCode;

/** The `type` field of Thrift's TApplicationException. A peer may send numbers that are not listed. */
typedef enum {
    SPRY_EXCEPTION_NONE = -1,                /**< The error is not a TApplicationException. */
    SPRY_EXCEPTION_UNKNOWN = 0,              /**< The peer gave no particular type. */
    SPRY_EXCEPTION_UNKNOWN_METHOD = 1,       /**< The server does not have the method. */
    SPRY_EXCEPTION_INVALID_MESSAGE_TYPE = 2, /**< The message was of an unexpected type. */
    SPRY_EXCEPTION_WRONG_METHOD_NAME = 3,    /**< The reply named another method. */
    SPRY_EXCEPTION_BAD_SEQUENCE_ID = 4,      /**< The reply had another call's sequence id. */
    SPRY_EXCEPTION_MISSING_RESULT = 5,       /**< The reply held no result. */
    SPRY_EXCEPTION_INTERNAL_ERROR = 6,       /**< The server or its handler failed. */
    SPRY_EXCEPTION_PROTOCOL_ERROR = 7,       /**< The message could not be decoded. */
} SpryExceptionType;

/** Returns whether a failed call certainly had no effect, so that repeating it is safe. It accepts any error. */
SPRY_API bool spry_error_not_run(const GError *error);

/** Returns the type of the TApplicationException that the server sent. For any other error it returns
 * SPRY_EXCEPTION_NONE. */
SPRY_API SpryExceptionType spry_error_exception_type(const GError *error);

/** Returns how many bytes spry_decode had read when it failed. For any other error it returns SIZE_MAX. */
SPRY_API size_t spry_error_offset(const GError *error);

G_END_DECLS

#endif
