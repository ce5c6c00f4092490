#include "lead/render/screen.h"

#include <sys/ioctl.h>

#include "base/error.h"
#include "base/text.h"

enum {
    DEFAULT_COLUMNS = 80,
};

static const char *const STYLE_CODES[] = {
    [STYLE_STRONG] = "1",  [STYLE_FAINT] = "2",    [STYLE_GOOD] = "32",
    [STYLE_ACTIVE] = "36", [STYLE_WARNING] = "33", [STYLE_BAD] = "31",
};

Screen screen_open(FILE *out, bool json)
{
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return (Screen){.out = out, .json = json};
    return (Screen){
        .out = out,
        .json = json,
        .colour = !json && text_is_empty(g_getenv("NO_COLOR")) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .width = size.ws_col ? size.ws_col : DEFAULT_COLUMNS,
    };
}

bool screen_flush(const Screen *screen, GError **error)
{
    if (fflush(screen->out) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot write to standard output");
    return !ferror(screen->out) || fail(error, ERROR_FAILED, "cannot write to standard output");
}

void screen_put(const Screen *screen, Style style, const char *text)
{
    if (screen->colour && style != STYLE_PLAIN && *text)
        fprintf(screen->out, "\033[%sm%s\033[0m", STYLE_CODES[style], text);
    else
        fputs(text, screen->out);
}

void screen_heading(const Screen *screen, const char *title)
{
    fputc('\n', screen->out);
    screen_put(screen, STYLE_STRONG, title);
    fputc('\n', screen->out);
}

void screen_say(const Screen *screen, const char *format, ...)
{
    if (screen->json)
        return;
    g_autofree char *formatted = FORMAT_VARARGS(format);
    g_autofree char *line = text_for_line(formatted);
    fprintf(screen->out, "%s\n", line);
}

void screen_quote(const Screen *screen, const char *text)
{
    g_autofree char *quoted = text_quote(text, screen->colour ? "  \033[2m|\033[0m " : "  | ");
    fprintf(screen->out, "%s\n", quoted);
}

void screen_content(const Screen *screen, const char *text)
{
    g_autofree char *escaped = screen->width ? text_for_terminal(text) : NULL;
    fputs(escaped ? escaped : text, screen->out);
    if (escaped && *text && !g_str_has_suffix(text, "\n"))
        fputc('\n', screen->out);
}

void screen_note(const char *format, ...)
{
    g_autofree char *formatted = FORMAT_VARARGS(format);
    g_autofree char *escaped = text_for_terminal(formatted);
    /* What was printed earlier must come before the note. */
    fflush(NULL);
    fprintf(stderr, "lead: %s\n", escaped);
}

static void print_json(const Screen *screen, json_t *json, bool indented)
{
    g_autofree char *text = json_print(json, indented);
    json_decref(json);
    fprintf(screen->out, "%s\n", text);
}

void screen_document(Screen *screen, json_t *json)
{
    screen->has_document = true;
    print_json(screen, json, screen->width > 0);
}

void screen_line(const Screen *screen, json_t *json)
{
    print_json(screen, json, false);
}
