#include "tests/sim/chance.h"

#include "schemas/grants.h"
#include "tests/sim/model_grants.h"

#include "base/keypair.h"

int64_t between(World *world, int64_t low, int64_t high)
{
    return high <= low ? low : g_rand_int_range(world->random, (gint32)low, (gint32)high + 1);
}

bool percent(World *world, int chance)
{
    return between(world, 1, 100) <= chance;
}

static int weight_of(const World *world, const Move *moves, size_t index)
{
    static const int FACTORS[] = {0, 1, 1, 2, 2, 2, 3, 8};
    uint32_t mixed = (world->seed + 1) * 2654435761U * (uint32_t)(2 * index + 1);
    return moves[index].weight * FACTORS[mixed >> 29];
}

void make_a_move(Actor *actor, const TeamRecords *team, const Move *moves, size_t count)
{
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_of(actor->world, moves, i);
    int64_t roll = between(actor->world, 1, total);
    for (size_t i = 0; i < count && roll > 0; i++)
        if ((roll -= weight_of(actor->world, moves, i)) <= 0)
            moves[i].make(actor, team);
}

/* Digits are valid Z85. */
const char *new_key(World *world)
{
    return arena_printf(world->arena, "%0*" PRId64, (int)KEY_CHARS, ++world->serial);
}

const char *new_text(World *world)
{
    return arena_printf(world->arena, "text %" PRId64, ++world->serial);
}

const char *any_name(World *world)
{
    return ONE_OF(world, const char *, "ann", "bob", "cat", "dan", "eve", "fay", "BOB");
}

const char *any_member(World *world, const TeamRecords *team)
{
    if (!team || !team->members.len || percent(world, 3))
        return any_name(world);
    return member_in(team, between(world, 1, (int64_t)team->members.len))->spec.name;
}

int64_t any_task(World *world, const TeamRecords *team)
{
    int64_t last = (int64_t)team->tasks.len, id = between(world, 1, last + percent(world, 10));
    for (int tries = 0; tries < 3 && id <= last && task_in(team, id)->status == TASK_COMPLETED; tries++)
        id = between(world, 1, last);
    return id;
}

const char *any_role(World *world)
{
    return ONE_OF(world, const char *, NULL, NULL, NULL, NULL, "coder", "Coder", "tester");
}

const char *any_file(World *world)
{
    return ONE_OF(world, const char *, "plan.md", "plan.md", "notes", "notes/a.md", "relay/ann.md",
                  "relay/bob.md", "../out");
}

const char *any_host_name(World *world)
{
    return ONE_OF(world, const char *, "north", "south", "west");
}

TextList any_hosts(World *world, int chance)
{
    TextList selector = {0};
    if (!percent(world, chance))
        return selector;
    LIST_EACH (host, world->known->hosts) {
        if (host->team || host->state == HOST_REVOKED || percent(world, 30))
            continue;
        const char *label = arena_printf(world->arena, "zone=%s", host->labels.items[0].value);
        const char *name = arena_text(world->arena, host->name);
        if (!selector.len && percent(world, 10)) {
            *LIST_PUSH(world->arena, &selector) = arena_printf(world->arena, "all&!%s", label);
            break;
        }
        *LIST_PUSH(world->arena, &selector) = ONE_OF(world, const char *, name, name, label, "all", "local");
    }
    return selector;
}

TextList any_paths(World *world)
{
    TextList paths = {0};
    for (int64_t count = between(world, 1, 2); count; count--)
        *LIST_PUSH(world->arena, &paths) =
            ONE_OF(world, const char *, "src/a.c", "src/a.c", "./src//b.c", "src/*.h", "src", "src2/a.c",
                   "src/x/**", "src/x/y.c", "doc/a", "doc/b", "doc/a?", "lib", "**");
    return paths;
}

const ReviewTerms *any_review_terms(World *world)
{
    ReviewTerms *terms = ARENA_NEW(world->arena, ReviewTerms);
    terms->fixer = percent(world, 20) ? any_name(world) : NULL;
    terms->fixer_role = any_role(world);
    terms->rounds = between(world, 0, 2);
    terms->halts = percent(world, 15);
    return terms;
}

const ReviewOrder *any_review_order(World *world)
{
    ReviewOrder *order = ARENA_NEW(world->arena, ReviewOrder);
    *order = (ReviewOrder){.role = "tester", .terms = any_review_terms(world)};
    return order;
}

void give_any_verdict(World *world, TaskResult *end)
{
    end->verdict = world->calm && percent(world, 50)
                       ? VERDICT_APPROVE
                       : ONE_OF(world, Verdict, VERDICT_APPROVE, VERDICT_APPROVE, VERDICT_REQUEST_CHANGES,
                                VERDICT_REQUEST_CHANGES, VERDICT_NEEDS_DISCUSSION, VERDICT_UNSET);
    while (percent(world, 40)) {
        *LIST_PUSH(world->arena, &end->findings) =
            (ReviewFinding){.file = percent(world, 50) ? "a.c" : NULL, .severity = RANK_MINOR, .text = "odd"};
        *LIST_PUSH(world->arena, &end->authors) = between(world, 0, 6);
    }
}

static const FollowUp *any_template(World *world, const TeamRecords *team)
{
    FollowUp *template = ARENA_NEW(world->arena, FollowUp);
    template->when = ONE_OF(world, Trigger, TRIGGER_REQUEST, TRIGGER_PROBLEM);
    template->role = any_role(world);
    template->rounds = between(world, 1, 2);
    template->assignee = team &&percent(world, 20) ? any_member(world, team) : NULL;
    template->command = template->when == TRIGGER_PROBLEM &&percent(world, 15) ? "true" : NULL;
    template->review = percent(world, 25) ? any_review_order(world) : NULL;
    return template;
}

