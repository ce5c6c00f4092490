/* A blueprint's tasks with their follow-ups, and the checks that --check and --config add. */
#include <string.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/probes.h"
#include "lead/compose/blueprint/compiler.h"
#include "lead/compose/blueprint/graph.h"
#include "lead/compose/blueprint/terms.h"
#include "schemas/codec/fields.h"
#include "schemas/globs.h"
#include "schemas/names.h"

/* `name` points into the blueprint. A task asks for a pool in the same way as for a role. */
static bool tasks_assign(const Compiler *compiler, const char *const *name, bool has_command,
                         const char **assignee, const char **role, GError **error)
{
    const DeclaredMember *declared = members_find(compiler, name, error);
    if (!declared)
        return false;
    if (has_command && !declared_is_shell(declared))
        return refuse_at(compiler, name, NULL, error,
                         "%s cannot run a command; give it `agent: shell`, or give the task a `prompt`",
                         *name);
    if (!has_command && declared_is_shell(declared))
        return refuse_at(compiler, name, NULL, error,
                         "%s is a `shell` member, which takes only tasks with a `command`", *name);
    const MemberHost *member_host = member_host_matching(declared, compiler->member_host);
    if (!member_host)
        return refuse_at(compiler, name, NULL, error,
                         "%s has `each_host`, so it follows up only tasks of such members on its own hosts",
                         *name);
    *(member_host->size > 1 ? role : assignee) =
        member_name_on_host(declared, member_host, declared->member.identity.name, compiler->arena);
    return true;
}

/* A line that renders as empty becomes NULL. */
static bool tasks_render_line(const Compiler *compiler, const char *const *template, const char **line,
                              GError **error)
{
    if (!vars_render(compiler, template, line, error))
        return false;
    g_autofree char *flat = *line ? g_strstrip(text_for_line(*line)) : NULL;
    *line = text_is_empty(flat) ? NULL : arena_take(compiler->arena, text_clip(flat, LIMIT_LINE_BYTES));
    return true;
}

/* A template that renders as empty leaves `*timeout` as it is. */
static bool tasks_render_timeout(const Compiler *compiler, const char *const *template, int64_t *timeout,
                                 GError **error)
{
    const char *text;
    if (!tasks_render_line(compiler, template, &text, error))
        return false;
    if (!text || (duration_parse(text, timeout, error) &&
                  (*timeout > 0 || fail(error, ERROR_INVALID, "it must be at least 1ms"))))
        return true;
    g_prefix_error(error, "timeout: %s%s", g_str_equal(text, *template) ? "" : *template,
                   g_str_equal(text, *template) ? "" : ": ");
    return blame(compiler, template, NULL, error);
}

/* Puts the current host's own values into the task, because the team's vars are the same on every host. */
static void tasks_bind_to_host(const Compiler *compiler, TaskSpec *spec, bool follow_up_runs_elsewhere)
{
    const MemberHost *member_host = compiler->member_host;
    Arena *arena = compiler->arena;
    LIST_EACH (var, member_host->vars)
        *LIST_PUSH(arena, &spec->env) = *var;
    if (!member_host->host)
        return;
    /*
     * The hosts are cleared because a follow-up would inherit them. The task's member runs only on this host
     * anyway.
     */
    spec->hosts = (TextList){0};
    if (!member_host->has_host_suffix)
        return;
    if (!follow_up_runs_elsewhere)
        *LIST_PUSH(arena, &spec->hosts) = member_host->host;
    spec->key = arena_printf(arena, "%s@%s", spec->key, member_host->host);
    spec->subject =
        arena_take(arena, text_clip(arena_printf(arena, "%s on %s", spec->subject, member_host->host),
                                    LIMIT_LINE_BYTES));
}

