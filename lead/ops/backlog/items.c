#include "lead/ops/backlog/items.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/text.h"
#include "lead/compose/project/project.h"
#include "schemas/budget.h"

/* This git setting holds the name of the backlog, which is the repository's path at its first item. */
#define NAME_SETTING "squadbus.backlog"

enum {
    MAX_TITLE_BYTES = 200,
};

static const char *read_name_setting(const char *top, Arena *arena)
{
    Git git = git_in(top, arena);
    const char *name = folder_has(top, ".git") || folder_has(top, "objects")
                           ? GIT(&git, NULL, "config", "--local", "--get", NAME_SETTING)
                           : NULL;
    return name && *name && g_utf8_validate(name, -1, NULL) ? name : NULL;
}

/*
 * A copy of a repository has the same setting. So the backlog stays with the folder that used it last, for as
 * long as that folder has the setting. A file in the home names that folder, once the repository has moved.
 */
static bool claim_backlog(const Lead *lead, const char *name, const char *top)
{
    const char *folder = arena_printf(lead->arena, "%s/backlogs", lead->home);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    const char *path = arena_printf(lead->arena, "%s/%s.folder", folder, digest);
    g_autofree char *moved_to = NULL;
    const char *last = g_file_get_contents(path, &moved_to, NULL, NULL) ? moved_to : name;
    if (g_strcmp0(last, top) == 0)
        return true;
    if (g_strcmp0(read_name_setting(last, lead->arena), name) == 0)
        return false;
    /* After a failure, the next command finds out again that the repository has moved. */
    if (folder_make(folder, NULL))
        file_save(path, top, NULL);
    return true;
}

/* A failure is ignored. It only means that the backlog is not found if the repository is moved later. */
static void save_backlog_name(const Lead *lead, const char *name)
{
    Git git = git_in(lead->directory, lead->arena);
    if (g_strcmp0(name, GIT(&git, NULL, "config", "--local", "--get", NAME_SETTING)) != 0)
        GIT(&git, NULL, "config", "--local", NAME_SETTING, name);
}

const char *backlog_repository(const Lead *lead, GError **error)
{
    const char *top = repository_main_worktree(lead->directory, lead->arena);
    if (!folder_has(top, ".git") && !folder_has(top, "objects")) {
        error_set(error, ERROR_NOT_FOUND, "%s is not in a git repository, and a backlog belongs to one",
                  lead->directory);
        return NULL;
    }
    if (!g_utf8_validate(top, -1, NULL)) {
        error_set(error, ERROR_INVALID, "the path of this repository is not UTF-8 text; rename it");
        return NULL;
    }
    const char *name = read_name_setting(top, lead->arena);
    /* A repository that was here before may have taken the backlog of this name with it. */
    for (int number = 1; !name || !claim_backlog(lead, name, top); number++)
        name = number == 1 ? top : arena_printf(lead->arena, "%s#%d", top, number);
    return name;
}

bool backlog_add_items(Lead *lead, ItemAdd request, ItemsAdded *added, GError **error)
{
    request.repository = backlog_repository(lead, error);
    if (!request.repository || !ask_item_add(lead, &request, added, error))
        return false;
    save_backlog_name(lead, request.repository);
    return true;
}

bool lead_backlog_add(Lead *lead, const char *text, BacklogItem *item, GError **error)
{
    const char *repository = backlog_repository(lead, error);
    if (!repository)
        return false;
    text = g_strstrip(arena_text(lead->arena, text + text_bom_size(text, SIZE_MAX)));
    if (!*text)
        return fail(error, ERROR_INVALID, "the item's text is empty");
    g_autofree char *line = g_strchomp(g_strndup(text, strcspn(text, "\r\n")));
    NewItem new_item = {.spec.title = arena_take(lead->arena, text_clip(line, MAX_TITLE_BYTES))};
    if (!g_str_equal(new_item.spec.title, text))
        new_item.spec.text = text;
    ItemsAdded added;
    return backlog_add_items(lead, (ItemAdd){.items = {&new_item, 1, 1}}, &added, error) &&
           ask_item_get(lead, &(ItemGet){repository, added.first}, item, error);
}

bool lead_backlog_list(Lead *lead, Backlog *backlog, BacklogItemList *items, GError **error)
{
    const char *repository = backlog_repository(lead, error);
    return repository && ask_backlog_get(lead, &(BacklogGet){.repository = repository}, backlog, error) &&
           lead_collect(lead, OP_LIST_ITEMS, &(ListItems){repository, .brief = true}, items, error);
}

static bool set_item_state(Lead *lead, int64_t id, ItemState state, BacklogItem *item, GError **error)
{
    ItemUpdate update = {.repository = backlog_repository(lead, error), .id = id, .state = state};
    return update.repository && ask_item_update(lead, &update, item, error);
}

bool lead_backlog_retry(Lead *lead, int64_t id, BacklogItem *item, GError **error)
{
    return set_item_state(lead, id, BACKLOG_QUEUED, item, error);
}

bool lead_backlog_cancel(Lead *lead, int64_t id, BacklogItem *item, GError **error)
{
    return set_item_state(lead, id, BACKLOG_CANCELLED, item, error);
}

TextList backlog_notices(const Backlog *backlog, Arena *arena)
{
    TextList notices = {0};
    if (backlog->queue.notice)
        *LIST_PUSH(arena, &notices) = backlog->queue.notice;
    if (backlog->queue.follow_notice)
        *LIST_PUSH(arena, &notices) = backlog->queue.follow_notice;
    if (backlog->open && backlog->allowance && budget_is_used_up(backlog->allowance))
        *LIST_PUSH(arena, &notices) = arena_printf(
            arena, "The budget of %s is used up, so no more items start.", backlog->allowance->granted);
    return notices;
}

const char *item_next_command(const BacklogItem *item, Arena *arena)
{
    if (item->blocked)
        return arena_printf(arena, "lead attach --team %s", item->team);
    if (item->state == BACKLOG_FAILED && item->team)
        return arena_printf(arena, "lead result --team %s", item->team);
    return item_needs_user(item) ? arena_printf(arena, "lead backlog retry %" PRId64, item->id) : NULL;
}
