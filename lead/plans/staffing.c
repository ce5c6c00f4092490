#include "lead/plans/staffing.h"

#include <string.h>

#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"
#include "lead/blueprint/graph.h"
#include "lead/plans/origin.h"
#include "schemas/globs.h"
#include "schemas/names.h"

#define DEFAULT_TIER "sonnet"

enum {
    SUBJECT_BYTES = 300,
};

static const char *escaped(const Staffing *staffing, const char *text)
{
    return arena_take(staffing->arena, template_escape(text));
}

const BlueprintMember *staffing_member_as(const Blueprint *blueprint, const char *role)
{
    LIST_EACH (member, blueprint->members)
        if (member->settings.role && name_equal(member->settings.role, role))
            return member;
    return NULL;
}

void staffing_open(Staffing *staffing, Venture *venture, const Markdown *markdown, Arena *arena)
{
    *staffing = (Staffing){
        .venture = venture,
        .blueprint = &venture->file.blueprint,
        .pinned = venture->preferences.all.member.model,
        .markdown = markdown,
        .arena = arena,
    };
    staffing->origin.path = staffing_show_path(staffing, markdown->file);
}

bool staffing_begin(Staffing *staffing, Venture *venture, const Markdown *markdown, Arena *arena,
                    GError **error)
{
    staffing_open(staffing, venture, markdown, arena);
    Blueprint *blueprint = staffing->blueprint;
    staffing->engineer = *staffing_member_as(blueprint, "engineer");
    staffing->engineer.count = staffing->engineer.max_count = 0;
    *blueprint = (Blueprint){
        .name = blueprint->name,
        .description = blueprint->description,
        .type = GOAL_IMPLEMENTATION,
        .vars = blueprint->vars,
        .patterns = blueprint->patterns,
        /* That of a built-in blueprint describes its own tasks. */
        .scratchpad = venture->file.entry.source == ORIGIN_BUILTIN ? (PairList){0} : blueprint->scratchpad,
        .hooks = blueprint->hooks,
        .gates = blueprint->gates,
        .setup = blueprint->setup,
        .on_failure = blueprint->on_failure,
    };
    venture->commission.source = NULL;
    return keywords_load(&staffing->keywords, arena, error);
}

void staffing_brief(const Staffing *staffing, BlueprintMember *member, const char *briefing)
{
    const char *own = member->settings.prompt;
    member->settings.prompt = own ? arena_printf(staffing->arena, "%s\n\n%s", own, briefing) : briefing;
}

static bool check_graph(const Staffing *staffing, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    GraphNodeList nodes = {0};
    NewTaskList tasks = {0};
    LIST_EACH (task, staffing->blueprint->tasks) {
        *LIST_PUSH(arena, &nodes) = (GraphNode){&task->links, tasks.len, 1};
        LIST_PUSH(arena, &tasks);
    }
    GraphFault fault;
    if (graph_link(nodes, tasks, &fault, arena, error))
        return true;
    g_prefix_error(error, "%s:%d: ", staffing->markdown->file, (int)staffing->lines.items[fault.node]);
    return false;
}

bool staffing_end(Staffing *staffing, const char *goal, GError **error)
{
    Commission *commission = &staffing->venture->commission;
    commission->goal = text_is_empty(commission->goal) ? goal : commission->goal;
    origin_store(&staffing->origin, staffing->blueprint, staffing->arena);
    return check_graph(staffing, error);
}

void staffing_explain(Staffing *staffing, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    *LIST_PUSH(staffing->arena, &staffing->venture->reasons) = arena_printf(staffing->arena, "%s.", reason);
}

const char *staffing_show_path(const Staffing *staffing, const char *path)
{
    const Venture *venture = staffing->venture;
    const char *root = repository_root(venture->trust.repository);
    path = arena_take(staffing->arena, g_canonicalize_filename(path, venture->commission.directory));
    return g_str_has_prefix(path, root) && path[strlen(root)] == '/' ? path + strlen(root) + 1 : path;
}

const char *staffing_wording(const Staffing *staffing, const char *name, const char *const *values, int line,
                             GError **error)
{
    const char *text = builtin_wording("plans", name, values, staffing->arena, error);
    if (text && strlen(text) > LIMIT_TEXT_BYTES) {
        error_set(error, ERROR_LIMIT, "%s:%d: this makes a prompt over the limit of %d MiB; split it",
                  staffing->markdown->file, line, (int)(LIMIT_TEXT_BYTES >> 20));
        return NULL;
    }
    return text ? g_strchomp(arena_take(staffing->arena, template_escape(text))) : NULL;
}

BlueprintTask *staffing_add_task(Staffing *staffing, const char *key, const char *subject, int line)
{
    g_autofree char *clipped = text_clip(subject, SUBJECT_BYTES);
    BlueprintTask *task = LIST_PUSH(staffing->arena, &staffing->blueprint->tasks);
    task->links.key = key;
    task->subject = escaped(staffing, clipped);
    *LIST_PUSH(staffing->arena, &staffing->lines) = line;
    return task;
}

/* As with --member sp1.model=opus. */
static bool has_chosen_model(const Staffing *staffing, const char *member)
{
    g_autofree char *field = g_strconcat(member, ".model", NULL);
    LIST_EACH (change, staffing->venture->preferences.all.run.member)
        if (name_equal(change->name, field))
            return true;
    return !text_is_empty(staffing->pinned);
}

void staffing_route(Staffing *staffing, BlueprintTask *task, const char *title, const char *own_model)
{
    const char *key = task->links.key;
    if (!text_is_empty(own_model)) {
        task->model = escaped(staffing, own_model);
        staffing_explain(staffing, "%s uses %s: the plan says so", key, own_model);
        return;
    }
    if (has_chosen_model(staffing, task->member)) {
        staffing_explain(staffing, "%s uses the model that you set for %s", key, task->member);
        return;
    }
    g_autoptr(Arena) scratch = arena_new();
    KeywordMatches matches = keywords_match(staffing->keywords.tiers, title, scratch);
    const KeywordMatch *highest = matches.len ? &matches.items[matches.len - 1] : NULL;
    task->model = highest ? highest->group->name : DEFAULT_TIER;
    staffing_explain(staffing, "%s uses %s: its title has %s", key, task->model,
                     highest ? keywords_quote(highest, scratch) : "no keyword of a tier");
}

void staffing_lock(Staffing *staffing, const char *path, int line, TextList *paths)
{
    if (strlen(path) <= LIMIT_LINE_BYTES && *path != '~' && glob_check(path, NULL))
        *LIST_PUSH(staffing->arena, paths) = escaped(staffing, path);
    else
        staffing_explain(staffing, "%s:%d: '%s' is not locked: it is no path within the repository",
                         staffing->markdown->file, line,
                         arena_take(staffing->arena, text_clip(path, SUBJECT_BYTES)));
}
