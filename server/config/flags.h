/* The standard flags of a server. Their names are also the keys of its settings, wherever those come from. */
#ifndef SPRY_SERVER_CONFIG_FLAGS_H
#define SPRY_SERVER_CONFIG_FLAGS_H

#include <spry/server.h>

typedef enum {
    SPRY_FLAG_TEXT,
    SPRY_FLAG_PATH,
    SPRY_FLAG_COUNT,
    SPRY_FLAG_BYTES,
    SPRY_FLAG_DURATION,
    SPRY_FLAG_SWITCH,
    SPRY_FLAG_REVERSE, /* Turns off the switch of the flag before it. */
} SpryFlagKind;

typedef struct {
    const char *name;
    SpryFlagKind kind;
    size_t offset;   /* In SpryServerOptions. */
    bool may_be_off; /* Takes "none". */
    const char *placeholder, *help;
} SpryFlag;

/* The last has no name. */
extern const SpryFlag spry_flags[];

static inline bool spry_flag_is_text(const SpryFlag *flag) {
    return flag->kind == SPRY_FLAG_TEXT || flag->kind == SPRY_FLAG_PATH;
}

/* A copy that lasts as long as the process, and that means the same in any working directory. Accepts NULL. */
const char *spry_flag_keep_text(const SpryFlag *flag, const char *text);

/* What its field holds, as a number. */
uint64_t spry_flag_read(const SpryFlag *flag, const SpryServerOptions *options);

/* Sets its field, and notes `source`. An error starts with `spelling`. A switch takes NULL for true. */
bool spry_flag_set(const SpryFlag *flag, SpryServerOptions *options, const char *text, const char *spelling,
                   const char *source, GError **error);

/* For `spelling` and `text` as above. */
bool spry_parse_switch(const char *spelling, const char *text, bool *is_on, GError **error);

/* For a GOptionGroup. It gives `take` the text as it was typed. */
GOptionEntry spry_flag_entry(const SpryFlag *flag, GOptionArgFunc take);

/* Shown for a setting that has no value. */
#define SPRY_UNSET "(unset)"

/* Where a setting came from. These are constant, and stay for as long as the process, as interned text does. */
struct SprySettingOrigin {
    const SprySettingOrigin *earlier;
    const char *source;
    const SpryFlag *flag; /* NULL for a setting of the program's own, which has the last two instead. */
    uint64_t value;       /* What the flag's field was set to. */
    const char *name, *shown;
};

/* Copies `origin` and its text. */
void spry_origin_note(SpryServerOptions *options, SprySettingOrigin origin);

#endif