static TaskSpec any_task_spec(World *world, const TeamRecords *team)
{
    TaskSpec spec = {.subject = new_text(world)};
    spec.command = percent(world, 20) ? "true" : NULL;
    if (team && team->members.len && percent(world, 30)) {
        const Member *member = member_in(team, between(world, 1, (int64_t)team->members.len));
        spec.assignee = member->spec.name;
        spec.command = agent_is_shell(member->spec.agent) ? "true" : NULL;
    }
    spec.role = any_role(world);
    spec.hosts = any_hosts(world, world->remoteness / 4);
    spec.paths = percent(world, 45) ? any_paths(world) : (TextList){0};
    spec.priority = percent(world, 30) ? between(world, -2, 2) : 0;
    spec.max_attempts = percent(world, 20) ? between(world, 1, 3) : 0;
    spec.retries = percent(world, 25);
    spec.plan = !spec.command && percent(world, 20);
    spec.check = spec.command && percent(world, 30) ? "disk" : NULL;
    spec.timeout = spec.command && percent(world, 50) ? between(world, 5, 20) * SECOND : 0;
    if (spec.command && !spec.check && percent(world, 15))
        spec.max_failures = some(between(world, 0, 1));
    spec.follow_up = percent(world, 25) ? any_template(world, team) : NULL;
    spec.review = !spec.command && percent(world, 12) ? any_review_terms(world) : NULL;
    spec.duty = !spec.command && !spec.review && percent(world, 8) ? DUTY_GATE : DUTY_UNSET;
    spec.optional = percent(world, 20);
    spec.escalates = percent(world, 20);
    spec.domain = percent(world, 30) ? "api" : NULL;
    spec.routing = spec.domain && percent(world, 50) ? "it is about the API" : NULL;
    spec.model = percent(world, 5) ? "haiku" : NULL;
    spec.saves = percent(world, 10) ? "result.md" : NULL;
    return spec;
}

NewTaskList any_tasks(World *world, const TeamRecords *team, int64_t count)
{
    NewTaskList tasks = {0};
    bool forwards = percent(world, 30);
    for (int64_t i = 0; i < count; i++) {
        NewTask *task = LIST_PUSH(world->arena, &tasks);
        task->spec = any_task_spec(world, team);
        /* In a large request, tasks with the same blockers share a join. */
        if (i && !forwards && percent(world, 30)) {
            task->blockers = task[-1].blockers;
            continue;
        }
        while (percent(world, 40)) {
            Edge edge = {.kind = ONE_OF(world, EdgeKind, EDGE_UNSET, EDGE_AFTER, EDGE_AFTER_END)};
            edge.task = team && percent(world, 50) ? any_task(world, team) : 0;
            edge.index = between(world, 0, count - 1);
            if (edge.task || (forwards ? edge.index > i : edge.index < i) || percent(world, 2))
                *LIST_PUSH(world->arena, &task->blockers) = edge;
        }
    }
    return tasks;
}

TaskUpdate any_edit(World *world, const TeamRecords *team)
{
    TaskUpdate update = {.task = any_task(world, team)};
    if (percent(world, 35))
        update.owner = percent(world, 25) ? "" : any_member(world, team);
    if (percent(world, 20))
        update.priority = some(between(world, -2, 2));
    update.description = percent(world, 5) ? new_text(world) : NULL;
    update.subject = percent(world, 10) ? new_text(world) : NULL;
    while (percent(world, 20))
        *LIST_PUSH(world->arena, &update.add_blocked_by) = any_task(world, team);
    while (percent(world, 15))
        *LIST_PUSH(world->arena, &update.add_blocks) = any_task(world, team);
    return update;
}

StatePut any_state_put(World *world)
{
    StatePut put = {.path = any_file(world)};
    put.content = new_text(world);
    put.append = percent(world, 50);
    if (percent(world, 30))
        put.if_version = some(between(world, 0, 3));
    return put;
}

MemberSpec any_member_spec(World *world, const char *name)
{
    MemberSpec spec = {.name = name, .agent = percent(world, 22) ? AGENT_SHELL : AGENT_COMMAND};
    spec.role = ONE_OF(world, const char *, NULL, "coder", "coder", "tester");
    spec.pool = percent(world, 30) ? "tester" : NULL;
    spec.on_call = percent(world, 5);
    spec.read_only = percent(world, 10);
    spec.hosts = any_hosts(world, world->remoteness);
    if (agent_is(spec.agent, AGENT_COMMAND)) {
        spec.plan = percent(world, 20);
        spec.leads = percent(world, 6);
        spec.agent = percent(world, 45) ? ONE_OF(world, const char *, AGENT_ACP, "claude") : AGENT_COMMAND;
        if (agent_needs_argv(spec.agent))
            *LIST_PUSH(world->arena, &spec.argv) = "agent";
        spec.budget = agent_converses(spec.agent) && percent(world, 40) ? "1000tok" : NULL;
        spec.model = ONE_OF(world, const char *, NULL, NULL, "opus", "sonnet");
        while (agent_converses(spec.agent) && spec.fallback.len < 2 &&
               percent(world, spec.hosts.len ? 70 : 25))
            LIST_PUSH(world->arena, &spec.fallback)->agent = ONE_OF(world, const char *, "codex", "gemini");
        spec.sandbox = percent(world, 20) ? SANDBOX_NONE : SANDBOX_UNSET;
    }
    GRANTS_ADD(&spec, any_grants(world), world->arena);
    return spec;
}

const TeamRecords *any_team(World *world)
{
    size_t count = world->known->teams.len;
    return count ? &world->known->teams.items[between(world, 0, (int64_t)count - 1)] : NULL;
}
