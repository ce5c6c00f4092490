#include "lead/render/report/write.h"

#include <string.h>
#include <unistd.h>

#include "lead/render/report/formats.h"

static ReportFormat format_of(const char *path)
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
        return report_print_json(lead, screen, report, error);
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
    bool printed = print_as(lead, &file, report, format_of(path), error);
    bool written = !ferror(out);
    written &= fclose(out) == 0;
    return printed && (written || fail_errno(error, ERROR_FAILED, "cannot write the report to %s", path));
}

bool report_write(Lead *lead, Screen *screen, const Report *report, ReportFormat format, const char *path,
                  GError **error)
{
    /* The file comes first, since `| head` can end us while we print. */
    g_autoptr(GError) unsaved = NULL;
    bool saved = !path || report_save(lead, report, path, &unsaved);
    screen->has_document = screen->json;
    if (!print_as(lead, screen, report, screen->json ? FORMAT_JSON : format, error))
        return false;
    if (!saved)
        g_propagate_error(error, g_steal_pointer(&unsaved));
    return saved;
}
