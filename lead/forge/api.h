/*
 * The REST API of Forgejo, Gitea and GitHub. Every function needs forge_log_in first, blocks, and waits out
 * rate limits. A path is below the repository, as in "pulls/7", unless it begins with a slash.
 *
 * The error is ERROR_FORBIDDEN for the statuses 401 and 403, ERROR_NOT_FOUND for 404 and 410, and
 * ERROR_CONFLICT for 409 and 422. It is ERROR_UNREACHABLE, which a later try may mend, if there was no
 * answer, a server's error, or a rate limit that lasts too long.
 */
#pragma once

#include "lead/forge/forge.h"
#include "schemas/codec/json.h"

/* Every comment that squadbus writes begins with this mark, so that it is not mistaken for a person's. */
#define FORGE_COMMENT_MARK "<!-- squadbus "

/* `fields` may be NULL. Returns the reply, which is JSON's null if it has no content, or NULL on failure. */
json_t *forge_call(const Forge *forge, const char *method, const char *path, const json_t *fields,
                   GError **error);
/* Returns an array with the items of all pages. `key` names the array in each page, if pages are objects. */
json_t *forge_list(const Forge *forge, const char *path, const char *key, GError **error);
/* Returns a text such as a log, or NULL. It follows a redirect to another host, but without the login. */
const char *forge_download(const Forge *forge, const char *path, GError **error);
/*
 * Returns the text at an address if the text is of this media type, or else NULL. The request has no login
 * and follows no redirect. It goes only to the forge's own host, so that nobody can make us read from the
 * user's network.
 */
const char *forge_download_public(const Forge *forge, const char *url, const char *media_type);

/* Finds out whether the user with this login name may push to the repository. In doubt, the answer is no. */
bool forge_user_can_write(const Forge *forge, const char *user, bool *can_write, GError **error);
/* Adds a comment to an issue or a pull request. */
bool forge_comment(const Forge *forge, int64_t number, const char *markdown, GError **error);

/* Escapes a text for a path or a query. */
const char *forge_escape(const Forge *forge, const char *text);
/* These two read a field of a reply, such as "user.login". A missing one is "" or 0. */
const char *forge_text(const Forge *forge, const json_t *reply, const char *path);
int64_t forge_number(const json_t *reply, const char *path);
