/* How many descriptors the connections of all clients take, and how many the process may have. Any thread. */
#ifndef SPRY_CLIENT_LINK_DESCRIPTORS_H
#define SPRY_CLIENT_LINK_DESCRIPTORS_H

#include <spry/base.h>

void spry_link_descriptors_take(void);
void spry_link_descriptors_give_back(void);

uint64_t spry_link_descriptors_taken(void);
/* As it was when one was last taken. */
uint64_t spry_link_descriptors_limit(void);

#endif
