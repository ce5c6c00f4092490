#include "broker/server/leases.h"

#include "base/clock.h"

#define MIN_FIRST_LEASE (10 * SECOND)
/* A holder gets at least this long to learn that its lease has become shorter. */
#define MIN_SHORTENED_LEASE (2 * SECOND)

typedef struct {
    int64_t length, end;
} Lease;

struct Leases {
    GHashTable *by_key;
    int64_t first_end; /* no lease ends before this, so that most ticks need not look at any */
};

Leases *leases_new(void)
{
    Leases *leases = g_new0(Leases, 1);
    leases->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return leases;
}

void leases_free(Leases *leases)
{
    g_hash_table_destroy(leases->by_key);
    g_free(leases);
}

void leases_change(Leases *leases, LeaseChange change, int64_t clock)
{
    if (!change.length) {
        g_hash_table_remove(leases->by_key, change.key);
        return;
    }
    Lease lease = {change.length, clock + MAX(change.length, MIN_FIRST_LEASE)};
    const Lease *existing = g_hash_table_lookup(leases->by_key, change.key);
    if (existing)
        lease.end = MIN(existing->end, clock + MAX(change.length, MIN_SHORTENED_LEASE));
    leases->first_end = MIN(leases->first_end, lease.end);
    g_hash_table_insert(leases->by_key, g_strdup(change.key), g_memdup2(&lease, sizeof lease));
}

void leases_renew(Leases *leases, const char *key, int64_t clock)
{
    Lease *lease = g_hash_table_lookup(leases->by_key, key);
    if (!lease)
        return;
    lease->end = clock + lease->length;
    leases->first_end = MIN(leases->first_end, lease->end);
}

TextList leases_lapsed(Leases *leases, int64_t clock, Arena *arena)
{
    TextList keys = {0};
    if (clock <= leases->first_end)
        return keys;
    leases->first_end = INT64_MAX;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, leases->by_key);
    for (void *key, *lease; g_hash_table_iter_next(&iter, &key, &lease);) {
        leases->first_end = MIN(leases->first_end, ((Lease *)lease)->end);
        if (((Lease *)lease)->end < clock)
            *LIST_PUSH(arena, &keys) = arena_text(arena, key);
    }
    return keys;
}
