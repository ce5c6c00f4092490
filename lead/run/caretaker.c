#include "lead/run/caretaker.h"

#include "client/local_host.h"

enum {
    LOOK_EVERY_MS = 1000,
};

struct Caretaker {
    const char *home, *host_key;
    CaretakerRemark remark;
    void *data;
    bool was_dead;
    guint timer;
};

static gboolean on_look(void *data)
{
    Caretaker *caretaker = data;
    /* It takes two looks, since a host whose team has ended removes its lock just before its key. */
    bool is_dead = local_host_is_dead(caretaker->home, caretaker->host_key);
    bool stays_dead = is_dead && caretaker->was_dead;
    caretaker->was_dead = is_dead && !stays_dead;
    if (!stays_dead)
        return G_SOURCE_CONTINUE;

    g_autoptr(GError) error = NULL;
    if (local_host_ensure(caretaker->home, caretaker->host_key, &error)) {
        caretaker->remark(caretaker->data, "the team's local host had died, and was started again");
        return G_SOURCE_CONTINUE;
    }
    g_autofree char *text = g_strconcat(error->message, "; `lead attach` tries again", NULL);
    caretaker->remark(caretaker->data, text);
    caretaker->timer = 0;
    return G_SOURCE_REMOVE;
}

Caretaker *caretaker_new(const char *home, const char *host_key, CaretakerRemark remark, void *data)
{
    Caretaker *caretaker = g_new(Caretaker, 1);
    *caretaker =
        (Caretaker){home, host_key, remark, data, false, g_timeout_add(LOOK_EVERY_MS, on_look, caretaker)};
    return caretaker;
}

void caretaker_free(Caretaker *caretaker)
{
    g_clear_handle_id(&caretaker->timer, g_source_remove);
    g_free(caretaker);
}
