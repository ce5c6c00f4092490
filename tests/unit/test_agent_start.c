/* How long an agent that never becomes ready is left running. */
#include "base/clock.h"
#include "tests/unit/unit.h"
#include "worker-shim/agents/agent.h"

#define IDLE_TIMEOUT SECOND

static void ignore_time_out(G_GNUC_UNUSED void *data)
{
}

static void on_exited(void *data, const char *why)
{
    *(char **)data = g_strdup(why);
}

/* Runs the script as an agent, and returns why its start ended. */
static const char *start_script(const char *script, int64_t start_timeout, Arena *arena)
{
    g_autoptr(Children) children = children_new(NULL, NULL);
    g_auto(GStrv) environment = g_get_environ();
    MemberSpec spec = {.name = "ann", .agent = "acp", .argv = {(const char *[]){"sh", "-c", script}, 3, 3}};
    AgentProfile profile = {.spec = &spec,
                            .confinement = {.sandbox = SANDBOX_NONE, .workspace = "/", .folder = "/"},
                            .environment = environment,
                            .start_timeout = start_timeout,
                            .idle_timeout = IDLE_TIMEOUT};
    char *why = NULL;
    AgentListener listener = {.timed_out = ignore_time_out, .exited = on_exited, .data = &why};
    Agent *agent = ACP_ADAPTER.start(children, &profile, &listener, NULL);
    assert_non_null(agent);
    while (!why)
        g_main_context_iteration(NULL, TRUE);
    ACP_ADAPTER.stop(agent);
    return arena_take(arena, why);
}

TEST(an_idle_start_ends_early_with_the_agents_words)
{
    const char *why = start_script("printf 'Log in:' >&2; exec sleep 600", 5 * MINUTE, arena);
    assert_non_null(strstr(why, "(--start-timeout): Log in:"));
    assert_null(strstr(why, "ready in 5m"));
}

TEST(a_start_that_downloads_gets_its_full_time)
{
    const char *script = "while head -c 1M /dev/zero >/dev/null; do sleep 0.1; done";
    assert_non_null(strstr(start_script(script, 3 * SECOND, arena), "ready in 3s"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_start_ends_early_with_the_agents_words),
        cmocka_unit_test(a_start_that_downloads_gets_its_full_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
