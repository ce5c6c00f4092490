#include "lead/render/report/write.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "lead/render/diversion.h"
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

static bool print_as(Invocation *lead, const Screen *screen, const Report *report, ReportFormat format,
                     GError **error)
{
    if (format == FORMAT_JSON)
        return report_print_json(lead, screen, report, error);
    if (format == FORMAT_HTML)
        return report_print_html(lead, report, error);
    if (format == FORMAT_MARKDOWN)
        return report_print_markdown(lead, report, error);
    report_print_text(screen, report);
    return true;
}

bool report_save(Invocation *lead, const Report *report, const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_errno(error, ERROR_FAILED, "cannot write the report to %s", path);
    Diversion file = diversion_begin(fd);
    bool printed = print_as(lead, &file.screen, report, format_of(path), error);
    bool written = diversion_end(&file);
    return printed && (written || fail_errno(error, ERROR_FAILED, "cannot write the report to %s", path));
}

bool report_write(Invocation *lead, const Report *report, ReportFormat format, const char *path,
                  GError **error)
{
    /* The file comes first, since `| head` can end us while we print. */
    g_autoptr(GError) unsaved = NULL;
    bool saved = !path || report_save(lead, report, path, &unsaved);
    lead->screen.has_document = lead->screen.json;
    if (!print_as(lead, &lead->screen, report, lead->screen.json ? FORMAT_JSON : format, error))
        return false;
    if (!saved)
        g_propagate_error(error, g_steal_pointer(&unsaved));
    return saved;
}
