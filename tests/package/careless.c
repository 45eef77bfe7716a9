/* Calls its own server, whose handlers make the mistakes that the arguments name. test_checkers.py lists them. */
#include "careless.h"

#include <spry/spry.h>
#include <stdio.h>

static const char *const *mistakes;

static bool makes(const char *mistake) {
    return g_strv_contains(mistakes, mistake);
}

static void keep_argument(SpryCall *call, SpryStr name) {
    static SpryStr kept;
    char letter = '-';
    if (kept.data && makes("keep"))
        letter = kept.data[0];
    kept = name;
    careless_swap_reply(call, (SpryStr){ &letter, 1 });
}

static void answer_again(SpryCall *call, int32_t number) {
    static SpryCall *finished;
    if (finished && makes("answer"))
        careless_again_reply(finished, -1);
    if (finished && makes("ask"))
        spry_call_method(finished);
    finished = call;
    careless_again_reply(call, number);
}

static void overrun(SpryCall *call, int32_t count) {
    volatile int32_t *numbers = spry_arena_alloc(spry_call_arena(call), 1, sizeof *numbers);
    for (int32_t i = 0; i < count; i++)
        numbers[i] = i;
    careless_fill_reply(call);
}

/* Reads nothing that `parcel` points to, so that only spry does. */
static Parcel part_of(const Parcel *parcel) {
    static SpryI32StrEntry entry;
    Parcel part = { 0 };
    if (makes("text"))
        part.text = parcel->text;
    if (makes("numbers"))
        part.numbers = parcel->numbers;
    if (makes("points"))
        part.points = parcel->points;
    if (makes("names"))
        part.names = parcel->names;
    if (makes("inner"))
        part.inner = parcel->inner;
    if (makes("nested")) {
        entry.value = parcel->text;
        part.names.entries = &entry;
        part.names.len = 1;
    }
    return part;
}

static void pass_back(SpryCall *call, const Parcel *parcel) {
    static Parcel kept;
    Parcel reply = makes("reply") ? part_of(&kept) : (Parcel){ 0 };
    kept = *parcel;
    careless_trade_reply(call, &reply);
}

static bool pass_on(SpryClient *client, GError **error) {
    const Point point = { .x = 1 };
    const Parcel parcel = {
        .text = SPRY_STR("short"),
        .numbers = { (const int64_t[]){ 7 }, 1 },
        .points = { &point, 1 },
        .names = { &(SpryI32StrEntry){ 1, SPRY_STR("one") }, 1 },
        .inner = &(Parcel){ .inner = NULL },
    };
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryArena *brief = spry_arena_new();
    Parcel second = makes("call") ? part_of(parcel_copy(&parcel, brief)) : parcel, reply;
    spry_arena_free(brief);
    return careless_trade(client, NULL, &parcel, arena, &reply, error)
           && careless_trade(client, NULL, &second, arena, &reply, error);
}

static bool make_calls(SpryClient *client, GError **error) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryStr kept;
    int32_t first, second;
    return careless_swap(client, NULL, SPRY_STR("alice"), arena, &kept, error)
           && careless_swap(client, NULL, SPRY_STR("bob"), arena, &kept, error)
           && careless_again(client, NULL, 1, &first, error) && careless_again(client, NULL, 2, &second, error)
           && careless_fill(client, NULL, makes("overrun") ? 10 : 1, error) && pass_on(client, error)
           && printf("kept %s, answers %d and %d\n", kept.data, first, second);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    static const CarelessHandlers handlers = { keep_argument, answer_again, overrun, pass_back };
    mistakes = (const char *const *)argv;
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryServer) server =
        spry_server_new(&SPRY_SERVER_OPTIONS(.host = "127.0.0.1", .port = SPRY_NONE, .workers = 1), &error);
    if (!server || !spry_server_add(server, careless_service_new(&handlers, NULL), &error)
        || !spry_server_start(server, &error))
        g_error("%s", error->message);
    g_autoptr(SpryClient) client =
        spry_client_new(spry_server_address(server), &SPRY_CLIENT_OPTIONS(.timeout_ms = 200000), &error);
    if (!client || !make_calls(client, &error))
        g_error("%s", error->message);
    return 0;
}
