/* Pushing a branch, and opening or looking up a pull request through Gitea's API or gh. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "lead/forge/forge.h"
#include "schemas/codec/json.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define API_TIMEOUT_SECONDS "60"

enum {
    HTTP_CREATED = 201,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    MAX_TRIES = 10,
    MAX_MESSAGE_BYTES = 300,
};

static const char *credential_field(const char *answer, const char *name, Arena *arena)
{
    g_auto(GStrv) lines = g_strsplit(answer ? answer : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, name))
            return arena_text(arena, *line + strlen(name));
    return NULL;
}

/*
 * Returns a header with the user's token, or else with the login that git would use at that address. Returns
 * NULL if there is neither.
 */
static const char *authorization_header(const Forge *forge)
{
    Arena *arena = forge->arena;
    if (forge->token)
        return arena_printf(arena, "Authorization: token %s", forge->token);
    if (!forge->is_http || forge->kind == FORGE_GITHUB)
        return NULL;
    const char *answer = forge_run(forge, WORDS("git", "credential", "fill"), NULL,
                                   arena_printf(arena, "url=%s\n\n", forge->url), NULL);
    const char *user = credential_field(answer, "username=", arena),
               *password = credential_field(answer, "password=", arena);
    if (!user || !password)
        return NULL;
    g_autofree char *login = g_strconcat(user, ":", password, NULL),
                    *encoded = g_base64_encode((const guchar *)login, strlen(login));
    return arena_printf(arena, "Authorization: Basic %s", encoded);
}

/* Git sends the header only to the forge's address, and follows no redirect while it has the header. */
static bool push_branch(const Forge *forge, const char *branch, const char *header, GError **error)
{
    Arena *arena = forge->arena;
    const char *const *variables =
        WORDS("GIT_CONFIG_COUNT", "2", "GIT_CONFIG_KEY_0",
              arena_printf(arena, "http.%s/.extraHeader", header ? forge->address : ""), "GIT_CONFIG_VALUE_0",
              header, "GIT_CONFIG_KEY_1", "http.followRedirects", "GIT_CONFIG_VALUE_1", "false");
    const char *refspec = arena_printf(arena, "refs/heads/%s:refs/heads/%s", branch, branch);
    if (forge_run(forge, WORDS("git", "push", "--quiet", "--", forge->remote, refspec),
                  forge->token && forge->is_http ? variables : NULL, NULL, error))
        return true;
    g_prefix_error(error, "cannot push %s to %s: ", branch, forge->remote);
    return false;
}

/* `data` is the value of curl's --data-binary, or NULL for a GET. Returns the status, or 0 on failure. */
static int call_gitea_api(const Forge *forge, const char *header, const char *path, const char *data,
                          json_t **reply, GError **error)
{
    const char *url =
        arena_printf(forge->arena, "%s/api/v1/repos/%s/%s", forge->address, forge->project, path);
    /*
     * curl reads no settings file, which could make it follow redirects or keep a trace. The header comes on
     * standard input.
     */
    const char *output =
        forge_run(forge,
                  WORDS("curl", "--disable", "--silent", "--show-error", "--globoff", "--max-time",
                        API_TIMEOUT_SECONDS, "--header", "@-", "--header", "Content-Type: application/json",
                        "--write-out", "\n%{http_code}", "--url", url, data ? "--data-binary" : NULL, data),
                  NULL, header, error);
    const char *last_break = output ? strrchr(output, '\n') : NULL;
    int status = last_break ? (int)strtol(last_break + 1, NULL, 10) : 0;
    if (output && !status)
        error_set(error, ERROR_FAILED, "%s gave no answer", forge->address);
    *reply = status ? json_parse(output, (size_t)(last_break - output), NULL) : NULL;
    return status;
}

static int post_pull_request(const Forge *forge, const char *header, const PullRequest *request,
                             json_t **reply, GError **error)
{
    g_autoptr(json_t) fields = json_pack("{ssssssss}", "title", request->title, "body", request->body, "head",
                                         request->branch, "base", request->base);
    g_autofree char *text = json_print(fields, false), *path = NULL;
    g_auto(Descriptor) fd = g_file_open_tmp("squadbus-pr-XXXXXX", &path, error);
    if (fd < 0)
        return 0;
    int status =
        write_all(fd, text, strlen(text)) || fail_errno(error, ERROR_FAILED, "cannot write %s", path)
            ? call_gitea_api(forge, header, "pulls", arena_printf(forge->arena, "@%s", path), reply, error)
            : 0;
    unlink(path);
    return status;
}

static const char *json_text_field(const json_t *reply, const char *key, Arena *arena)
{
    return arena_text(arena, json_string_value(json_object_get(reply, key)));
}

static const char *find_open_request_url(const Forge *forge, const char *header, const PullRequest *request)
{
    g_autofree char *base = g_uri_escape_string(request->base, NULL, FALSE),
                    *head = g_uri_escape_string(request->branch, "/", FALSE);
    g_autoptr(json_t) reply = NULL;
    call_gitea_api(forge, header, arena_printf(forge->arena, "pulls/%s/%s", base, head), NULL, &reply, NULL);
    return g_strcmp0(json_text_field(reply, "state", forge->arena), "open")
               ? NULL
               : json_text_field(reply, "html_url", forge->arena);
}

