#include "lead/forge/pull.h"

#include <inttypes.h>

#include "base/text_list.h"
#include "git/git.h"
#include "lead/forge/api.h"

/* Forgejo and Gitea treat a pull request as a draft if its title has this prefix. */
#define DRAFT_PREFIX "WIP: "
#define DRAFT_PATTERN "^(WIP:|\\[WIP\\])"
#define BODY_MARK "<!-- squadbus wrote "

enum {
    MAX_CREATE_TRIES = 10,
};

static Pull read_pull(const Forge *forge, const json_t *json)
{
    /*
     * Gitea's `base.sha` moves with the branch, so `merge_base` is preferred. GitHub's `base.sha` does not
     * move.
     */
    const char *merge_base = forge_text(forge, json, "merge_base");
    return (Pull){
        .number = forge_number(json, "number"),
        .id = forge_number(json, "id"),
        .url = forge_text(forge, json, "html_url"),
        .title = forge_text(forge, json, "title"),
        .body = forge_text(forge, json, "body"),
        .branch = forge_text(forge, json, "head.ref"),
        .commit = forge_text(forge, json, "head.sha"),
        .base = forge_text(forge, json, "base.ref"),
        .base_commit = *merge_base ? merge_base : forge_text(forge, json, "base.sha"),
        .is_open = g_str_equal(forge_text(forge, json, "state"), "open"),
        .is_merged = json_is_true(json_at(json, "merged")),
        .is_draft =
            forge->kind == FORGE_GITEA
                ? g_regex_match_simple(DRAFT_PATTERN, forge_text(forge, json, "title"), G_REGEX_CASELESS, 0)
                : json_is_true(json_at(json, "draft")),
        .is_mergeable = json_is_true(json_at(json, "mergeable")),
    };
}

static bool call_for_pull(const Forge *forge, const char *method, int64_t number, const json_t *fields,
                          Pull *pull, GError **error)
{
    const char *path = number ? arena_printf(forge->arena, "pulls/%" PRId64, number) : "pulls";
    g_autoptr(json_t) reply = forge_call(forge, method, path, fields, error);
    *pull = read_pull(forge, reply);
    return reply != NULL;
}

bool pull_get(const Forge *forge, int64_t number, Pull *pull, GError **error)
{
    return call_for_pull(forge, "GET", number, NULL, pull, error);
}

bool pull_find_open(const Forge *forge, const char *branch, Pull *pull, GError **error)
{
    /* Gitea ignores `head`, and lists every open request. */
    const char *head =
        arena_printf(forge->arena, "%.*s:%s", (int)strcspn(forge->project, "/"), forge->project, branch);
    const char *path = arena_printf(forge->arena, "pulls?state=open&head=%s", forge_escape(forge, head));
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) pulls = forge_list(forge, path, NULL, &cause);
    *pull = (Pull){0};
    for (size_t i = 0; i < json_array_size(pulls) && !pull->number; i++) {
        const json_t *json = json_array_get(pulls, i);
        if (g_str_equal(forge_text(forge, json, "head.ref"), branch) &&
            forge_number(json, "head.repo.id") == forge_number(json, "base.repo.id"))
            *pull = read_pull(forge, json);
    }
    /* Gitea has no list until it has processed the first push to a repository. */
    return pulls || error_code(cause) == ERROR_NOT_FOUND || fail_with(error, &cause);
}

bool pull_fetch_branch(const Forge *forge, const char *branch, const char **commit, GError **error)
{
    const char *ref = arena_printf(forge->arena, "refs/heads/%s", branch);
    g_autoptr(GError) cause = NULL;
    const char *listing = forge_git(forge, GIT_WORDS("git", "ls-remote", "--", forge->remote, ref), &cause);
    g_autofree char *escaped = g_regex_escape_string(ref, -1);
    TextList found =
        text_list_matches(forge->arena, arena_printf(forge->arena, "^([0-9a-f]+)\\t%s$", escaped),
                          G_REGEX_MULTILINE, listing ? listing : "");
    Git git = git_in(forge->root, forge->arena);
    *commit = found.len ? found.items[0] : NULL;
    if (*commit && !git_has_commit(&git, *commit))
        forge_git(forge,
                  GIT_WORDS("git", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc",
                            "--no-recurse-submodules", "--", forge->remote, *commit),
                  &cause);
    return !cause || fail(error, ERROR_UNREACHABLE, "cannot fetch %s from %s: %s", branch, forge->remote,
                          cause->message);
}

