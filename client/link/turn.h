/* A turn to log in to a server: the secret, fetched off the loop, once policy/lockout lets it be tried. On the client's
 * loop. */
#ifndef SPRY_CLIENT_LINK_TURN_H
#define SPRY_CLIENT_LINK_TURN_H

#include "client/link/context.h"

typedef struct SpryLoginTurn SpryLoginTurn;

/* Gets the secret, which lasts as long as the turn and is NULL if the mechanism has none, or else an error. */
typedef void (*SpryLoginGo)(void *data, const char *secret, const GError *error);

/* Calls `go` once, in a later job, unless the turn is ended first. `server` must outlive the turn. */
SpryLoginTurn *spry_login_turn_ask(const SpryLinkContext *context, SpryLoginRecord *server, SpryLoginGo go, void *data);
/* Within `go`: for how long to hold the password back. */
SpryTime spry_login_turn_delay(const SpryLoginTurn *turn);
/* The server has closed the connection without a word. Says whether that is a refusal. */
bool spry_login_turn_judge_hang_up(SpryLoginTurn *turn, bool had_password);
/* At any time, within `go` too. Frees the turn. `error` is NULL if the server has accepted the login, and a
 * SPRY_ERROR_LOGIN if that was refused. */
void spry_login_turn_end(SpryLoginTurn *turn, const GError *error);

#endif
