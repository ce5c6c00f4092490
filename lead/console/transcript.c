#include "lead/console/transcript.h"

#include <inttypes.h>

#include "lead/view/view.h"

enum {
    LATEST_ENTRIES = 500,
};

struct Transcript {
    Client *client;
    Terminal *terminal;
    Document *document;
    FeedRead next;
    int64_t call;
    int64_t task;
    bool begun, has_none;
};

/* The marks are those of `lead logs`. */
static void add_entry(Transcript *transcript, const Entry *entry)
{
    Document *document = transcript->document;
    if (!transcript->begun || entry->type == ENTRY_PROMPT ||
        (entry->task && entry->task != transcript->task)) {
        g_autofree char *moment = moment_describe(entry->at);
        g_autofree char *title =
            entry->task ? g_strdup_printf("%s  task %" PRId64, moment, entry->task) : g_strdup(moment);
        document_gap(document);
        document_add(document, "", STYLE_STRONG, title);
        transcript->task = entry->task;
        transcript->begun = true;
    }
    if (entry->type == ENTRY_OUTPUT)
        document_stream(document, document_quote_mark(), STYLE_PLAIN, entry->text);
    else if (entry->type == ENTRY_PROMPT)
        document_add(document, "> ", STYLE_FAINT, entry->text);
    else
        document_add(document, "* ", STYLE_WARNING, entry->text);
}

/* Not feed_follow, which gives up on a broker that stays away. */
static void on_entries(void *data, const void *reply, const GError *error)
{
    Transcript *transcript = data;
    const Feed *feed = reply;
    terminal_touch(transcript->terminal);
    if (error) {
        document_add(transcript->document, "* ", STYLE_BAD, error->message);
        return;
    }
    LIST_EACH (entry, feed->entries)
        add_entry(transcript, entry);
    transcript->next.after = feed->cursor;
    if (!feed->ended)
        transcript->call =
            client_insist(transcript->client, OP_FEED_READ, &transcript->next, on_entries, data);
}

static void on_measured(void *data, const void *reply, const GError *error)
{
    Transcript *transcript = data;
    int64_t entries = reply ? ((const Outlook *)reply)->entries : 0;
    transcript->has_none = !entries;
    if (entries > LATEST_ENTRIES) {
        g_autofree char *note =
            g_strdup_printf("`lead logs %s` has what came before.", transcript->next.member);
        document_add(transcript->document, "* ", STYLE_FAINT, note);
    }
    on_entries(data, &(Feed){.cursor = MAX(entries - LATEST_ENTRIES, 0)}, error);
}

Transcript *transcript_follow(Client *client, Terminal *terminal, const char *member)
{
    Transcript *transcript = g_new(Transcript, 1);
    *transcript = (Transcript){
        .client = client,
        .terminal = terminal,
        .document = document_new(true),
        .next = {.stream = FEED_TRANSCRIPT, .member = g_strdup(member), .wait = true},
        .call = client_insist(client, OP_TEAM_WATCH, &(TeamWatch){.member = member}, on_measured, transcript),
    };
    return transcript;
}

void transcript_free(Transcript *transcript)
{
    client_forget(transcript->client, transcript->call);
    document_free(transcript->document);
    g_free((char *)transcript->next.member);
    g_free(transcript);
}

Document *transcript_document(const Transcript *transcript)
{
    return transcript->document;
}

void transcript_draw(Transcript *transcript, Area area)
{
    document_draw(transcript->document, area);
    Pen pen = pen_at(area, 0);
    if (transcript->has_none && document_is_empty(transcript->document))
        pen_putf(&pen, STYLE_FAINT, "%s has had no turn yet.", transcript->next.member);
}
