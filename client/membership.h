/* Joining a broker with a token, and the file in which the key that was made for that is kept. */
#pragma once

#include "client/client.h"

/* The error is ERROR_NOT_FOUND if there is no such file. */
bool membership_load(const char *path, Membership *membership, Arena *arena, GError **error);
/* Whether it came from this very token. */
bool membership_is_from(const Membership *membership, const Token *token);
/* From now on it counts as having come from this token, which is not spent. */
bool membership_adopt(const Token *token, const char *path, Membership *membership, Arena *arena,
                      GError **error);

/*
 * Makes a key, has the broker accept it, and keeps it in `path` unless that is NULL. It fills in the
 * request's key. An attempt that was cut short is taken up again with the same key.
 */
bool membership_join(const Token *token, Join request, const char *path, Membership *membership, Arena *arena,
                     GError **error);