/* An added check replaces an existing check of the same name. */
static const TaskSpec *add_check(Compiler *compiler, const Pair *check, const TaskSpec *prototype,
                                 TaskCopyList copies)
{
    const char *host = compiler->member_host->host;
    TaskSpec *spec = NULL;
    for (size_t i = 0; i < copies.len; i++)
        if (g_strcmp0(compiler->request->tasks.items[i].spec.check, check->name) == 0 &&
            (!host || g_strcmp0(copies.items[i].host, host) == 0))
            spec = &compiler->request->tasks.items[i].spec;
    const char *key = spec ? spec->key : NULL;
    if (!spec)
        spec = &LIST_PUSH(compiler->arena, &compiler->request->tasks)->spec;
    *spec = *prototype;
    spec->key = spec->subject = spec->check = check->name;
    spec->command = check->value;
    tasks_bind_to_host(compiler, spec, false);
    spec->key = key ? key : spec->key;
    /* Reports show commands, so one with a password in a URL is attached as a probe instead. */
    if (g_regex_match_simple("://[^/\\s]*@", check->value, G_REGEX_RAW, 0))
        probe_attach(spec, NULL, check->value, compiler->arena);
    return spec;
}

/* Call this after the written tasks are compiled. `copies` has one entry for each of those. */
static bool checks_compile(Compiler *compiler, const AddedChecks *terms, TaskCopyList copies, GError **error)
{
    const DeclaredMember *declared = members_find(compiler, &terms->member, error);
    if (!declared)
        return false;
    LIST_EACH (member_host, declared->member_hosts) {
        TaskSpec prototype = {0};
        member_host_enter(compiler, member_host);
        if (!tasks_assign(compiler, &terms->member, true, &prototype.assignee, &prototype.role, error) ||
            !tasks_render_timeout(compiler, &terms->timeout, &prototype.timeout, error))
            return false;
        LIST_EACH (check, member_host->checks)
            if (!member_host_skips(member_host, check->name) &&
                !growth_add_record(compiler, &TASK_SPEC_TYPE, add_check(compiler, check, &prototype, copies),
                                   error))
                return false;
    }
    member_host_enter(compiler, NULL);
    return true;
}

enum {
    DEFAULT_ROUNDS = 2,
};

/* Fills in the variables of a task's `review`. Returns NULL on failure. */
static const ReviewTerms *render_verdict(const Compiler *compiler, const BlueprintVerdict *written,
                                         GError **error)
{
    ReviewTerms *terms = ARENA_NEW(compiler->arena, ReviewTerms);
    *terms = (ReviewTerms){.rounds = written->rounds.set ? written->rounds.value : DEFAULT_ROUNDS,
                           .halts = written->halts};
    if (written->fixer &&
        !tasks_assign(compiler, &written->fixer, false, &terms->fixer, &terms->fixer_role, error))
        return NULL;
    return vars_render(compiler, &written->fix, &terms->fix, error) ? terms : NULL;
}

static bool render_review_order(const Compiler *compiler, const BlueprintReview *written, FollowUp *follow_up,
                                GError **error)
{
    ReviewOrder *order = ARENA_NEW(compiler->arena, ReviewOrder);
    follow_up->review = order;
    return tasks_assign(compiler, &written->member, false, &order->assignee, &order->role, error) &&
           vars_render(compiler, &written->prompt, &order->description, error) &&
           (order->terms = render_verdict(compiler, &written->verdict, error));
}

static bool render_follow_up(const Compiler *compiler, const BlueprintFollowUp *written, TaskSpec *spec,
                             GError **error)
{
    bool has_command_or_prompt = !text_is_empty(written->command) != !text_is_empty(written->prompt);
    if (written->when == TRIGGER_PROBLEM && !has_command_or_prompt)
        return refuse_at(compiler, written, NULL, error,
                         "a follow-up on `problem` needs a `command` or a `prompt`");
    if (written->when == TRIGGER_REQUEST && (written->command || written->prompt || written->subject))
        return refuse_at(compiler, written, NULL, error,
                         "a follow-up on `request` gets its text from the worker, so it takes no `subject`, "
                         "`prompt` or `command`");
    FollowUp *follow_up = ARENA_NEW(compiler->arena, FollowUp);
    spec->follow_up = follow_up;
    *follow_up = (FollowUp){.when = written->when, .command = written->command, .rounds = written->rounds};
    if (!tasks_assign(compiler, &written->member, written->command != NULL, &follow_up->assignee,
                      &follow_up->role, error) ||
        !tasks_render_line(compiler, &written->subject, &follow_up->subject, error) ||
        !vars_render(compiler, &written->prompt, &follow_up->description, error))
        return false;
    if (written->reviewed_by && !render_review_order(compiler, written->reviewed_by, follow_up, error))
        return false;
    if (!follow_up->subject && written->when == TRIGGER_PROBLEM)
        follow_up->subject = arena_take(
            compiler->arena,
            text_clip(arena_printf(compiler->arena, "Follow up: %s", spec->subject), LIMIT_LINE_BYTES));
    return true;
}

