/* Starting a team's local host again if it dies while its run is followed. */
#pragma once

typedef struct Caretaker Caretaker;
typedef void (*CaretakerRemark)(void *data, const char *text);

/* It works from the main loop. `home` and `host_key` must outlast it. */
Caretaker *caretaker_new(const char *home, const char *host_key, CaretakerRemark remark, void *data);
void caretaker_free(Caretaker *caretaker);
