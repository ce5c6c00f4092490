#include "lead/ops/baseline.h"

#include "base/text.h"

enum {
    MAX_NOTICE_BYTES = 2000,
};

typedef enum {
    STAGE_SEARCH,
    STAGE_WAIT,
    STAGE_READ,
    STAGE_DONE,
} BaselineStage;

struct Baseline {
    Client *client;
    const Lead *lead;
    BaselineStage stage;
    bool is_ending;
    int64_t task, call;
};

static void search_tasks_after(Baseline *baseline, int64_t task);

/* Here and below, errors are ignored, because the wait for the team gets the same ones and reports them. */
static void on_task(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Baseline *baseline = data;
    const Task *task = reply;
    if (task && task->status == TASK_COMPLETED && !text_is_empty(task->end.error)) {
        g_autofree char *cause = g_strchomp(text_clip(task->end.error, MAX_NOTICE_BYTES));
        lead_note(baseline->lead, "before any work, %s", cause);
    }
    baseline->stage = STAGE_DONE;
}

static void read_task(Baseline *baseline)
{
    baseline->stage = STAGE_READ;
    baseline->call =
        client_send(baseline->client, OP_TASK_GET, &(TaskGet){baseline->task}, on_task, baseline);
}

static void on_task_ended(void *baseline, G_GNUC_UNUSED const void *reply, G_GNUC_UNUSED const GError *error)
{
    read_task(baseline);
}

static void on_page(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Baseline *baseline = data;
    const TaskPage *page = reply;
    for (size_t i = 0; page && i < page->tasks.len && !baseline->task; i++)
        if (page->tasks.items[i].spec.duty == DUTY_BASELINE)
            baseline->task = page->tasks.items[i].identity.id;
    if (baseline->task && baseline->is_ending) {
        read_task(baseline);
    } else if (baseline->task) {
        baseline->stage = STAGE_WAIT;
        baseline->call = client_send(baseline->client, OP_TEAM_WAIT,
                                     &(TeamWait){.tasks = {&baseline->task, 1, 1}}, on_task_ended, baseline);
    } else if (page && page->cursor) {
        search_tasks_after(baseline, page->cursor);
    } else {
        baseline->stage = STAGE_DONE;
    }
}

static void search_tasks_after(Baseline *baseline, int64_t task)
{
    baseline->stage = STAGE_SEARCH;
    baseline->call = client_send(baseline->client, OP_LIST_TASKS, &(ListTasks){.after = task, .brief = true},
                                 on_page, baseline);
}

Baseline *baseline_watch(const Lead *lead, const TeamView *team)
{
    Baseline *baseline = g_new(Baseline, 1);
    *baseline = (Baseline){.client = lead->client, .lead = lead, .stage = STAGE_DONE};
    if (team->charter.gates.len && team->team.has_code)
        search_tasks_after(baseline, 0);
    return baseline;
}

void baseline_end(Baseline *baseline, bool at_standstill)
{
    baseline->is_ending = true;
    if (at_standstill && baseline->stage == STAGE_WAIT) {
        client_forget(baseline->client, baseline->call);
        read_task(baseline);
    }
    while (at_standstill && baseline->stage != STAGE_DONE)
        g_main_context_iteration(NULL, TRUE);
    client_forget(baseline->client, baseline->call);
    g_free(baseline);
}
