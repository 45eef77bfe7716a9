/* A client over HTTP and JSON, and a server that the test plays by hand. */
#ifndef SPRY_TESTS_SCENE_H
#define SPRY_TESTS_SCENE_H

#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

/* These end a response's head. The second is the result 5 of `add`, for a seqid of one digit. */
#define EMPTY "Content-Length: 0\r\n\r\n"
#define FIVE(seqid) "Content-Length: 29\r\n\r\n[1,\"add\",2," seqid ",{\"0\":{\"i64\":5}}]"

typedef struct {
    Peer listener, peer;
    SpryClient *client;
    Result result;
    char request[16 << 10];
} Scene;

/* `path` follows the port in the client's address. */
Scene *scene_new(const char *path, SpryClientOptions options);
#define SCENE_OPTIONS(...) SPRY_CLIENT_OPTIONS(.protocol = SPRY_PROTOCOL_JSON, __VA_ARGS__)
#define SCENE(...) scene_new("", SCENE_OPTIONS(__VA_ARGS__))
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

/* Reads the next request, from a new connection if the last was hung up. */
void scene_receive(Scene *scene);
void scene_respond(const Scene *scene, const char *response);
void scene_hang_up(Scene *scene);

/* Calls `add`, to end in `result`. */
void scene_call(Scene *scene, SpryCallOptions options);
/* The same or a oneway, and then receives it. */
void scene_start(Scene *scene, bool oneway, uint32_t timeout_ms);

#endif
