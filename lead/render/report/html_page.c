#include "lead/render/report/html_page.h"

#include <inttypes.h>
#include <string.h>

#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"

#define PART_MARKER_START "<!-- part: "
#define PART_MARKER_END " -->\n"

struct Page {
    FILE *out;
    const char *style_sheet;
    GHashTable *parts;
    GPtrArray *texts;
    GError *error;
};

Page *page_open(FILE *out, Arena *arena, GError **error)
{
    const char *parts = builtin_text("report/parts.html", arena, error);
    const char *style_sheet = parts ? builtin_text("report/style.css", arena, error) : NULL;
    if (!style_sheet)
        return NULL;
    Page *page = ARENA_NEW(arena, Page);
    *page = (Page){.out = out,
                   .style_sheet = style_sheet,
                   .parts = g_hash_table_new(g_str_hash, g_str_equal),
                   .texts = g_ptr_array_new_with_free_func(g_free)};
    g_auto(GStrv) pieces = g_strsplit(parts, PART_MARKER_START, -1);
    for (char **piece = pieces; *piece; piece++) {
        const char *end = strstr(*piece, PART_MARKER_END);
        if (end)
            g_hash_table_insert(page->parts, arena_copy(arena, *piece, (size_t)(end - *piece)),
                                arena_text(arena, end + strlen(PART_MARKER_END)));
    }
    return page;
}

bool page_close(Page *page, GError **error)
{
    g_hash_table_unref(page->parts);
    g_ptr_array_unref(page->texts);
    if (page->error)
        g_propagate_prefixed_error(error, page->error,
                                   "the report's template is damaged; reinstall squadbus: ");
    return !page->error;
}

void page_put(Page *page, const char *const *part_and_values)
{
    const char *template = g_hash_table_lookup(page->parts, part_and_values[0]);
    if (!template && !page->error)
        error_set(&page->error, ERROR_FAILED, "it has no part '%s'", part_and_values[0]);
    if (page->error)
        return;
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (const char *const *pair = part_and_values + 1; *pair; pair += 2) {
        g_autofree char *visible = text_for_terminal(pair[1] ? pair[1] : "");
        g_hash_table_insert(values, (void *)pair[0], g_markup_escape_text(g_strchomp(visible), -1));
    }
    g_autofree char *html = template_render(template, values, &page->error);
    if (html)
        fputs(html, page->out);
    g_ptr_array_set_size(page->texts, 0);
}

void page_put_style_sheet(Page *page)
{
    fputs(page->style_sheet, page->out);
}

const char *page_adopt_text(Page *page, char *text)
{
    g_ptr_array_add(page->texts, text);
    return text;
}

const char *page_text(Page *page, const char *format, ...)
{
    return page_adopt_text(page, FORMAT_VARARGS(format));
}

const char *page_number(Page *page, int64_t number)
{
    return page_text(page, "%" PRId64, number);
}

const char *page_excerpt(Page *page, const char *text, size_t max_bytes)
{
    if (!text || strlen(text) <= max_bytes)
        return text;
    g_autofree char *head = text_clip(text, max_bytes / 2);
    return page_text(page, "%s\n[%zu bytes are left out]\n...%s", head, strlen(text) - max_bytes,
                     text_tail(text, max_bytes / 2));
}

const char *page_css_class(Style style)
{
    static const char *const TONES[] = {
        [STYLE_PLAIN] = "plain", [STYLE_STRONG] = "strong", [STYLE_FAINT] = "faint",
        [STYLE_GOOD] = "good",   [STYLE_ACTIVE] = "active", [STYLE_WARNING] = "warning",
        [STYLE_BAD] = "bad",
    };
    return TONES[style];
}
