#include "lead/render/exec.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "lead/core/describe.h"

struct ExecPrinter {
    Lead *lead;
    Screen out, errors;
    bool is_bare;
    GHashTable *first_hosts;  /* for each fingerprint, the first host whose output had it */
    bool has_unfinished_line; /* the preview has not ended its last line */
};

ExecPrinter *exec_printer_new(Lead *lead, const Screen *screen, bool is_bare)
{
    ExecPrinter *printer = g_new(ExecPrinter, 1);
    *printer = (ExecPrinter){lead, *screen, screen_open(stderr, false), is_bare,
                             .first_hosts = g_hash_table_new(g_str_hash, g_str_equal)};
    return printer;
}

void exec_printer_free(ExecPrinter *printer)
{
    g_hash_table_destroy(printer->first_hosts);
    g_free(printer);
}

static const char *describe_outcome(const ExecResult *result, Arena *arena)
{
    const TaskResult *end = &result->end;
    if (!end->error)
        return "ok";
    if (end->exit_code.set && end->exit_code.value)
        return arena_printf(arena, "exit %" PRId64, end->exit_code.value);
    return arena_printf(arena, "%s: %s", result->has_started ? "failed" : "not run", end->error);
}

/* Equal fingerprints mean the same outcome and the same bytes in both streams. */
static const char *fingerprint(const ExecResult *result, Arena *arena)
{
    const TaskResult *end = &result->end;
    const char *parts[] = {describe_outcome(result, arena), end->result, end->output, end->errors,
                           end->errors_output};
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *part = parts[i] ? parts[i] : "";
        g_checksum_update(checksum, (const guchar *)part, (gssize)strlen(part) + 1);
    }
    return arena_text(arena, g_checksum_get_string(checksum));
}

