/* Starting a team's local host again if it dies while a command waits for the team. */
#pragma once

#include <glib.h>

typedef struct Caretaker Caretaker;
typedef void (*CaretakerRemark)(void *data, const char *text);

/* It works from the main loop. `home` and `host_key` must outlast it. */
Caretaker *caretaker_new(const char *home, const char *host_key, CaretakerRemark remark, void *data);
void caretaker_free(Caretaker *caretaker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Caretaker, caretaker_free)
