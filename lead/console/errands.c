#include "lead/console/errands.h"

#include <string.h>

#include "base/arena.h"
#include "base/children.h"
#include "base/paths.h"
#include "lead/render/screen.h"

#define ERROR_PREFIX "lead: "

enum {
    MOST_SAID_BYTES = 65536,
};

struct Errands {
    Children *children;
    GQueue jobs;
    ErrandEnded ended;
    void *data;
};

typedef struct {
    Errands *errands;
    Arena *arena;
    Errand errand;
    TextList argv;
    GString *said;
    bool started;
} Job;

static void start_next(Errands *errands);

static void on_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    Job *job = data;
    if (job->said->len < MOST_SAID_BYTES)
        g_string_append_len(job->said, bytes, (gssize)size);
}

static void on_exited(void *data, int status)
{
    Job *job = data;
    Errands *errands = job->errands;
    g_queue_remove(&errands->jobs, job);
    g_autofree char *said = g_strstrip(g_utf8_make_valid(job->said->str, -1));
    size_t skipped = g_str_has_prefix(said, ERROR_PREFIX) ? strlen(ERROR_PREFIX) : 0;
    if (errands->ended)
        errands->ended(errands->data, &job->errand, status == 0, said + skipped);
    else if (status)
        screen_note("%s", said + skipped);
    g_string_free(job->said, TRUE);
    arena_free(job->arena);
    start_next(errands);
}

static void start(Job *job)
{
    const char *team = job->errand.team;
    g_auto(GStrv) environment = team ? g_environ_setenv(g_get_environ(), "SQUADBUS_TEAM", team, TRUE) : NULL;
    Program program = {.argv = job->argv.items, .environment = environment, .input = job->errand.input};
    ChildWatcher watcher = {on_output, on_exited, job, .merge_streams = true};
    g_autoptr(GError) error = NULL;
    job->started = true;
    if (children_start(job->errands->children, &program, &watcher, &error) < 0) {
        g_string_assign(job->said, error->message);
        on_exited(job, -1);
    }
}

static void start_next(Errands *errands)
{
    for (GList *at = errands->jobs.head; at; at = at->next) {
        Job *job = at->data;
        if (!job->errand.in_order)
            continue;
        if (!job->started)
            start(job);
        return;
    }
}

Errands *errands_new(ErrandEnded ended, void *data)
{
    Errands *errands = g_new(Errands, 1);
    *errands = (Errands){children_new(NULL, NULL), G_QUEUE_INIT, ended, data};
    return errands;
}

void errands_finish(Errands *errands)
{
    errands->ended = NULL;
    for (GList *at = errands->jobs.head; at; at = at->next) {
        const Errand *errand = &((Job *)at->data)->errand;
        if (!errand->in_order)
            screen_note("waiting for `lead %s` to end; Ctrl+C leaves it running", errand->words[0]);
    }
    while (errands->jobs.length)
        g_main_context_iteration(NULL, TRUE);
    children_free(errands->children);
    g_free(errands);
}

void errands_add(Errands *errands, const Errand *errand)
{
    Arena *arena = arena_new();
    Job *job = ARENA_NEW(arena, Job);
    *job = (Job){errands, arena, *errand, .said = g_string_new(NULL)};
    *LIST_PUSH(arena, &job->argv) = arena_take(arena, program_path("lead"));
    for (const char *const *word = errand->words; *word; word++)
        *LIST_PUSH(arena, &job->argv) = arena_text(arena, *word);
    *LIST_PUSH(arena, &job->argv) = NULL;
    job->errand.words = job->argv.items + 1;
    job->errand.team = arena_text(arena, errand->team);
    job->errand.input = arena_text(arena, errand->input);
    job->errand.typed = arena_text(arena, errand->typed);
    g_queue_push_tail(&errands->jobs, job);
    if (errand->in_order)
        start_next(errands);
    else
        start(job);
}

void errands_send(Errands *errands, const char *team, const char *to, const char *text)
{
    errands_add(errands, &(Errand){team, (const char *[]){"send", "--", to, "-", NULL}, .input = text,
                                   .in_order = true, .typed = text});
}

void errands_interrupt(Errands *errands, const char *team, const char *member)
{
    errands_add(errands, &(Errand){team, .words = (const char *[]){"interrupt", "--", member, NULL}});
}
