/* Finds out who may push to a repository. Only those users' issues and comments may direct a team. */
#include <inttypes.h>

#include "git/git.h"
#include "lead/forge/api.h"

static bool allows_writing(const char *permission)
{
    return g_strv_contains(GIT_WORDS("write", "admin", "owner"), permission);
}

/* Sets `reply` to NULL if the forge has no such thing, or will not tell. */
static bool get_if_allowed(const Forge *forge, const char *path, json_t **reply, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *reply = forge_call(forge, "GET", path, NULL, &cause);
    return *reply || error_code(cause) == ERROR_NOT_FOUND ||
           (error_code(cause) == ERROR_FORBIDDEN && forge->kind == FORGE_GITEA) || fail_with(error, &cause);
}

/*
 * If the repository has a read-only team, an assignee must belong to a team that can write. Otherwise every
 * assignee can write.
 */
static bool check_organisation_teams(const Forge *forge, const char *user, bool *can_write, GError **error)
{
    bool has_reading_team = false;
    g_autoptr(json_t) teams = forge_list(forge, "teams", NULL, error);
    JSON_EACH (team, teams) {
        const char *code_permission =
            json_string_value(json_object_get(json_at(team, "units_map"), "repo.code"));
        bool writes = allows_writing(code_permission ? code_permission : "");
        const char *path = arena_printf(forge->arena, "/teams/%" PRId64 "/members/%s",
                                        forge_number(team, "id"), forge_escape(forge, user));
        g_autoptr(json_t) member = NULL;
        if (writes && !get_if_allowed(forge, path, &member, error))
            return false;
        *can_write |= member != NULL;
        has_reading_team |= !writes;
    }
    *can_write |= teams && !has_reading_team;
    return teams != NULL;
}

/*
 * Gitea tells only administrators of a user's permission, and leaves out what the user's teams may do. Anyone
 * may list the assignees, who are the writers and, in an organisation, the members of most teams.
 */
static bool check_assignees(const Forge *forge, const char *user, bool *can_write, GError **error)
{
    bool is_assignee = false;
    g_autoptr(json_t) assignees = forge_list(forge, "assignees", NULL, error);
    JSON_EACH (assignee, assignees)
        is_assignee |= !g_ascii_strcasecmp(forge_text(forge, assignee, "login"), user);
    if (!is_assignee)
        return assignees != NULL;
    /* If the owner is an assignee, it is a person and not an organisation, so there are no teams to check. */
    const char *owner = arena_copy(forge->arena, forge->project, strcspn(forge->project, "/"));
    JSON_EACH (assignee, assignees)
        *can_write |= !g_ascii_strcasecmp(forge_text(forge, assignee, "login"), owner);
    return *can_write || check_organisation_teams(forge, user, can_write, error);
}

bool forge_user_can_write(const Forge *forge, const char *user, bool *can_write, GError **error)
{
    const char *path = arena_printf(forge->arena, "collaborators/%s/permission", forge_escape(forge, user));
    g_autoptr(json_t) reply = NULL;
    *can_write = false;
    if (!*user)
        return true;
    if (!get_if_allowed(forge, path, &reply, error))
        return false;
    *can_write = allows_writing(forge_text(forge, reply, "permission"));
    return *can_write || forge->kind != FORGE_GITEA || check_assignees(forge, user, can_write, error);
}
