#include "client/step.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "schemas/codec/json.h"

enum {
    SHOWN_COMMAND_BYTES = 500,
};

Program step_program(const char *command, const char *name, const RecordType *type, const void *job,
                     Arena *arena)
{
    const char *argv[] = {arena_take(arena, program_path("worker-shim")), command, name, NULL};
    return (Program){
        .argv = (void *)arena_copy(arena, argv, sizeof argv),
        .input = arena_take(arena, json_print_record(type, job)),
    };
}

Program code_step_program(const char *name, const Client *client, CodeJob job, Arena *arena)
{
    job.credentials = *client_credentials(client);
    job.parent = getpid();
    return step_program("step", name, &CODE_JOB_TYPE, &job, arena);
}

bool step_read_job(const RecordType *type, void *job, Arena *arena, GError **error)
{
    json_error_t cause;
    g_autoptr(json_t) json = json_loadf(stdin, 0, &cause);
    if (!json)
        return fail(error, ERROR_INVALID,
                    "squadbus starts this command itself, with a job on standard input");
    return json_decode(type, json, job, arena, error);
}

char **environment_with(char **environment, PairList variables)
{
    LIST_EACH (pair, variables)
        environment = g_environ_setenv(environment, pair->name, pair->value ? pair->value : "", TRUE);
    return environment;
}

TextList hooks_for(const Charter *charter, HookEvent event, Arena *arena)
{
    TextList commands = {0};
    LIST_EACH (hook, charter->hooks)
        if (hook->event == event)
            *LIST_PUSH(arena, &commands) = hook->command;
    return commands;
}

const char *check_title(const char *kind, const char *command, Arena *arena)
{
    return arena_printf(arena, "the %s `%s`", kind,
                        arena_take(arena, text_clip(command, SHOWN_COMMAND_BYTES)));
}

bool checks_run(const CheckJob *job, const char **notes, Arena *arena, GError **error)
{
    Program program = step_program("step", "checks", &CHECK_JOB_TYPE, job, arena);
    g_auto(GStrv) environment = environment_with(g_get_environ(), job->vars);
    program.environment = environment;
    g_autofree char *output = NULL;
    int status = 0;
    if (!program_run(&program, &output, &status, error))
        return false;
    *notes = arena_text(arena, g_strchomp(output));
    bool vetoed = WIFEXITED(status) && WEXITSTATUS(status) == STEP_VETOED;
    return status == 0 || fail(error, vetoed ? ERROR_VETOED : ERROR_FAILED, "%s", output);
}
