#include "tests/rules/stage.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "schemas/codec/msgpack.h"
#include "schemas/levels.h"

#define HOST "host"

enum {
    TEAM_ID = 1,
};

typedef struct {
    const char *name, *key;
    int64_t seq;
} Party;

struct Stage {
    Arena *arena;
    const char *folder;
    Store *store;
    LIST_OF(Party) parties;
    int64_t clock, next_deadline;
    Effects effects;
};

/* Digits are valid Z85. */
const char *stage_add_party(Stage *stage, const char *name)
{
    const char *key = arena_printf(stage->arena, "%0*zu", (int)KEY_CHARS, stage->parties.len + 1);
    *LIST_PUSH(stage->arena, &stage->parties) = (Party){name, key, 0};
    return key;
}

static Party *party_named(Stage *stage, const char *name)
{
    Party *latest = NULL;
    LIST_EACH (party, stage->parties)
        if (g_strcmp0(party->name, name) == 0)
            latest = party;
    g_assert(latest || !name);
    return latest;
}

/* A request with no party is the broker's own. */
const void *stage_try(Stage *stage, const char *who, Op op, const void *request, GError **error)
{
    const OpType *type = &OPS[op];
    Party *party = party_named(stage, who);
    Command command = {
        .request = {.choice.team_id = TEAM_ID, .op = type->name}, .now = 1, .clock = stage->clock};
    command.request.body = msgpack_encode_in(type->request, request, stage->arena);
    command.key = party ? party->key : NULL;
    /* There is no server to run slices, so each command does all its work. */
    command.budget = INT32_MAX;
    if (party && type->writes) {
        command.ack = party->seq;
        command.request.seq = ++party->seq;
    }
    Applied applied;
    CommitResult result = COMMIT_AGAIN;
    while (result == COMMIT_AGAIN) {
        store_begin(stage->store);
        rules_apply(stage->store, &command, &applied, stage->arena);
        stage->next_deadline = rules_next_deadline(stage->store);
        result = store_commit(stage->store, error);
    }
    if (result != COMMIT_DONE)
        return NULL;
    stage->effects = applied.effects;
    if (applied.reply.code) {
        error_set(error, error_code_named(applied.reply.code), "%s", applied.reply.message);
        return NULL;
    }
    void *reply = arena_alloc(stage->arena, type->reply->size);
    return msgpack_decode(type->reply, applied.reply.body, reply, stage->arena, error) ? reply : NULL;
}

const void *stage_ask(Stage *stage, const char *who, Op op, const void *request)
{
    GError *error = NULL;
    const void *reply = stage_try(stage, who, op, request, &error);
    g_assert_no_error(error);
    g_assert(reply);
    return reply;
}

Stage *stage_new(TeamSpec spec, const char *const *agents)
{
    Arena *arena = arena_new();
    GError *error = NULL;
    Stage *stage = ARENA_NEW(arena, Stage);
    stage->arena = arena;
    stage->folder = arena_take(arena, g_dir_make_tmp("squadbus-rules-XXXXXX", &error));
    g_assert_no_error(error);
    stage->store = store_open(arena_printf(arena, "%s/store", stage->folder), &error);
    g_assert_no_error(error);
    stage_ask(stage, NULL, OP_LEAD_ADMIT, &(LeadAdmit){.key = stage_add_party(stage, "lead")});

    TeamCreate create = {.spec = spec, .charter.directory = "/project", .host_name = "here"};
    create.spec.name = "team";
    create.host_key = stage_add_party(stage, HOST);
    for (; *agents; agents++) {
        MemberSpec *member = LIST_PUSH(arena, &create.members);
        *member = (MemberSpec){.name = *agents, .agent = AGENT_COMMAND};
        *LIST_PUSH(arena, &member->argv) = "agent";
    }
    stage_ask(stage, "lead", OP_TEAM_CREATE, &create);
    return stage;
}

void stage_free(Stage *stage)
{
    store_close(stage->store);
    tree_remove(stage->folder, NULL);
    arena_free(stage->arena);
}

void stage_entrust(Stage *stage, const char *model)
{
    const char *key = stage_add_party(stage, model);
    stage_ask(stage, "lead", OP_MODEL_ADMIT, &(ModelAdmit){.key = key});
    stage_ask(stage, "lead", OP_TEAM_ENTRUST, &(TeamEntrust){key});
}

void stage_give_code(Stage *stage)
{
    stage_ask(stage, "lead", OP_CODEBASE_SET,
              &(CodebaseSet){&(Codebase){.repository = "project", .root = "/project", .base = "c0"}});
}

void stage_join_host(Stage *stage, const char *name)
{
    stage_ask(stage, "lead", OP_INVITE,
              &(Invite){.name = name, .kind = GUEST_HOST, .key = stage_add_party(stage, "guest")});
    stage_ask(stage, "guest", OP_JOIN, &(Join){.key = stage_add_party(stage, name)});
}

static Placement placement_of(const Member *member)
{
    return (Placement){.team = TEAM_ID, .member = member->id, .incarnation = member->incarnation};
}

void stage_start(Stage *stage, const char *member)
{
    const Member *starting = stage_member(stage, member);
    stage_ask(stage, HOST, OP_SHIM_LAUNCH,
              &(ShimLaunch){.placement = placement_of(starting),
                            .key = stage_add_party(stage, member),
                            .level = HOST_LEVEL});
    stage_ask(stage, member, OP_WORKER_READY, &(WorkerReady){.starts = starting->starts, .pid = 1});
}

void stage_exit(Stage *stage, const char *member)
{
    stage_ask(stage, HOST, OP_SHIM_EXIT, &(ShimExit){.placement = placement_of(stage_member(stage, member))});
}

void stage_pass_time(Stage *stage, int64_t span)
{
    stage->clock += span;
    while (stage->next_deadline <= stage->clock)
        stage_ask(stage, NULL, OP_TIMER_FIRE, &(TimerFire){0});
}

bool stage_woke(const Stage *stage, TopicKind kind)
{
    LIST_EACH (topic, stage->effects.topics)
        if (topic->kind == kind)
            return true;
    return false;
}

LeaseChangeList stage_lease_changes(const Stage *stage)
{
    return stage->effects.leases;
}

Store *stage_store(Stage *stage)
{
    return stage->store;
}

const char *stage_key(Stage *stage, const char *who)
{
    return party_named(stage, who)->key;
}

const Team *stage_team(Stage *stage)
{
    return &((const TeamView *)stage_ask(stage, "lead", OP_TEAM_GET, &(TeamGet){0}))->team;
}

const Member *stage_member(Stage *stage, const char *name)
{
    return stage_ask(stage, "lead", OP_MEMBER_GET, &(MemberGet){.name = name});
}

const Task *stage_task(Stage *stage, int64_t id)
{
    return stage_ask(stage, "lead", OP_TASK_GET, &(TaskGet){id});
}
