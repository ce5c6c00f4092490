#include "client/kept_conversation.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/arena_paths.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/paths.h"

/* A joined host does not hear of a purge, so conversations also expire. */
#define RETENTION_TIME (30 * DAY)

/* The name includes the team's creation time, because a restored or new broker reuses ids. */
static const char *team_folder(const char *home, int64_t team, int64_t created_at, Arena *arena)
{
    return arena_printf(arena, "%s/" HOME_CONVERSATIONS "/%" PRId64 "-%" PRIx64, home, team,
                        (uint64_t)created_at);
}

static const char *member_folder(const Placement *member, Arena *arena)
{
    const char *home = arena_take(arena, home_path());
    return arena_printf(arena, "%s/%" PRId64, team_folder(home, member->team, member->created_at, arena),
                        member->member);
}

static void remove_expired(const char *conversations_folder, Arena *arena)
{
    TextList teams = folder_paths(arena, conversations_folder);
    struct stat status;
    LIST_EACH (team, teams)
        if (lstat(*team, &status) == 0 && clock_wall() - status.st_mtime * SECOND > RETENTION_TIME)
            tree_remove(*team, NULL);
}

void kept_conversation_put(const Placement *member, const char *worker_folder)
{
    g_autoptr(Arena) arena = arena_new();
    const char *kept_folder = member_folder(member, arena);
    if (!folder_has(worker_folder, WORKER_CONVERSATION) || !tree_remove(kept_folder, NULL) ||
        !folder_make(kept_folder, NULL))
        return;
    /* WORKER_CONVERSATION moves last, so that it never names a conversation whose state is missing. */
    const char *const ENTRIES[] = {WORKER_STATE, WORKER_CONVERSATION};
    for (size_t i = 0; i < G_N_ELEMENTS(ENTRIES); i++)
        if (rename(path_join(arena, worker_folder, ENTRIES[i]), path_join(arena, kept_folder, ENTRIES[i])) !=
            0)
            break;
    remove_expired(path_parent(arena, path_parent(arena, kept_folder)), arena);
}

void kept_conversation_take(const Placement *member, const char *worker_folder)
{
    g_autoptr(Arena) arena = arena_new();
    const char *kept_folder = member_folder(member, arena);
    /* If the move fails, the agent starts afresh. */
    if (folder_has(kept_folder, WORKER_CONVERSATION) && folder_make(path_parent(arena, worker_folder), NULL))
        (void)rename(kept_folder, worker_folder);
}

bool kept_conversations_remove(const char *home, int64_t team, int64_t created_at, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return tree_remove(team_folder(home, team, created_at, arena), error);
}
