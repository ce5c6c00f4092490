#include "lead/render/report/write.h"

#include <string.h>
#include <unistd.h>

#include "lead/render/report/formats.h"

/*
 * The command is left out, as it can be a whole script, such as an audit's probe. `lead task get` shows it.
 */
static json_t *encode_task(const Task *task)
{
    json_t *json = json_encode(&TASK_TYPE, task);
    json_object_del(json, "command");
    return json;
}

typedef struct {
    FILE *out;
    bool has_items;
} TaskArray;

static bool print_task(void *data, const void *task, G_GNUC_UNUSED GError **error)
{
    TaskArray *array = data;
    g_autoptr(json_t) json = encode_task(task);
    g_autofree char *text = json_print(json, false);
    fprintf(array->out, "%s\n%s", array->has_items ? "," : "", text);
    array->has_items = true;
    return true;
}

/* The tasks are printed as they are read. */
static bool print_json(Lead *lead, const Screen *screen, const Report *report, GError **error)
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

static ReportFormat format_for_path(const char *path)
{
    static const struct {
        const char *extension;
        ReportFormat format;
    } KNOWN[] = {
        {".json", FORMAT_JSON}, {".md", FORMAT_MARKDOWN}, {".markdown", FORMAT_MARKDOWN},
        {".html", FORMAT_HTML}, {".htm", FORMAT_HTML},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < G_N_ELEMENTS(KNOWN); i++)
        if (g_ascii_strcasecmp(extension, KNOWN[i].extension) == 0)
            return KNOWN[i].format;
    return FORMAT_TEXT;
}

bool report_file_check(const char *path, GError **error)
{
    if (!path)
        return true;
    if (!*path || g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_INVALID, "--report: '%s' does not name a file", path);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *folder = g_strconcat(parent, "/", NULL);
    return access(access(path, F_OK) == 0 ? path : folder, W_OK) == 0 ||
           fail_errno(error, ERROR_INVALID, "--report: cannot write %s", path);
}

static bool print_as(Lead *lead, const Screen *screen, const Report *report, ReportFormat format,
                     GError **error)
{
    if (format == FORMAT_JSON)
        return print_json(lead, screen, report, error);
    if (format == FORMAT_HTML)
        return report_print_html(screen->out, lead, report, error);
    if (format == FORMAT_MARKDOWN)
        return report_print_markdown(screen->out, lead, report, error);
    report_print_text(screen, report);
    return true;
}

bool report_save(Lead *lead, const Report *report, const char *path, GError **error)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return fail_errno(error, ERROR_FAILED, "cannot write the report to %s", path);
    Screen file = screen_open(out, false);
    bool printed = print_as(lead, &file, report, format_for_path(path), error);
    bool written = !ferror(out);
    written &= fclose(out) == 0;
    return printed && (written || fail_errno(error, ERROR_FAILED, "cannot write the report to %s", path));
}

bool report_write(Lead *lead, Screen *screen, const Report *report, ReportFormat format, const char *path,
                  GError **error)
{
    /* The file comes first, since `| head` can end us while we print. */
    g_autoptr(GError) save_error = NULL;
    bool saved = !path || report_save(lead, report, path, &save_error);
    screen->has_document = screen->json;
    return print_as(lead, screen, report, screen->json ? FORMAT_JSON : format, error) &&
           (saved || fail_with(error, &save_error));
}
