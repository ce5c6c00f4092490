#include "lead/run/caretaker.h"

#include "client/local_host.h"

enum {
    LOOK_EVERY_MS = 1000,
    LONGEST_PAUSE_LOOKS = 60,
};

struct Caretaker {
    const char *home, *host_key;
    CaretakerRemark remark;
    void *data;
    int dead_looks;
    int pause_looks; /* more of them to wait for, since the last start failed */
    guint timer;
};

static gboolean on_look(void *data)
{
    Caretaker *caretaker = data;
    /* It takes two looks, since a host whose team has ended removes its lock just before its key. */
    bool is_dead = local_host_is_dead(caretaker->home, caretaker->host_key);
    caretaker->dead_looks = is_dead ? caretaker->dead_looks + 1 : 0;
    if (caretaker->dead_looks < 2 + caretaker->pause_looks)
        return G_SOURCE_CONTINUE;

    caretaker->dead_looks = 0;
    g_autoptr(GError) error = NULL;
    if (local_host_ensure(caretaker->home, caretaker->host_key, &error)) {
        caretaker->pause_looks = 0;
        caretaker->remark(caretaker->data, "the team's local host had died, and was started again");
        return G_SOURCE_CONTINUE;
    }
    g_autofree char *text = g_strconcat(error->message, "; it will be tried again", NULL);
    if (!caretaker->pause_looks)
        caretaker->remark(caretaker->data, text);
    caretaker->pause_looks = CLAMP(2 * caretaker->pause_looks, 1, LONGEST_PAUSE_LOOKS);
    return G_SOURCE_CONTINUE;
}

Caretaker *caretaker_new(const char *home, const char *host_key, CaretakerRemark remark, void *data)
{
    Caretaker *caretaker = g_new(Caretaker, 1);
    *caretaker =
        (Caretaker){home, host_key, remark, data, .timer = g_timeout_add(LOOK_EVERY_MS, on_look, caretaker)};
    return caretaker;
}

void caretaker_free(Caretaker *caretaker)
{
    g_clear_handle_id(&caretaker->timer, g_source_remove);
    g_free(caretaker);
}
