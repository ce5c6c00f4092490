#include "worker-shim/proxy/resolver.h"

#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "client/step.h"
#include "schemas/network.h"

#define CACHE_LIFETIME (30 * SECOND)

enum {
    TIMEOUT_SECONDS = 20,
    MAX_CACHED_LOOKUPS = 64,
};

typedef struct {
    Resolver *resolver;
    GString *output;
    int64_t expires; /* 0 while its child runs */
} Lookup;

typedef struct {
    Lookup *lookup;
    Resolved resolved;
    void *data;
} Waiter;

struct Resolver {
    Children *children;
    GHashTable *lookups; /* by name */
    GQueue waiters;
};

static void lookup_free(void *lookup)
{
    g_string_free(((Lookup *)lookup)->output, TRUE);
    g_free(lookup);
}

Resolver *resolver_new(Children *children)
{
    Resolver *resolver = g_new(Resolver, 1);
    *resolver =
        (Resolver){children, .lookups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, lookup_free)};
    return resolver;
}

void resolver_free(Resolver *resolver)
{
    g_queue_clear_full(&resolver->waiters, g_free);
    g_hash_table_destroy(resolver->lookups);
    g_free(resolver);
}

static void deliver_addresses(const char *lines, Resolved resolved, void *data)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(GStrv) texts = g_strsplit(lines, "\n", -1);
    AddressList addresses = {0};
    Address address;
    for (char **text = texts; *text; text++)
        if (address_parse(*text, &address))
            *LIST_PUSH(arena, &addresses) = address;
    resolved(data, addresses);
}

static void on_output(void *lookup, ChildStream stream, const char *bytes, size_t size)
{
    if (stream == STREAM_OUTPUT)
        g_string_append_len(((Lookup *)lookup)->output, bytes, (gssize)size);
}

/* A callback may ask again, and so change the waiters and the lookups. */
static void on_exited(void *data, int status)
{
    Lookup *lookup = data;
    GQueue *waiters = &lookup->resolver->waiters, finished_waiters = G_QUEUE_INIT;
    g_autofree char *lines = g_strdup(status ? "" : lookup->output->str);
    lookup->expires = clock_monotonic() + (*lines ? CACHE_LIFETIME : 0);
    for (guint left = waiters->length; left; left--) {
        Waiter *waiter = g_queue_pop_head(waiters);
        g_queue_push_tail(waiter->lookup == lookup ? &finished_waiters : waiters, waiter);
    }
    for (Waiter *waiter; (waiter = g_queue_pop_head(&finished_waiters)); g_free(waiter))
        deliver_addresses(lines, waiter->resolved, waiter->data);
}

static gboolean should_evict(G_GNUC_UNUSED void *name, void *data, void *resolver)
{
    const Lookup *lookup = data;
    return lookup->expires && (lookup->expires <= clock_monotonic() ||
                               g_hash_table_size(((Resolver *)resolver)->lookups) > MAX_CACHED_LOOKUPS);
}

static Lookup *start_lookup(Resolver *resolver, const char *host)
{
    g_autoptr(Arena) arena = arena_new();
    Lookup *lookup = g_new(Lookup, 1);
    *lookup = (Lookup){resolver, .output = g_string_new(NULL)};
    g_hash_table_insert(resolver->lookups, g_strdup(host), lookup);
    Program program =
        step_program("step", "resolve", &PAIR_TYPE, &(Pair){.name = "host", .value = host}, arena);
    if (children_start(resolver->children, &program, &(ChildWatcher){on_output, on_exited, .data = lookup},
                       NULL) < 0)
        lookup->expires = clock_monotonic();
    return lookup;
}

void resolver_ask(Resolver *resolver, const char *host, Resolved resolved, void *data)
{
    Address address;
    if (g_str_equal(host, LOCALHOST) || address_parse(host, &address)) {
        deliver_addresses(g_str_equal(host, LOCALHOST) ? "127.0.0.1\n::1" : host, resolved, data);
        return;
    }
    g_hash_table_foreach_remove(resolver->lookups, should_evict, resolver);
    Lookup *lookup = g_hash_table_lookup(resolver->lookups, host);
    if (!lookup)
        lookup = start_lookup(resolver, host);
    if (lookup->expires)
        deliver_addresses(lookup->output->str, resolved, data);
    else
        g_queue_push_tail(&resolver->waiters, g_memdup2(&(Waiter){lookup, resolved, data}, sizeof(Waiter)));
}

void resolver_cancel(Resolver *resolver, void *data)
{
    for (GList *at = resolver->waiters.head; at; at = at->next) {
        if (((Waiter *)at->data)->data == data) {
            g_free(at->data);
            g_queue_delete_link(&resolver->waiters, at);
            return;
        }
    }
}

int step_resolve(void)
{
    g_autoptr(Arena) arena = arena_new();
    Pair job = {0};
    struct addrinfo *found;
    alarm(TIMEOUT_SECONDS);
    if (!step_read_job(&PAIR_TYPE, &job, arena, NULL) ||
        getaddrinfo(job.value, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return STATUS_FAILED;
    char *text = arena_alloc(arena, NI_MAXHOST);
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next)
        if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text, NI_MAXHOST, NULL, 0, NI_NUMERICHOST) == 0)
            puts(text);
    freeaddrinfo(found);
    return STATUS_DONE;
}
