#include "lead/ops/backlog/items.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/text.h"
#include "lead/compose/project/project.h"
#include "schemas/budget.h"

/* This git setting holds the identity of the .git folder, a space, and the name of the backlog. */
#define NAME_SETTING "squadbus.backlog"

enum {
    MAX_TITLE_BYTES = 200,
};

/*
 * A renamed repository keeps its identity, and so its backlog. A copy has a new identity and a new backlog.
 */
static const char *find_saved_backlog_name(const char *top, Arena *arena)
{
    Git git = git_in(top, arena);
    const char *saved = GIT(&git, NULL, "config", "--local", "--get", NAME_SETTING);
    const char *space = saved ? strchr(saved, ' ') : NULL;
    if (!space || g_str_equal(space + 1, top) || !g_utf8_validate(space, -1, NULL))
        return NULL;
    const char *identity = arena_copy(arena, saved, (size_t)(space - saved));
    return g_strcmp0(identity, project_identity(&git)) == 0 ? space + 1 : NULL;
}

/* A failure is ignored. It only means that the backlog is not found if the repository is moved later. */
static void save_backlog_name(const Lead *lead, const char *name)
{
    Git git = git_in(lead->directory, lead->arena);
    const char *identity = project_identity(&git);
    const char *value = identity ? arena_printf(lead->arena, "%s %s", identity, name) : NULL;
    if (value && g_strcmp0(value, GIT(&git, NULL, "config", "--local", "--get", NAME_SETTING)) != 0)
        GIT(&git, NULL, "config", "--local", NAME_SETTING, value);
}

const char *backlog_repository(const Lead *lead, GError **error)
{
    const char *top = repository_main_worktree(lead->directory, lead->arena);
    const char *saved = find_saved_backlog_name(top, lead->arena);
    if (!folder_has(top, ".git") && !folder_has(top, "objects"))
        error_set(error, ERROR_NOT_FOUND, "%s is not in a git repository, and a backlog belongs to one",
                  lead->directory);
    else if (!g_utf8_validate(top, -1, NULL))
        error_set(error, ERROR_INVALID, "the path of this repository is not UTF-8 text; rename it");
    else
        return saved ? saved : top;
    return NULL;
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
