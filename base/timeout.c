#include "base/timeout.h"

static gboolean on_expired(void *data)
{
    Timeout *timeout = data;
    timeout->is_over = true;
    timeout->timer = 0;
    return G_SOURCE_REMOVE;
}

bool timeout_wait(Timeout *timeout)
{
    if (timeout->is_over)
        return false;
    if (!timeout->timer)
        timeout->timer = g_timeout_add((guint)MIN(timeout->limit, G_MAXINT), on_expired, timeout);
    g_main_context_iteration(NULL, TRUE);
    return true;
}

void timeout_clear(Timeout *timeout)
{
    g_clear_handle_id(&timeout->timer, g_source_remove);
}
