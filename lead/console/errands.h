/*
 * What the user has done is carried out by `lead` commands, in children. So it has the same hooks, settings
 * and refusals as on the command line, and the screen never waits for it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Errands Errands;

typedef struct {
    const char *team;         /* may be NULL */
    const char *const *words; /* after `lead` */
    const char *input;        /* what a word `-` stands for */
    bool in_order;            /* it starts only when earlier ones of this kind have ended */
    /* What the user typed, which is given back if the errand fails; and a number for where it was typed. */
    const char *typed;
    int origin;
} Errand;

/* `said` is what the command printed. */
typedef void (*ErrandEnded)(void *data, const Errand *errand, bool succeeded, const char *said);

Errands *errands_new(ErrandEnded ended, void *data);
/* Waits for those that have not ended, and prints their failures in place of calling back. */
void errands_finish(Errands *errands);

void errands_add(Errands *errands, const Errand *errand);
void errands_send(Errands *errands, const char *team, const char *to, const char *text);
void errands_interrupt(Errands *errands, const char *team, const char *member);
