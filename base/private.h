/* Marks an internal function or constant that libspry-cglib uses. The shared libspry exports it under a symbol version
 * that changes with every release. cmake/Exports.cmake reads the marks, and names any that is missing. */
#ifndef SPRY_BASE_PRIVATE_H
#define SPRY_BASE_PRIVATE_H

#define SPRY_PRIVATE __attribute__((visibility("default")))

#endif
