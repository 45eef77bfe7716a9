/* TLS as a layer. */
#ifndef SPRY_NET_LAYER_TLS_H
#define SPRY_NET_LAYER_TLS_H

#include "net/layer/layer.h"
#include "net/layer/tls_context.h"

extern const SpryLayerType spry_tls_layer_type;

/* Takes `session`. With NULL, the layer fails for lack of memory. */
SpryLayer *spry_tls_client_layer_new(SSL *session);
/* Takes a reference to `context`. An optional layer lets a peer that starts no handshake go on in plaintext. */
SpryLayer *spry_tls_server_layer_new(SSL_CTX *context, bool is_optional);

/* Who the peer is. Constant once the layer is open, and NULL until then. Accepts NULL. */
const SpryTlsInfo *spry_tls_layer_info(const SpryLayer *layer);

#endif
