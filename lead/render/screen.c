#include "lead/render/screen.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

enum {
    USUAL_COLUMNS = 80,
};

static const char *const STYLE_CODES[] = {
    [STYLE_STRONG] = "1",  [STYLE_FAINT] = "2",    [STYLE_GOOD] = "32",
    [STYLE_ACTIVE] = "36", [STYLE_WARNING] = "33", [STYLE_BAD] = "31",
};

Screen screen_open(bool json)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return (Screen){.json = json};
    return (Screen){
        .json = json,
        .colour = !json && text_is_empty(g_getenv("NO_COLOR")) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .width = size.ws_col ? size.ws_col : USUAL_COLUMNS,
    };
}

bool screen_flush(GError **error)
{
    if (fflush(stdout) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot write to standard output");
    return !ferror(stdout) || fail(error, ERROR_FAILED, "cannot write to standard output");
}

void screen_put(const Screen *screen, Style style, const char *text)
{
    if (screen->colour && style != STYLE_PLAIN && *text)
        printf("\033[%sm%s\033[0m", STYLE_CODES[style], text);
    else
        fputs(text, stdout);
}

void screen_heading(const Screen *screen, const char *title)
{
    putchar('\n');
    screen_put(screen, STYLE_STRONG, title);
    putchar('\n');
}

void screen_say(const Screen *screen, const char *format, ...)
{
    if (screen->json)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_for_line(words);
    puts(line);
}

void screen_quote(const Screen *screen, const char *text)
{
    g_autofree char *quoted = text_quote(text, screen->colour ? "  \033[2m|\033[0m " : "  | ");
    puts(quoted);
}

void screen_content(const Screen *screen, const char *text)
{
    g_autofree char *harmless = screen->width ? text_for_terminal(text) : NULL;
    fputs(harmless ? harmless : text, stdout);
    if (harmless && *text && !g_str_has_suffix(text, "\n"))
        putchar('\n');
}

void screen_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *harmless = text_for_terminal(words);
    fflush(stdout);
    fprintf(stderr, "lead: %s\n", harmless);
}

static void print_json(json_t *json, bool indented)
{
    g_autofree char *text = json_print(json, indented);
    json_decref(json);
    puts(text);
}

void screen_document(Screen *screen, json_t *json)
{
    screen->has_document = true;
    print_json(json, screen->width > 0);
}

void screen_line(json_t *json)
{
    print_json(json, false);
}
