/* Workers that each hold one task at a time, complete it at once, and ask for the next in the same write. */
#pragma once

#include "tests/bench/load/loop.h"

typedef struct Claimant Claimant;

/* How one server hands out tasks. */
typedef struct {
    /* Returns once it is connected. */
    void *(*open)(Loop *loop, Claimant *claimant, int number);
    void (*ask)(void *connection);
    void (*close)(void *connection);
} Dispenser;

extern const Dispenser SQUADBUS_DISPENSER, BEANSTALKD_DISPENSER;

/* Gives up if anyone has had this task before. False if enough have been taken, and it is to be left. */
bool claimant_take(Claimant *claimant, int64_t task, size_t body_size);
/* The server has told it that the completion is stored. */
void claimant_completed(Claimant *claimant);

void claims_run(Loop *loop, const Dispenser *dispenser, int workers, int tasks);
