/* For functions that the linker is told to `--wrap`. */
#ifndef SPRY_TESTS_WRAP_H
#define SPRY_TESTS_WRAP_H

/* Declares real_NAME, and begins the definition of what spry calls in its place. */
#define WRAP(type, name, ...)                                                                                          \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                                            \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                                            \
    type wrap_##name(__VA_ARGS__)

#endif
