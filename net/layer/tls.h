/* TLS as a layer. */
#ifndef SPRY_NET_LAYER_TLS_H
#define SPRY_NET_LAYER_TLS_H

#include "net/layer/layer.h"
#include "net/layer/tls_context.h"

extern const SpryLayerType spry_tls_layer_type;

/* Takes `session`, where NULL means that memory has run out: the layer has then failed. */
SpryLayer *spry_tls_layer_new(SSL *session, bool is_optional);

/* Who the peer is. Constant once the layer is open, and NULL until then. Accepts NULL. */
const SpryTlsInfo *spry_tls_layer_info(const SpryLayer *layer);

#endif
