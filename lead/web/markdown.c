#include "lead/web/markdown.h"

#include <cmark-gfm-core-extensions.h>
#include <string.h>

enum {
    /* cmark pads every row of a table to the widest, so a small text can make a huge table. */
    MAX_TABLE_CELLS = 1000000,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_node, cmark_node_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_parser, cmark_parser_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_iter, cmark_iter_free)

static bool may_have_huge_table(const char *text)
{
    size_t lines = 1, bars = 0, most_bars = 0;
    for (; *text; text++) {
        bool ends_line = *text == '\n' || *text == '\r';
        lines += ends_line;
        bars = ends_line ? 0 : bars + (*text == '|');
        most_bars = MAX(most_bars, bars);
    }
    return lines * most_bars > MAX_TABLE_CELLS;
}

/* Returns what to show in place of raw HTML or an image, or NULL for any other node. */
static cmark_node *make_safe_replacement(cmark_node *node)
{
    cmark_node_type type = cmark_node_get_type(node);
    if (type != CMARK_NODE_HTML_BLOCK && type != CMARK_NODE_HTML_INLINE && type != CMARK_NODE_IMAGE)
        return NULL;
    if (type != CMARK_NODE_IMAGE) {
        /* cmark would leave the HTML out, and the reader would not see all that was written. */
        cmark_node *text =
            cmark_node_new(type == CMARK_NODE_HTML_BLOCK ? CMARK_NODE_CODE_BLOCK : CMARK_NODE_TEXT);
        cmark_node_set_literal(text, cmark_node_get_literal(node));
        return text;
    }
    cmark_node *link = cmark_node_new(CMARK_NODE_LINK), *label = cmark_node_new(CMARK_NODE_TEXT);
    cmark_node_set_url(link, cmark_node_get_url(node));
    cmark_node_set_literal(label, "Image: ");
    cmark_node_append_child(link, label);
    while (cmark_node_append_child(link, cmark_node_first_child(node)))
        continue;
    return link;
}

static json_t *render(const char *text)
{
    g_autoptr(cmark_parser) parser = cmark_parser_new(CMARK_OPT_DEFAULT);
    const char *extensions[] = {"strikethrough", "autolink", may_have_huge_table(text) ? NULL : "table",
                                NULL};
    for (const char **name = extensions; *name; name++)
        cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(*name));
    cmark_parser_feed(parser, text, strlen(text));
    g_autoptr(cmark_node) document = cmark_parser_finish(parser);

    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(cmark_iter) walk = cmark_iter_new(document);
    for (cmark_event_type event; (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE;)
        if (event == CMARK_EVENT_ENTER)
            g_ptr_array_add(nodes, cmark_iter_get_node(walk));
    for (guint i = 0; i < nodes->len; i++) {
        cmark_node *replacement = make_safe_replacement(nodes->pdata[i]);
        if (replacement)
            cmark_node_free(cmark_node_replace(nodes->pdata[i], replacement) ? nodes->pdata[i] : replacement);
    }
    g_autofree char *html =
        cmark_render_html(document, CMARK_OPT_HARDBREAKS, cmark_parser_get_syntax_extensions(parser));
    return json_string(html);
}

json_t *markdown_render_texts(G_GNUC_UNUSED Lead *lead, const void *request, G_GNUC_UNUSED GError **error)
{
    cmark_gfm_core_extensions_ensure_registered();
    json_t *all = json_array();
    LIST_EACH (text, ((const MarkdownTexts *)request)->texts) {
        json_t *html = render(*text);
        json_array_append_new(all, html ? html : json_null());
    }
    return all;
}