static bool open_on_gitea(const Forge *forge, const char *header, PullRequest *request, GError **error)
{
    g_autoptr(json_t) reply = NULL;
    int status = post_pull_request(forge, header, request, &reply, error);
    /* Gitea processes a push from a queue, and until then may not know the branch. */
    for (int tries = 1; status == HTTP_NOT_FOUND && tries < MAX_TRIES; tries++) {
        g_usleep(G_USEC_PER_SEC);
        g_clear_pointer(&reply, json_decref);
        status = post_pull_request(forge, header, request, &reply, error);
    }
    if (!status)
        return false;
    request->url = status == HTTP_CREATED    ? json_text_field(reply, "html_url", forge->arena)
                   : status == HTTP_CONFLICT ? find_open_request_url(forge, header, request)
                                             : NULL;
    const char *message = json_text_field(reply, "message", forge->arena);
    bool is_denied = status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN;
    return request->url ||
           fail(error, is_denied ? ERROR_FORBIDDEN : ERROR_FAILED, "%s answered %d: %s; %s", forge->address,
                status,
                arena_take(forge->arena, text_clip(message ? message : "no reason given", MAX_MESSAGE_BYTES)),
                is_denied ? "the token needs the scope write:repository"
                          : "check that it is Forgejo or Gitea, and has the base branch (--base)");
}

static const char *last_url(const char *output, Arena *arena)
{
    const char *url = output ? g_strrstr(output, "https://") : NULL;
    return url ? arena_copy(arena, url, strcspn(url, " \r\n")) : output;
}

static bool open_with_gh(const Forge *forge, PullRequest *request, GError **error)
{
    Arena *arena = forge->arena;
    const char *project =
        forge->host ? arena_printf(arena, "--repo=%s/%s", forge->host, forge->project) : NULL;
    g_autoptr(GError) cause = NULL;
    const char *output =
        forge_run(forge,
                  WORDS("gh", "pr", "create", "--head", request->branch, "--base", request->base, "--title",
                        request->title, "--body-file", "-", project),
                  NULL, request->body, &cause);
    request->url = last_url(output ? output : strstr(cause->message, "already exists"), arena);
    return request->url || fail(error, ERROR_FAILED, "%s", cause->message);
}

/* An unknown forge may be a GitHub server, if gh is logged in to it. */
static bool should_use_gh(const Forge *forge)
{
    return forge->kind == FORGE_GITHUB ||
           (!forge->kind && program_is_installed("gh") &&
            (!forge->host ||
             forge_run(forge, WORDS("gh", "auth", "status", "--hostname", forge->host), NULL, NULL, NULL)));
}

static bool refuse_unknown_forge(const Forge *forge, GError **error)
{
    if (!forge->host)
        return fail(error, ERROR_INVALID,
                    "the remote %s is a local path, so no forge hosts it; name another with --remote",
                    forge->remote);
    return fail(
        error, ERROR_FORBIDDEN,
        "there is no login for %s, so nothing was pushed; for Forgejo or Gitea set FORGEJO_URL=%s and "
        "FORGEJO_TOKEN (or GITEA_URL and GITEA_TOKEN), and for GitHub run `gh auth login`",
        forge->host, forge->address ? forge->address : arena_printf(forge->arena, "https://%s", forge->host));
}

bool forge_open(const Forge *forge, PullRequest *request, GError **error)
{
    bool uses_gh = should_use_gh(forge);
    const char *header = uses_gh ? NULL : authorization_header(forge), *program = uses_gh ? "gh" : "curl";
    if (!uses_gh && !header)
        return refuse_unknown_forge(forge, error);
    if (!program_is_installed(program))
        return fail(error, ERROR_NOT_FOUND, "--create needs %s for this remote; install it", program);
    if (!push_branch(forge, request->branch, header, error))
        return false;
    if (uses_gh ? open_with_gh(forge, request, error) : open_on_gitea(forge, header, request, error))
        return true;
    g_prefix_error(error, "%s was pushed, but no pull request was opened: ", request->branch);
    return false;
}

/* Returns NULL if there is no login for the forge. */
static json_t *get_pull_request(const Forge *forge, const char *number)
{
    const char *path = arena_printf(forge->arena, "pulls/%s", number);
    if (should_use_gh(forge)) {
        const char *api_path = arena_printf(forge->arena, "repos/%s/%s", forge->project, path);
        const char *output =
            forge_run(forge, WORDS("gh", "api", api_path, "--hostname", forge->host), NULL, NULL, NULL);
        return output ? json_parse(output, strlen(output), NULL) : NULL;
    }
    const char *header = forge->kind == FORGE_GITEA ? authorization_header(forge) : NULL;
    json_t *reply = NULL;
    if (header)
        call_gitea_api(forge, header, path, NULL, &reply, NULL);
    return reply;
}

RequestBase forge_request_base(const Forge *forge, const char *number)
{
    g_autoptr(json_t) reply = forge->host ? get_pull_request(forge, number) : NULL;
    const json_t *base = json_object_get(reply, "base");
    /*
     * Gitea's `merge_base` is preferred, because its `sha` moves with the branch. GitHub's `sha` stays fixed.
     */
    const char *merge_base = json_text_field(reply, "merge_base", forge->arena);
    return (RequestBase){json_text_field(base, "ref", forge->arena),
                         text_is_empty(merge_base) ? json_text_field(base, "sha", forge->arena) : merge_base};
}
