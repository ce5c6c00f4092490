#include "broker/store/overlay.h"

#include <string.h>

struct Overlay {
    GTree *changes;  /* a set of Row: the last change to each key */
    GTreeNode *next; /* the first that has not been passed */
    RowVisitor visit;
    void *data;
};

/* As LMDB orders them. */
static int compare_keys(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
    Bytes a = ((const Row *)first)->key, b = ((const Row *)second)->key;
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

Overlay *overlay_new(Bytes changes, RowVisitor visit, void *data)
{
    GTree *last = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    for (Row change; changes_take(&changes, &change);)
        g_tree_replace(last, g_memdup2(&change, sizeof change), NULL);
    Overlay *overlay = g_new(Overlay, 1);
    *overlay = (Overlay){last, g_tree_node_first(last), visit, data};
    return overlay;
}

void overlay_free(Overlay *overlay)
{
    g_tree_unref(overlay->changes);
    g_free(overlay);
}

static bool visit_next(Overlay *overlay, GError **error)
{
    const Row *change = g_tree_node_key(overlay->next);
    overlay->next = g_tree_node_next(overlay->next);
    return !change->value.size || overlay->visit(overlay->data, *change, error);
}

bool overlay_pass(void *data, Row row, GError **error)
{
    Overlay *overlay = data;
    for (int order;
         overlay->next && (order = compare_keys(g_tree_node_key(overlay->next), &row, NULL)) <= 0;) {
        if (!visit_next(overlay, error))
            return false;
        if (order == 0)
            return true;
    }
    return overlay->visit(overlay->data, row, error);
}

bool overlay_finish(Overlay *overlay, GError **error)
{
    while (overlay->next)
        if (!visit_next(overlay, error))
            return false;
    return true;
}
