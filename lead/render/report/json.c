/* The report for a script or a model. */
#include <string.h>

#include "lead/render/report/formats.h"

/* A command can be a whole script, as each probe of an audit is. `lead task get` has it. */
static json_t *encode_task(const Task *task)
{
    json_t *json = json_encode(&TASK_TYPE, task);
    json_object_del(json, "command");
    return json;
}

typedef struct {
    FILE *out;
    bool begun;
} TaskArray;

static bool print_task(void *data, const void *task, G_GNUC_UNUSED GError **error)
{
    TaskArray *array = data;
    g_autoptr(json_t) json = encode_task(task);
    g_autofree char *text = json_print(json, false);
    fprintf(array->out, "%s\n%s", array->begun ? "," : "", text);
    array->begun = true;
    return true;
}

bool report_print_json(Lead *lead, const Screen *screen, const Report *report, GError **error)
{
    g_autoptr(json_t) json = json_encode(&REPORT_TYPE, report);
    g_autofree char *head = json_print(json, screen->width > 0);
    /* The object is reopened, since a million tasks must not be in memory at once. */
    *strrchr(head, '}') = '\0';
    fprintf(screen->out, "%s,\n\"tasks\": [", g_strchomp(head));

    if (!report_visit_tasks(lead, report, print_task, &(TaskArray){screen->out, false}, error))
        return false;
    fputs("]}\n", screen->out);
    return true;
}

json_t *report_json(Lead *lead, GError **error)
{
    TeamView team;
    Report report;
    TaskPage page;
    if (!lead_get_team(lead, &team, error) ||
        !report_compute(lead, &team, &(ReportScope){0}, &report, error) ||
        !ask_list_tasks(lead, &(ListTasks){0}, &page, error))
        return NULL;
    json_t *json = json_encode(&REPORT_TYPE, &report), *tasks = json_array();
    LIST_EACH (task, page.tasks)
        json_array_append_new(tasks, encode_task(task));
    json_object_set_new(json, "tasks", tasks);
    return json;
}
