/* What the macros that make structs come to, in C and in C++. Programs use those macros, and not these. */
#ifndef SPRY_LITERAL_H
#define SPRY_LITERAL_H

/* An option struct, whose `size` tells the library which fields the program knows. */
#define SPRY_SIZED(T, ...) SPRY_LITERAL(T, { .size = sizeof(T), __VA_ARGS__ })

#ifndef __cplusplus

#define SPRY_LITERAL(T, ...) ((T)__VA_ARGS__)
#define SPRY_KEPT(literal) literal
#define SPRY_INIT(T, ...) __VA_ARGS__
#define SPRY_ZERO_INIT                                                                                                 \
    { 0 }

#else

/* C++ compilers warn of each field that is left out. g++ excuses a system header's macro, and clang++ takes pragmas. */
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

#ifdef __clang__
#define SPRY_LIFETIME_BOUND [[clang::lifetimebound]]
#define SPRY_QUIETLY(...)                                                                                              \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wmissing-field-initializers\"")              \
        __VA_ARGS__ _Pragma("clang diagnostic pop")
#else
#define SPRY_LIFETIME_BOUND
#define SPRY_QUIETLY(...) __VA_ARGS__
#endif

extern "C++" {
/* Gives a temporary an address. It ends with its statement, where C's literal lasts to the end of its block. */
template <typename T> constexpr T &spry_literal(T &&value SPRY_LIFETIME_BOUND) {
    return static_cast<T &>(value);
}

template <typename T> constexpr T spry_unaddressable(T value) {
    return value;
}
}

#define SPRY_LITERAL(T, ...) (SPRY_QUIETLY(spry_literal<T>(__VA_ARGS__)))
/* For a struct that another one points to. The pointer would outlast a temporary, so this copy has no address. */
#define SPRY_KEPT(literal) spry_unaddressable(literal)
#define SPRY_INIT(T, ...) SPRY_LITERAL(T, __VA_ARGS__)
#define SPRY_ZERO_INIT                                                                                                 \
    {}

#endif

#endif