/* Compiles a task's follow-ups, its verdict and its retries. */
static bool follow_ups_compile(const Compiler *compiler, const BlueprintTask *task, TaskSpec *spec,
                               GError **error)
{
    spec->escalates = task->prompt && compiler->input.blueprint->on_failure == ON_FAILURE_ESCALATE;
    return (!task->review || (spec->review = render_verdict(compiler, task->review, error))) &&
           (!task->follow_up || render_follow_up(compiler, task->follow_up, spec, error));
}

#define DEFAULT_ITEM_VARIABLE "item"

static const char *item_variable(const BlueprintTask *task)
{
    return task->as ? task->as : DEFAULT_ITEM_VARIABLE;
}

static bool check_some_member_can_run(const Compiler *compiler, const BlueprintTask *task, GError **error)
{
    const char *role = task->terms.role;
    Suggestion nearest = {.typed = role};
    LIST_EACH (declared, compiler->declared_members) {
        const char *member_role = declared->member.settings.role;
        if (declared->is_absent || declared_is_shell(declared) == (task->prompt != NULL))
            continue;
        if (!role || name_equal(role, member_role) ||
            (!declared->member.each_host && declared->member_hosts.items[0].size > 1 &&
             name_equal(role, declared->member.identity.name)))
            return true;
        if (member_role)
            suggestion_consider(&nearest, member_role);
    }
    const char *kind = task->prompt ? "agent" : "`shell` member";
    if (!role)
        return refuse_at(compiler, task, NULL, error, "'%s' needs a member, and there is no %s",
                         task->links.key, kind);
    g_autofree char *hint = suggestion_phrase(&nearest);
    return refuse_at(compiler, &task->terms.role, task, error, "no %s has the role '%s'%s", kind, role, hint);
}

static bool check_field_combination(const Compiler *compiler, const BlueprintTask *task, GError **error)
{
    if (task->gate)
        return (*task->gate && !task->prompt && !task->probe && !task->terms.command && !task->member &&
                !task->terms.role && !task->review && !task->follow_up && !task->check) ||
               refuse_at(compiler, task, NULL, error,
                         "a `gate` is a question for a person, and has no work or member");
    if (!task->prompt && (task->review || task->plan || task->model))
        return refuse_at(compiler, task, NULL, error, "`review`, `plan` and `model` need a `prompt`");
    if (task->one_each && (!task->for_each || !task->member))
        return refuse_at(compiler, task, NULL, error, "`one_each` needs `for_each` and a `member`");
    const char *work = task->prompt ? task->prompt : task->probe ? task->probe : task->terms.command;
    if (text_is_empty(work) ||
        (task->terms.command != NULL) + (task->prompt != NULL) + (task->probe != NULL) > 1)
        return refuse_at(compiler, task, NULL, error,
                         "'%s' needs exactly one of `command`, `prompt` and `probe`", task->links.key);
    if (task->member && task->terms.role)
        return refuse_at(compiler, &task->terms.role, task, error, "give a `member` or a `role`, not both");
    if (task->check && task->prompt)
        return refuse_at(compiler, &task->check, task, error, "a check needs a `command` or a `probe`");
    if (task->member_if_empty && (!task->run_if_empty || task->one_each))
        return refuse_at(compiler, task, NULL, error,
                         "`member_if_empty` needs `run_if_empty`, and no `one_each`");
    if (!task->for_each && (task->as || task->items || task->run_if_empty))
        return refuse_at(compiler, task, NULL, error, "`as`, `items` and `run_if_empty` need `for_each`");
    if (task->as && !var_name_check(task->as, error))
        return blame(compiler, &task->as, task, error);
    return task->member || check_some_member_can_run(compiler, task, error);
}

