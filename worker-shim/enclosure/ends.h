/* The two ends of an enclosure, and what passes between them. */
#pragma once

#include "worker-shim/enclosure/enclosure.h"

/* Entries of the keeper's environment. The program's variables have the prefix there. */
#define JOB_VARIABLE "SQUADBUS_ENCLOSURE"
#define ENCLOSED_PREFIX "SQUADBUS_ENCLOSED_"

typedef enum {
    HANDED_INPUT,
    HANDED_OUTPUT,
    HANDED_ERRORS,
    HANDED_SIGNALS,
    HANDED_WORDS,
    HANDED_COUNT,
} Handed;

typedef struct {
    int fds[HANDED_COUNT];
    char **argv, **environment;
    char *directory;
} Handover;

/* With our own standard descriptors. */
bool handover_send(int socket, const Program *program, int signals, GError **error);
bool handover_receive(int socket, Handover *handover, GError **error);
void handover_clear(Handover *handover);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Handover, handover_clear)

/* These return the exit status. The inner end's last words to the keeper are the status from waitpid. */
int keeper_run(const char *const *argv, GError **error);
int inner_run(const char *socket, bool is_pane, GError **error);
