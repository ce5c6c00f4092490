/* Tokens: an invitation's secret with the broker's address and key, as one word that can be pasted. */
#pragma once

#include "schemas/types.h"

#define TOKEN_VARIABLE "SQUADBUS_JOIN_TOKEN"

char *token_format(const Token *token);
/* `given` is the token, a file that holds it, or `-`. Refuses one that is mangled, or for another `kind`. */
bool token_read(const char *given, Guest kind, Token *token, Arena *arena, GError **error);
/* Overwrites any token in a process's own arguments, because every user can read those. */
void token_conceal(char **argv);
/* The command that accepts a token of this kind, without the token. */
const char *token_command(Guest kind);