/* This is only a note, because a command may be meant to fill in another tool's template. */
static void note_placeholder(const Compiler *compiler, const BlueprintTask *task)
{
    const char *const *command = &task->terms.command;
    if (!*command || !strstr(*command, "{{"))
        return;
    g_autoptr(GRegex) placeholder = g_regex_new("\\{\\{ *(\\w+) *\\}\\}", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(placeholder, *command, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (!g_hash_table_contains(compiler->values, name) &&
            !(task->for_each && g_str_equal(name, item_variable(task))))
            continue;
        g_autoptr(GError) note = NULL;
        refuse_at(compiler, command, NULL, &note, "{{%s}} stays as it is in a command, which reads \"$%s\"",
                  name, name);
        *LIST_PUSH(compiler->arena, compiler->notes) = arena_text(compiler->arena, note->message);
        return;
    }
}

/* A path such as `{{item}}/src` is left out if the item is empty. */
static bool render_paths(const Compiler *compiler, const BlueprintTask *task, const Item *item,
                         TextList *paths, GError **error)
{
    *paths = (TextList){0};
    LIST_EACH (template, task->terms.paths) {
        const char *path;
        if (!vars_render(compiler, template, &path, error))
            return false;
        bool lacks_item = item && !*item->value && path != *template;
        if (!*path || (lacks_item && !glob_check(path, NULL)))
            continue;
        if (!glob_check(path, error))
            return blame(compiler, template, task, error);
        *LIST_PUSH(compiler->arena, paths) = path;
    }
    return true;
}

static bool render_task(const Compiler *compiler, const BlueprintTask *task, const Item *item, TaskSpec *spec,
                        GError **error)
{
    *spec = task_spec_of(&task->links, &task->terms, compiler->arena);
    const char *const *member =
        task->member_if_empty && item && !*item->value ? &task->member_if_empty : &task->member;
    if ((*member && !tasks_assign(compiler, member, !task->prompt, &spec->assignee, &spec->role, error)) ||
        !render_paths(compiler, task, item, &spec->paths, error) ||
        !tasks_render_line(compiler, &task->subject, &spec->subject, error) ||
        !tasks_render_line(compiler, &task->check, &spec->check, error) ||
        !vars_render(compiler, task->gate ? &task->gate : &task->prompt, &spec->description, error) ||
        !tasks_render_line(compiler, &task->model, &spec->model, error) ||
        !tasks_render_timeout(compiler, &task->timeout, &spec->timeout, error))
        return false;
    const char *label =
        item && *item->shown ? arena_printf(compiler->arena, "%s %s", spec->key, item->shown) : spec->key;
    if (task->check && !spec->check)
        spec->check = label;
    if (!spec->subject)
        spec->subject =
            spec->check ? spec->check : arena_take(compiler->arena, text_clip(label, LIMIT_LINE_BYTES));
    spec->plan = task->plan;
    spec->optional = task->optional;
    spec->saves = task->saves;
    spec->reports = task->reports;
    spec->picks_one = task->picks_one;
    spec->discards = task->discards || task->picks_one;
    spec->retest = task->retest;
    spec->duty = task->gate ? DUTY_GATE : DUTY_UNSET;
    return follow_ups_compile(compiler, task, spec, error);
}

static void pin_to_member(const Compiler *compiler, const BlueprintTask *task, size_t number, TaskSpec *spec)
{
    const DeclaredMember *declared = members_find(compiler, &task->member, NULL);
    const MemberHost *member_host = member_host_matching(declared, compiler->member_host);
    spec->assignee =
        members_name_in_pool(declared, member_host, (number - 1) % member_host->size + 1, compiler->arena);
    spec->role = NULL;
}

/* `item` is NULL for a task without `for_each`. */
static bool add_task(Compiler *compiler, const BlueprintTask *task, const Item *item, const char *probe,
                     GError **error)
{
    if (compiler->request->tasks.len == LIMIT_TEAM_TASKS) {
        error_set(error, ERROR_LIMIT, "the tasks are over the limit of %d", (int)LIMIT_TEAM_TASKS);
        return blame(compiler, task, NULL, error);
    }
    if (item)
        g_hash_table_insert(compiler->values, (void *)item_variable(task), (void *)item->shown);
    TaskSpec *spec = &LIST_PUSH(compiler->arena, &compiler->request->tasks)->spec;
    if (!render_task(compiler, task, item, spec, error))
        return false;
    if (item && *item->value)
        spec->key = arena_printf(compiler->arena, "%s[%zu]", task->links.key, item->number);
    if (task->one_each && item && item->number)
        pin_to_member(compiler, task, item->number, spec);
    if (task->last && (!item || item->number))
        *LIST_PUSH(compiler->arena, &compiler->last_tasks) = (int64_t)compiler->request->tasks.len - 1;
    tasks_bind_to_host(compiler, spec,
                       task->follow_up &&
                           !members_find(compiler, &task->follow_up->member, NULL)->member.each_host);
    if (item)
        pairs_set(&spec->env, item_variable(task), item->value, compiler->arena);
    if (probe)
        probe_attach(spec, task->probe, probe, compiler->arena);
    return (record_check(&TASK_SPEC_TYPE, spec, error) &&
            growth_add_record(compiler, &TASK_SPEC_TYPE, spec, error)) ||
           blame(compiler, task, NULL, error);
}

static bool add_fan_out(Compiler *compiler, const BlueprintTask *task, const char *probe, GError **error)
{
    ItemList items;
    if (!vars_items(compiler, task, &items, error))
        return false;
    const char *variable = item_variable(task),
               *shadowed_value = g_hash_table_lookup(compiler->values, variable);
    /* The task is compiled once on trial, so that a mistake shows even while its list of items is empty. */
    if (!add_task(compiler, task, &(Item){"", "", 0}, probe, error))
        return false;
    NewTaskList *tasks = &compiler->request->tasks;
    tasks->items[--tasks->len] = (NewTask){0};
    LIST_EACH (item, items)
        if (!add_task(compiler, task, item, probe, error))
            return false;
    if (shadowed_value)
        g_hash_table_insert(compiler->values, (void *)variable, (void *)shadowed_value);
    else
        g_hash_table_remove(compiler->values, variable);
    return true;
}

static bool add_copies(Compiler *compiler, const BlueprintTask *task, const char *probe, GError **error)
{
    return task->for_each ? add_fan_out(compiler, task, probe, error)
                          : add_task(compiler, task, NULL, probe, error);
}

/* Every member of a pool with `each_agent` does all the pool's tasks. */
static bool add_for_each_agent(Compiler *compiler, const BlueprintTask *task, const char *probe,
                               GError **error)
{
    NewTaskList *tasks = &compiler->request->tasks;
    for (size_t number = 1; number <= compiler->member_host->size; number++) {
        size_t first = tasks->len;
        if (!add_copies(compiler, task, probe, error))
            return false;
        for (size_t i = first; i < tasks->len; i++) {
            TaskSpec *spec = &tasks->items[i].spec;
            pin_to_member(compiler, task, number, spec);
            spec->key = arena_printf(compiler->arena, "%s@%s", spec->key, spec->assignee);
        }
    }
    return true;
}

static bool add_on_host(Compiler *compiler, const BlueprintTask *task, const MemberHost *member_host,
                        const char *probe, TaskCopyList *copies, GError **error)
{
    member_host_enter(compiler, member_host);
    bool each_agent = task->member && members_find(compiler, &task->member, NULL)->member.each_agent;
    bool added = (each_agent ? add_for_each_agent : add_copies)(compiler, task, probe, error);
    member_host_enter(compiler, NULL);
    while (copies->len < compiler->request->tasks.len)
        *LIST_PUSH(compiler->arena, copies) = (TaskCopy){task, member_host->host};
    return added;
}

static bool add_blueprint_task(Compiler *compiler, const BlueprintTask *task, TaskCopyList *copies,
                               GError **error)
{
    if (!check_field_combination(compiler, task, error))
        return false;
    const char *probe = task->probe ? probe_load(task->probe, compiler->arena, error) : NULL;
    if (task->probe && !probe)
        return blame(compiler, &task->probe, task, error);
    note_placeholder(compiler, task);
    if (!task->member) {
        bool is_local = true;
        LIST_EACH (declared, compiler->declared_members)
            LIST_EACH (member_host, declared->member_hosts)
                is_local &= member_host->is_local;
        return add_on_host(compiler, task, &(MemberHost){.is_local = is_local}, probe, copies, error);
    }
    const DeclaredMember *declared = members_find(compiler, &task->member, error);
    TextList hosts = {0};
    if (declared && declared->is_absent)
        return true;
    if (!declared ||
        (declared->member.each_host && task->terms.hosts.len &&
         !hosts_resolve(&compiler->input.hosts, task->terms.hosts, &hosts, compiler->arena, error)))
        return false;
    LIST_EACH (member_host, declared->member_hosts)
        if (!member_host_skips(member_host, task->links.key) &&
            (!hosts.len || text_list_has(hosts, member_host->host)) &&
            !add_on_host(compiler, task, member_host, probe, copies, error))
            return false;
    return true;
}

static bool link_last_tasks(const Compiler *compiler, GError **error)
{
    NewTaskList tasks = compiler->request->tasks;
    if (!graph_check_size(compiler->last_tasks.len * (tasks.len - compiler->last_tasks.len), error))
        return false;
    g_autofree bool *is_last = g_new0(bool, tasks.len + 1);
    LIST_EACH (index, compiler->last_tasks)
        is_last[*index] = true;
    LIST_EACH (index, compiler->last_tasks) {
        /* The copies of a task share one list of blockers, so the list is copied before it is extended. */
        EdgeList shared = tasks.items[*index].blockers, *all = &tasks.items[*index].blockers;
        *all = (EdgeList){0};
        LIST_EACH (edge, shared)
            *LIST_PUSH(compiler->arena, all) = *edge;
        for (size_t i = 0; i < tasks.len; i++)
            if (!is_last[i])
                *LIST_PUSH(compiler->arena, all) = (Edge){EDGE_AFTER_END, .index = (int64_t)i};
    }
    return true;
}

bool tasks_compile(Compiler *compiler, GError **error)
{
    const Blueprint *blueprint = compiler->input.blueprint;
    GraphNodeList nodes = {0};
    TaskCopyList copies = {0};
    LIST_EACH (task, blueprint->tasks) {
        size_t first = compiler->request->tasks.len;
        if (text_is_empty(task->links.key))
            return refuse_at(compiler, task, NULL, error, "a task's name is empty");
        if (!add_blueprint_task(compiler, task, &copies, error))
            return false;
        *LIST_PUSH(compiler->arena, &nodes) =
            (GraphNode){&task->links, first, compiler->request->tasks.len - first};
    }
    GraphFault fault;
    if (!graph_link(nodes, compiler->request->tasks, &fault, compiler->arena, error))
        return blame(compiler, fault.value, &blueprint->tasks.items[fault.node], error);
    copies_drop_cross_host_blockers(copies, compiler->request->tasks, compiler->arena);
    if (!contest_mark_entries(compiler, copies, error))
        return false;
    if (blueprint->added_checks && !checks_compile(compiler, blueprint->added_checks, copies, error))
        return false;
    return link_last_tasks(compiler, error);
}
