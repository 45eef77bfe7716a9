#ifndef STOCK_HANDLER_H
#define STOCK_HANDLER_H

#include "store.h"

/* The processor of a store that is empty at first. */
ThriftProcessor *store_processor_new(void);

#endif
