#include "base/patience.h"

static gboolean on_over(void *data)
{
    Patience *patience = data;
    patience->is_over = true;
    patience->timer = 0;
    return G_SOURCE_REMOVE;
}

bool patience_wait(Patience *patience)
{
    if (patience->is_over)
        return false;
    if (!patience->timer)
        patience->timer = g_timeout_add((guint)MIN(patience->limit, G_MAXINT), on_over, patience);
    g_main_context_iteration(NULL, TRUE);
    return true;
}

void patience_clear(Patience *patience)
{
    g_clear_handle_id(&patience->timer, g_source_remove);
}
