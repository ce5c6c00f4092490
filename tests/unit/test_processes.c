#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/children.h"
#include "base/paths.h"
#include "base/process_tree.h"
#include "tests/unit/unit.h"

enum {
    PATIENCE_SECONDS = 120,
};

#define SHELL(script) ((const char *[]){"sh", "-c", script, NULL})

typedef struct {
    Children *children;
    GString *streams[2];
    bool exited;
    int status;
} Watched;

static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    Watched *watched = data;
    assert_false(watched->exited);
    g_string_append_len(watched->streams[stream], bytes, (gssize)size);
}

static void on_exited(void *data, int status)
{
    Watched *watched = data;
    watched->exited = true;
    watched->status = status;
}

static pid_t watch(Watched *watched, const Program *program, GError **error)
{
    alarm(PATIENCE_SECONDS);
    *watched = (Watched){children_new(NULL, NULL), {g_string_new(NULL), g_string_new(NULL)}, false, 0};
    return children_start(watched->children, program, &(ChildWatcher){on_output, on_exited, .data = watched},
                          error);
}

static void watched_clear(Watched *watched)
{
    process_trees_signal(SIGKILL, process_is_our_child, NULL);
    while (children_remain())
        g_main_context_iteration(NULL, TRUE);
    children_free(watched->children);
    g_string_free(watched->streams[STREAM_OUTPUT], TRUE);
    g_string_free(watched->streams[STREAM_ERRORS], TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watched, watched_clear)

static void await_exit(const Watched *watched)
{
    while (!watched->exited)
        g_main_context_iteration(NULL, TRUE);
}

static pid_t await_printed_pid(const Watched *watched)
{
    while (!strchr(watched->streams[STREAM_OUTPUT]->str, '\n'))
        g_main_context_iteration(NULL, TRUE);
    return (pid_t)strtol(watched->streams[STREAM_OUTPUT]->str, NULL, 10);
}

TEST(all_output_comes_before_the_exit)
{
    const char *input = repeated(arena, "é\n", 400000);
    g_auto(Watched) watched;
    pid_t pid = watch(&watched, &(Program){SHELL("cat; pwd >&2; exit 3"), NULL, "/", .input = input}, NULL);
    assert_true(children_contain(watched.children, pid));
    await_exit(&watched);
    assert_true(g_str_equal(watched.streams[STREAM_OUTPUT]->str, input));
    assert_string_equal(watched.streams[STREAM_ERRORS]->str, "/\n");
    assert_made(exit_describe(watched.status), "exited with status 3");
    assert_false(children_contain(watched.children, pid) || children_remain());
}

TEST(a_background_writer_does_not_hold_up_the_exit)
{
    g_auto(Watched) watched;
    watch(&watched, &(Program){.argv = SHELL("yes & kill -TERM $$")}, NULL);
    await_exit(&watched);
    assert_made(exit_describe(watched.status), "was killed by SIGTERM");
    assert_true(children_remain());
}

TEST(a_child_inherits_no_descriptor_or_blocked_signal)
{
    int leaked = dup2(STDERR_FILENO, 77);
    g_auto(Watched) watched;
    watch(&watched,
          &(Program){.argv = SHELL("test -e /proc/self/fd/77 || exec grep SigBlk /proc/self/status")}, NULL);
    await_exit(&watched);
    close(leaked);
    assert_string_equal(watched.streams[STREAM_OUTPUT]->str, "SigBlk:\t0000000000000000\n");
}

TEST(a_failed_start_names_the_program_or_the_folder)
{
    GError *error = NULL;
    g_auto(Watched) watched;
    assert_int_equal(watch(&watched, &(Program){.argv = (const char *[]){"no-such-program", NULL}}, &error),
                     -1);
    assert_error(&error, ERROR_FAILED, "cannot run no-such-program");
    assert_int_equal(program_start(&(Program){.argv = SHELL(":"), .directory = "/no/such"}, -1, -1, &error),
                     -1);
    assert_error(&error, ERROR_FAILED, "cannot enter /no/such");
}

TEST(a_program_is_looked_for_on_its_own_path)
{
    char *environment[] = {arena_printf(arena, "PATH=/none:%s", arena_take(arena, program_folder())), NULL};
    Program program = {.argv = (const char *[]){"test_arena", NULL}, .environment = environment};
    g_autofree char *output = NULL;
    int status = -1;
    assert_true(program_run(&program, &output, &status, NULL));
    assert_int_equal(status, 0);
}

TEST(an_orphan_in_a_session_of_its_own_is_found_and_killed)
{
    g_auto(Watched) watched;
    watch(&watched, &(Program){.argv = SHELL("setsid sh -c 'echo $$; exec sleep 600' & wait")}, NULL);
    pid_t grandchild = await_printed_pid(&watched);
    assert_int_equal(getsid(grandchild), grandchild);
    Process process;
    assert_true(process_read(grandchild, &process));
    assert_int_equal(process_trees_signal(0, process_is_our_child, NULL), 2);

    kill(process.parent, SIGKILL);
    await_exit(&watched);
    assert_int_equal(process_trees_signal(SIGKILL, process_is_our_child, NULL), 1);
    while (children_remain())
        g_main_context_iteration(NULL, TRUE);
    assert_false(process_read(grandchild, &process));
}

static bool is_direct_child(const Process *process)
{
    return process->parent == getpid();
}

TEST(a_spared_process_does_not_shield_those_below_it)
{
    g_auto(Watched) watched;
    watch(&watched, &(Program){.argv = SHELL("sh -c 'echo $$; exec sleep 600'; exit $?")}, NULL);
    await_printed_pid(&watched);
    assert_int_equal(process_trees_signal_except(SIGTERM, process_is_our_child, NULL, is_direct_child), 2);
    await_exit(&watched);
    assert_made(exit_describe(watched.status), "exited with status 143");
}

TEST(a_process_cannot_mislead_by_its_name)
{
    g_auto(Watched) watched;
    const char *script = "printf 'a) Z 1 (' >/proc/$$/comm; echo $$; sleep 600; :";
    pid_t pid = watch(&watched, &(Program){.argv = SHELL(script)}, NULL);
    await_printed_pid(&watched);
    Process process;
    assert_true(process_read(pid, &process));
    assert_int_equal(process.parent, getpid());
    assert_false(process.dead);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_output_comes_before_the_exit),
        cmocka_unit_test(a_background_writer_does_not_hold_up_the_exit),
        cmocka_unit_test(a_child_inherits_no_descriptor_or_blocked_signal),
        cmocka_unit_test(a_failed_start_names_the_program_or_the_folder),
        cmocka_unit_test(a_program_is_looked_for_on_its_own_path),
        cmocka_unit_test(an_orphan_in_a_session_of_its_own_is_found_and_killed),
        cmocka_unit_test(a_spared_process_does_not_shield_those_below_it),
        cmocka_unit_test(a_process_cannot_mislead_by_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
