/* The keys that make a contest: a member's `each_agent`, and a task's `picks_one`. */
#include "client/agents.h"
#include "lead/compose/blueprint/compiler.h"
#include "schemas/tiers.h"

enum {
    MAX_AGENTS = 20,
};

static bool adapt_settings_to_agent(const Compiler *compiler, const Fallback *choice,
                                    MemberSettings *settings, GError **error)
{
    /* Arguments and a model's name are meant for one agent, while a tier suits any. */
    if (!agent_is(choice->agent, settings->agent)) {
        settings->argv = agent_program(choice->agent) ? (TextList){0} : settings->argv;
        settings->model = tier_named(settings->model) ? settings->model : NULL;
    }
    settings->agent = choice->agent;
    settings->model = choice->model ? choice->model : settings->model;
    /* A fallback would put one agent's work under the name of another. */
    settings->fallback = (TextList){0};
    if (agent_is_shell(choice->agent))
        return fail(error, ERROR_INVALID, "`shell` takes no prompt; name an agent");
    RoleResolver *resolver = compiler->input.resolver;
    return agent_check(choice->agent, error) && member_settings_check(settings, error) &&
           (!resolver || role_resolver_finish(resolver, settings, error));
}

bool contest_choose_agents(const Compiler *compiler, DeclaredMember *declared, GError **error)
{
    BlueprintMember *member = &declared->member;
    if (!member->each_agent)
        return true;
    if (member->each_host || member->max_count || declared_is_shell(declared))
        return fail(error, ERROR_INVALID, "`each_agent` needs an agent without `each_host` and `max_count`");
    FallbackList choices = fallbacks_read(compiler->input.preferences->all.run.agents, compiler->arena);
    if (choices.len == 1 || choices.len > MAX_AGENTS)
        return fail(error, ERROR_INVALID,
                    "--agents takes 2 to %d agents, as in claude,codex or claude,claude", MAX_AGENTS);
    LIST_EACH (choice, choices) {
        MemberSettings settings = member->settings;
        if (!adapt_settings_to_agent(compiler, choice, &settings, error)) {
            g_prefix_error(error, "--agents: ");
            return false;
        }
        /* The agents are shuffled, so that a member's number says nothing of its agent. */
        MemberSettings *last = LIST_PUSH(compiler->arena, &declared->agents);
        MemberSettings *random_slot =
            &declared->agents.items[g_random_int_range(0, (int)declared->agents.len)];
        *last = *random_slot;
        *random_slot = settings;
    }
    member->count = choices.len ? (int64_t)choices.len : member->count;
    return true;
}

static bool mark_entries_of(const Compiler *compiler, const BlueprintTask *written, const NewTask *judge,
                            GError **error)
{
    const DeclaredMember *declared = written->member ? members_find(compiler, &written->member, NULL) : NULL;
    if (!declared || !declared->member.isolated || !written->prompt || !written->links.after_end.len ||
        written->for_each || declared->member.each_agent || declared->member.each_host)
        return refuse_at(compiler, written, NULL, error,
                         "`picks_one` is for a single task with a `prompt`, an `isolated` member, and its "
                         "entries in `after_end`");
    if (compiler->input.sees_repository && (!compiler->merges || !declared->member.settings.worktree))
        return refuse_at(compiler, written, NULL, error,
                         "`picks_one` compares commits, so give the members `workspace: repo`");
    LIST_EACH (edge, judge->blockers) {
        TaskSpec *entry = &compiler->request->tasks.items[edge->index].spec;
        if (edge->kind != EDGE_AFTER_END)
            continue;
        if (entry->competes || entry->follow_up || entry->review || entry->picks_one)
            return refuse_at(
                compiler, written, NULL, error,
                "'%s' cannot be an entry: an entry has one judge, and no `follow_up`, `review` or "
                "`picks_one`",
                entry->key);
        entry->competes = true;
        /* The other entries make up for one that fails, so the lead is not asked about it. */
        entry->escalates = false;
    }
    return true;
}

bool contest_mark_entries(const Compiler *compiler, TaskCopyList copies, GError **error)
{
    const NewTask *tasks = compiler->request->tasks.items;
    for (size_t i = 0; i < copies.len; i++)
        if (tasks[i].spec.picks_one && !mark_entries_of(compiler, copies.items[i].written, &tasks[i], error))
            return false;
    for (size_t i = 0; i < copies.len; i++)
        LIST_EACH (edge, tasks[i].blockers)
            if (tasks[edge->index].spec.competes &&
                (!tasks[i].spec.picks_one || edge->kind != EDGE_AFTER_END))
                return refuse_at(compiler, copies.items[i].written, NULL, error,
                                 "'%s' is an entry in a contest; wait for the task that picks the winner",
                                 tasks[edge->index].spec.key);
    return true;
}
