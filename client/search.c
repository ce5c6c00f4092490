#include "client/search.h"

#include "base/clock.h"
#include "base/endpoint.h"
#include "schemas/protocol.h"

/* TCP waits longer and longer to repeat what was lost, so a new connection finds a healed network sooner. */
#define REOPEN_AFTER (4 * SECOND)
/* No request of a client has this id, so the client ignores the reply. */
#define PING_ID INT64_MAX

enum {
    PING_INTERVAL_MS = 200,
};

typedef struct {
    Search *search;
    char *address;
    Link *link;
    int64_t pinged_at; /* on clock_monotonic; 0 while no ping is unanswered */
    bool prefers_ipv6, was_reached;
} Candidate;

struct Search {
    void *context;
    const Credentials *credentials;
    int64_t identity;
    SearchListener listener;
    GPtrArray *candidates;
    guint timer;
};

static void candidate_free(void *data)
{
    Candidate *candidate = data;
    g_clear_pointer(&candidate->link, link_free);
    g_free(candidate->address);
    g_free(candidate);
}

static void on_connected(void *data)
{
    ((Candidate *)data)->was_reached = true;
}

static void on_received(void *data, const ReplyFrame *frame)
{
    Candidate *candidate = data;
    SearchListener listener = candidate->search->listener;
    if (frame->standby)
        listener.turned_away(listener.data, frame);
    if (frame->reset)
        return;
    Link *link = g_steal_pointer(&candidate->link);
    if (!listener.found(listener.data, link, frame))
        candidate->link = link;
}

static void close_link(Candidate *candidate)
{
    g_clear_pointer(&candidate->link, link_free);
    /* A name may have addresses of both kinds, and the broker may listen on either. */
    if (candidate->address && !candidate->was_reached && endpoint_has_name(candidate->address))
        candidate->prefers_ipv6 = !candidate->prefers_ipv6;
    candidate->was_reached = false;
}

static void on_lost(void *data, LinkLoss loss)
{
    Candidate *candidate = data;
    SearchListener listener = candidate->search->listener;
    candidate->pinged_at = 0;
    if (loss == LOSS_STANDBY)
        return;
    close_link(candidate);
    listener.failed(listener.data, candidate->address, loss);
}

static void ping(Candidate *candidate)
{
    const Search *search = candidate->search;
    int64_t now = clock_monotonic();
    if (candidate->pinged_at && now - candidate->pinged_at < REOPEN_AFTER)
        return;
    if (candidate->pinged_at)
        close_link(candidate);
    if (!candidate->link)
        candidate->link =
            link_open(search->context, search->credentials, candidate->address, candidate->prefers_ipv6,
                      &(LinkListener){on_connected, on_received, on_lost, candidate});
    candidate->pinged_at = now;
    if (!candidate->link)
        return;
    g_autoptr(Arena) arena = arena_new();
    RequestFrame frame = {.client = search->identity};
    *LIST_PUSH(arena, &frame.requests) = (Request){.id = PING_ID, .op = OPS[OP_PING].name};
    link_send(candidate->link, &frame);
}

static gboolean on_timer(void *data)
{
    const Search *search = data;
    for (guint i = 0; i < search->candidates->len; i++)
        ping(search->candidates->pdata[i]);
    return G_SOURCE_CONTINUE;
}

Search *search_new(void *context, const Credentials *credentials, int64_t identity,
                   const SearchListener *listener)
{
    Search *search = g_new(Search, 1);
    *search = (Search){context,
                       credentials,
                       identity,
                       *listener,
                       g_ptr_array_new_with_free_func(candidate_free),
                       g_timeout_add(PING_INTERVAL_MS, on_timer, search)};
    return search;
}

void search_free(Search *search)
{
    g_source_remove(search->timer);
    g_ptr_array_unref(search->candidates);
    g_free(search);
}

void search_add(Search *search, const char *address)
{
    for (guint i = 0; i < search->candidates->len; i++)
        if (g_strcmp0(((Candidate *)search->candidates->pdata[i])->address, address) == 0)
            return;
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){search, .address = g_strdup(address)};
    g_ptr_array_add(search->candidates, candidate);
    ping(candidate);
}