bool pull_push(const Forge *forge, const char *commit, const char *branch, GError **error)
{
    const char *refspec = arena_printf(forge->arena, "%s:refs/heads/%s", commit, branch);
    if (forge_git(forge, GIT_WORDS("git", "push", "--quiet", "--", forge->remote, refspec), error))
        return true;
    g_prefix_error(error, "cannot push %s to %s: ", branch, forge->remote);
    return false;
}

/* A hidden checksum ends the body, and shows later whether a person has edited the text. */
static const char *append_checksum(const char *body, size_t size, Arena *arena)
{
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, body, (gssize)size);
    return arena_printf(arena, "%.*s\n" BODY_MARK "%.16s -->", (int)size, body, sum);
}

bool pull_body_is_ours(const Pull *pull)
{
    g_autoptr(Arena) arena = arena_new();
    const char *mark = g_strrstr(pull->body, "\n" BODY_MARK);
    return mark && g_str_equal(pull->body, append_checksum(pull->body, (size_t)(mark - pull->body), arena));
}

static const char *title_with_draft_prefix(const Forge *forge, const char *title, bool is_draft)
{
    return is_draft && forge->kind == FORGE_GITEA &&
                   !g_regex_match_simple(DRAFT_PATTERN, title, G_REGEX_CASELESS, 0)
               ? arena_printf(forge->arena, DRAFT_PREFIX "%s", title)
               : title;
}

static void set_if_changed(json_t *fields, const char *key, const char *value, const char *current)
{
    if (value && !g_str_equal(value, current))
        json_object_set_new(fields, key, json_string(value));
}

bool pull_edit(const Forge *forge, PullEdit edit, Pull *pull, GError **error)
{
    g_autoptr(json_t) fields = json_object();
    const char *title = edit.title ? edit.title : pull->title;
    set_if_changed(fields, "title", title_with_draft_prefix(forge, title, edit.is_draft || pull->is_draft),
                   pull->title);
    set_if_changed(fields, "body",
                   edit.body ? append_checksum(edit.body, strlen(edit.body), forge->arena) : NULL,
                   pull->body);
    set_if_changed(fields, "base", edit.base, pull->base);
    return !json_object_size(fields) || call_for_pull(forge, "PATCH", pull->number, fields, pull, error);
}

bool pull_create(const Forge *forge, const PullRequest *request, bool is_draft, Pull *pull, GError **error)
{
    g_autoptr(json_t) fields =
        json_pack("{sssssssssb}", "title", title_with_draft_prefix(forge, request->title, is_draft), "body",
                  append_checksum(request->body, strlen(request->body), forge->arena), "head",
                  request->branch, "base", request->base, "draft", is_draft);
    for (int tries = 1;; tries++) {
        g_autoptr(GError) cause = NULL;
        if (call_for_pull(forge, "POST", 0, fields, pull, &cause))
            return true;
        ErrorCode code = error_code(cause);
        /* Gitea processes a push from a queue, and until then may not know the branch. */
        if (code != ERROR_NOT_FOUND || forge->kind != FORGE_GITEA || tries == MAX_CREATE_TRIES)
            return fail(error, code == ERROR_FORBIDDEN ? code : ERROR_FAILED,
                        "%s was pushed, but no pull request was opened: %s; %s", request->branch,
                        cause->message,
                        code == ERROR_FORBIDDEN ? "the token must be allowed to write to the repository"
                                                : "check that the forge has the base branch (--base)");
        g_usleep(G_USEC_PER_SEC);
    }
}
