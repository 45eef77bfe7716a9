/* Stubs flush the transport of their protocol, and programs open and close it. This one has nothing to do. */
#ifndef SPRY_CGLIB_TRANSPORT_H
#define SPRY_CGLIB_TRANSPORT_H

#include <thrift/c_glib/transport/thrift_transport.h>

ThriftTransport *spry_stock_transport_new(void);

#endif