static char *valid_text(GBytes *bytes)
{
    return g_utf8_make_valid(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
}

/* Output under a heading is quoted, so that no host can print a line that passes for another's heading. */
static bool print_stream(ExecPrinter *printer, const ExecResult *result, const char *hosts, bool is_stderr,
                         GError **error)
{
    const Screen *screen = is_stderr ? &printer->errors : &printer->out;
    g_autoptr(GBytes) bytes = lead_exec_output(printer->lead, result, is_stderr, error);
    size_t size = bytes ? g_bytes_get_size(bytes) : 0;
    if (!size)
        return bytes != NULL;
    g_autofree char *text = printer->is_bare && !screen->width ? NULL : valid_text(bytes);
    if (!printer->is_bare && is_stderr)
        screen_say(screen, "%s, standard error:", hosts);
    if (!text)
        fwrite(g_bytes_get_data(bytes, NULL), 1, size, screen->out);
    else if (printer->is_bare)
        screen_content(screen, text);
    else
        screen_quote(screen, text);
    return screen_flush(screen, error);
}

typedef struct {
    const char *fingerprint;
    const ExecResult *result;
    TextList hosts;
} ResultGroup;

/* Whether the output that was shown live had all of the result. A cancelled task's result has no text. */
static bool preview_was_whole(const ExecResult *result)
{
    const TaskResult *end = &result->end;
    size_t size = (end->result ? strlen(end->result) : 0) + (end->errors ? strlen(end->errors) : 0);
    return result->previewed_bytes >= size && result->previewed_bytes <= LIMIT_TEXT_BYTES;
}

static bool print_group(ExecPrinter *printer, const ResultGroup *group, GError **error)
{
    Arena *arena = printer->lead->arena;
    const TaskResult *end = &group->result->end;
    const char *hosts = text_list_join(arena, group->hosts),
               *outcome = arena_take(arena, text_for_line(describe_outcome(group->result, arena))),
               *first_host = g_hash_table_lookup(printer->first_hosts, group->fingerprint);
    if (!printer->is_bare) {
        screen_put(&printer->out, STYLE_STRONG, arena_printf(arena, "%s: ", hosts));
        screen_put(&printer->out,
                   !end->error                  ? STYLE_GOOD
                   : group->result->has_started ? STYLE_BAD
                                                : STYLE_WARNING,
                   outcome);
        fprintf(printer->out.out, "%s%s\n", first_host ? ", with the same output as " : "",
                first_host ? first_host : "");
    }
    if (!text_is_empty(end->result) || !text_is_empty(end->errors))
        g_hash_table_insert(printer->first_hosts, (void *)group->fingerprint,
                            (void *)(first_host ? first_host : group->result->host));
    if (printer->has_unfinished_line)
        fputc('\n', printer->out.out);
    bool is_already_shown = first_host || preview_was_whole(group->result);
    if (!is_already_shown && group->result->previewed_bytes)
        screen_note("that was only the start of the output; all of it follows");
    if (!screen_flush(&printer->out, error) ||
        (!is_already_shown && (!print_stream(printer, group->result, hosts, false, error) ||
                               !print_stream(printer, group->result, hosts, true, error))))
        return false;
    if (printer->is_bare && end->error)
        screen_note("%s: %s", hosts, outcome);
    return true;
}

static void note_leftover_processes(const ExecResult *result)
{
    if (result->end.daemons)
        screen_note("%s: left running: %s", result->host, result->end.daemons);
    if (result->end.background)
        screen_note("%s: %s will be ended; to keep a program running, start it with `setsid`", result->host,
                    result->end.background);
}

static bool print_results(void *data, ExecResults fresh, GError **error)
{
    ExecPrinter *printer = data;
    Arena *arena = printer->lead->arena;
    g_autoptr(GHashTable) by_fingerprint = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_OF(ResultGroup *) groups = {0};
    LIST_EACH (result, fresh) {
        const char *key = fingerprint(*result, arena);
        ResultGroup *group = g_hash_table_lookup(by_fingerprint, key);
        if (!group) {
            group = *LIST_PUSH(arena, &groups) = ARENA_NEW(arena, ResultGroup);
            *group = (ResultGroup){key, .result = *result};
            g_hash_table_insert(by_fingerprint, (void *)key, group);
        }
        *LIST_PUSH(arena, &group->hosts) = (*result)->host;
    }
    LIST_EACH (group, groups)
        if (!print_group(printer, *group, error))
            return false;
    LIST_EACH (result, fresh)
        note_leftover_processes(*result);
    return true;
}

static bool print_preview(void *data, const char *text, GError **error)
{
    ExecPrinter *printer = data;
    g_autofree char *escaped = text_for_terminal(text);
    fputs(escaped, printer->out.out);
    printer->has_unfinished_line = !g_str_has_suffix(text, "\n");
    return screen_flush(&printer->out, error);
}

/* A preview mixes the two streams, so both must go to a terminal. */
ExecListener exec_printer_listener(ExecPrinter *printer)
{
    bool previews = printer->is_bare && printer->out.width && printer->errors.width;
    return printer->out.json ? (ExecListener){0}
                             : (ExecListener){print_results, previews ? print_preview : NULL, printer};
}

void exec_print_summary(const Screen *screen, ExecResults results)
{
    size_t failed = 0, skipped = 0;
    LIST_EACH (result, results) {
        failed += (*result)->end.error && (*result)->has_started;
        skipped += (*result)->end.error && !(*result)->has_started;
    }
    g_autofree char *hosts = count_describe((int64_t)results.len, "host");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s: %zu ok", hosts, results.len - failed - skipped);
    if (failed)
        g_string_append_printf(line, ", %zu failed", failed);
    if (skipped)
        g_string_append_printf(line, ", %zu not run", skipped);
    screen_say(screen, "%s.", line->str);
}

/* A JSON string cannot hold bytes that are not UTF-8, so such output is also given in base64. */
static bool add_stream(Lead *lead, const ExecResult *result, bool is_stderr, json_t *object, GError **error)
{
    g_autoptr(GBytes) bytes = lead_exec_output(lead, result, is_stderr, error);
    if (!bytes)
        return false;
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *text = size ? valid_text(bytes) : g_strdup("");
    json_object_set_new(object, is_stderr ? "stderr" : "stdout", json_string(text));
    g_autofree char *encoded =
        !size || g_utf8_validate_len(data, size, NULL) ? NULL : g_base64_encode((const guchar *)data, size);
    if (encoded)
        json_object_set_new(object, is_stderr ? "stderr_base64" : "stdout_base64", json_string(encoded));
    return true;
}

bool exec_print_json(Lead *lead, Screen *screen, ExecResults results, GError **error)
{
    g_autoptr(json_t) list = json_array();
    LIST_EACH (result, results) {
        const TaskResult *end = &(*result)->end;
        json_t *object = json_pack("{s:s,s:o?,s:s?,s:s?}", "host", (*result)->host, "exit_code",
                                   end->exit_code.set ? json_integer(end->exit_code.value) : NULL, "error",
                                   end->error, "left_running", end->daemons);
        json_array_append_new(list, object);
        if (!add_stream(lead, *result, false, object, error) ||
            !add_stream(lead, *result, true, object, error))
            return false;
    }
    screen_document(screen, g_steal_pointer(&list));
    return screen_flush(screen, error);
}
