/* The admin endpoint's one request that changes something: POST /pools/NAME. */
#ifndef SPRY_SERVER_ADMIN_RESIZE_H
#define SPRY_SERVER_ADMIN_RESIZE_H

#include "server/admin/web.h"

/* `escaped_name` is as the path has it. The caller has checked the token. */
void spry_resize_on_request(SpryWebRequest *request, const char *escaped_name);

#endif
