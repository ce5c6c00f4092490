/* Joins a broker with a token, and keeps the resulting key in a file. */
#pragma once

#include "client/client.h"

/* The error is ERROR_NOT_FOUND if there is no such file. */
bool membership_load(const char *path, Membership *membership, Arena *arena, GError **error);
/* Whether the membership was made with this token. */
bool membership_is_from(const Membership *membership, const Token *token);
/* Records this token as the source of an existing membership, without using the token up. */
bool membership_adopt(const Token *token, const char *path, Membership *membership, Arena *arena,
                      GError **error);

/*
 * Makes a key, sends it to the broker in `request`, and saves it in `path` unless that is NULL. An
 * interrupted attempt is resumed with the same key.
 */
bool membership_join(const Token *token, Join request, const char *path, Membership *membership, Arena *arena,
                     GError **error);
