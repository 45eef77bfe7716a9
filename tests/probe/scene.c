#include "tests/probe/scene.h"

#include <sys/socket.h>

Scene *scene_new(const char *path, SpryClientOptions options) {
    uint16_t port;
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){ .listener = peer_listen(&port), .peer = -1, .result = RESULT };
    g_autofree char *address = g_strdup_printf("http://127.0.0.1:%u%s", port, path);
    g_autoptr(GError) error = NULL;
    assert_ok(scene->client = spry_client_new(address, &options, &error), error);
    return scene;
}

void scene_free(Scene *scene) {
    spry_client_free(scene->client);
    peer_close(scene->peer);
    peer_close(scene->listener);
    g_free(scene);
}

void scene_receive(Scene *scene) {
    if (scene->peer < 0)
        scene->peer = peer_accept(scene->listener);
    ssize_t len = recv(scene->peer, scene->request, sizeof scene->request - 1, 0);
    ck_assert_int_gt(len, 0);
    scene->request[len] = '\0';
}

void scene_respond(const Scene *scene, const char *response) {
    peer_send(scene->peer, response, strlen(response));
}

void scene_hang_up(Scene *scene) {
    peer_close(scene->peer);
    scene->peer = -1;
}

void scene_call(Scene *scene, SpryCallOptions options) {
    scene->result = (Result)RESULT;
    ck_assert(probe_add_async(scene->client, &options, 2, 3, keep_i64, &scene->result, NULL));
}

void scene_start(Scene *scene, bool oneway, uint32_t timeout_ms) {
    SpryCallOptions options = SPRY_CALL_OPTIONS(.timeout_ms = timeout_ms);
    if (oneway) {
        scene->result = (Result)RESULT;
        ck_assert(probe_note_async(scene->client, &options, 1, keep_void, &scene->result, NULL));
    } else {
        scene_call(scene, options);
    }
    scene_receive(scene);
}
