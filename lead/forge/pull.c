#include "lead/forge/pull.h"

#include <inttypes.h>

#include "git/git.h"
#include "lead/forge/api.h"

enum {
    MAX_CREATE_TRIES = 10,
};

static Pull read_pull(const Forge *forge, const json_t *json)
{
    /* Gitea's `merge_base` is preferred, because its `base.sha` moves with the branch. GitHub's stays fixed.
     */
    const char *merge_base = forge_text(forge, json, "merge_base");
    return (Pull){
        .number = forge_number(json, "number"),
        .url = forge_text(forge, json, "html_url"),
        .title = forge_text(forge, json, "title"),
        .body = forge_text(forge, json, "body"),
        .branch = forge_text(forge, json, "head.ref"),
        .commit = forge_text(forge, json, "head.sha"),
        .base = forge_text(forge, json, "base.ref"),
        .base_commit = *merge_base ? merge_base : forge_text(forge, json, "base.sha"),
        .is_open = g_str_equal(forge_text(forge, json, "state"), "open"),
        .is_merged = json_is_true(forge_field(json, "merged")),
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

bool pull_push(const Forge *forge, const char *branch, GError **error)
{
    const char *refspec = arena_printf(forge->arena, "refs/heads/%s:refs/heads/%s", branch, branch);
    if (forge_git(forge, GIT_WORDS("git", "push", "--quiet", "--", forge->remote, refspec), error))
        return true;
    g_prefix_error(error, "cannot push %s to %s: ", branch, forge->remote);
    return false;
}

bool pull_create(const Forge *forge, const PullRequest *request, Pull *pull, GError **error)
{
    g_autoptr(json_t) fields = json_pack("{ssssssss}", "title", request->title, "body", request->body, "head",
                                         request->branch, "base", request->base);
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
