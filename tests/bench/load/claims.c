#include "tests/bench/load/claims.h"

struct Claimant {
    Loop *loop;
    GHashTable *taken; /* by all */
    guint tasks;
    void *connection;
    int64_t since;
};

bool claimant_take(Claimant *claimant, int64_t task, size_t body_size)
{
    if (g_hash_table_size(claimant->taken) == claimant->tasks)
        return false;
    if (body_size != BODY_BYTES || !g_hash_table_add(claimant->taken, g_memdup2(&task, sizeof task)))
        give_up("task %" G_GINT64_FORMAT " came altered, or twice", task);
    return true;
}

void claimant_completed(Claimant *claimant)
{
    loop_count(claimant->loop, claimant->since);
    claimant->since = g_get_monotonic_time();
}

void claims_run(Loop *loop, const Dispenser *dispenser, int workers, int tasks)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree Claimant *claimants = g_new(Claimant, workers);
    for (int i = 0; i < workers; i++) {
        claimants[i] = (Claimant){loop, taken, .tasks = (guint)tasks};
        claimants[i].connection = dispenser->open(loop, &claimants[i], i);
    }
    int64_t began = g_get_monotonic_time();
    for (int i = 0; i < workers; i++) {
        claimants[i].since = began;
        dispenser->ask(claimants[i].connection);
    }
    while (loop->timings->len < (guint)tasks)
        loop_turn(loop);
    loop_report(loop, began);
    for (int i = 0; i < workers; i++)
        dispenser->close(claimants[i].connection);
}
