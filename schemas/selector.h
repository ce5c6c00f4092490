/*
 * Selectors, which say which hosts are meant. A selector is a list of items, which a user separates with
 * commas, and it matches the hosts that any item matches.
 *
 *     item   = both ('|' both)*
 *     both   = factor ('&' factor)*
 *     factor = '!' factor | '(' item ')' | term
 *     term   = 'local' | 'all' | NAME | KEY '=' VALUE       NAME and VALUE may be globs
 */
#pragma once

#include "schemas/protocol.h"

/* These characters have a meaning in a selector, so no new label may hold one. */
#define SELECTOR_SYMBOLS ",|&!()*?[]"

/* Refuses an item that does not parse, and commas that the user may have meant as "and". */
bool selector_check(TextList selector, GError **error);
/* Returns every term of the selector, negated or not. */
TextList selector_terms(TextList selector, Arena *arena);
/* Whether the item is only `local` or the name of one host. */
bool selector_is_name(const char *item);

/* Whether the selector matches this joined host. An empty selector matches none. */
bool selector_matches(TextList selector, const Host *host);
/*
 * Whether the selector matches the lead's machine. Only the term `local` or `machine_name`, which may be
 * NULL, selects that machine. A glob or a negation never does.
 */
bool selector_matches_local(TextList selector, const char *machine_name);
