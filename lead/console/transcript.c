#include "lead/console/transcript.h"

#include <inttypes.h>
#include <string.h>

#include "client/model/pager.h"
#include "lead/render/listing.h"

enum {
    LATEST_ENTRIES = 500,
    LINES_PER_SECTION = 6,
};

struct Transcript {
    Client *client;
    Terminal *terminal;
    Document *document;
    char *member;
    Pager *feed;
    int64_t task;
    int64_t team, call;
    bool has_heading, had_no_entries, whole_prompts;
};

/* Most of a prompt is standing instructions, so the summary keeps only its headings and quotations. */
static char *summarize_prompt(const char *prompt)
{
    g_auto(GStrv) lines = g_strsplit(prompt ? prompt : "", "\n", -1);
    g_autoptr(GString) summary = g_string_new(NULL);
    size_t trailing_heading =
        0; /* the start of a last heading without quotations, which is standing advice */
    int quoted = 0;
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "## ")) {
            trailing_heading = summary->len;
            quoted = 0;
            g_string_append_printf(summary, "%s\n", *line + strlen("## "));
        } else if (**line == '>' && quoted++ <= LINES_PER_SECTION) {
            trailing_heading = 0;
            g_string_append_printf(summary, " %s\n", quoted > LINES_PER_SECTION ? " ..." : *line + 1);
        }
    }
    return summary->len ? g_strndup(summary->str, trailing_heading ? trailing_heading : summary->len)
                        : g_strdup(prompt);
}

static void add_prompt(Transcript *transcript, const char *prompt)
{
    g_autofree char *summary = transcript->whole_prompts ? NULL : summarize_prompt(prompt);
    document_add(transcript->document, "> ", STYLE_FAINT, summary ? summary : prompt);
}

/* Uses the same marks as `lead logs`. */
static void add_entry(Transcript *transcript, const Entry *entry)
{
    Document *document = transcript->document;
    if (!transcript->has_heading || entry->type == ENTRY_PROMPT ||
        (entry->task && entry->task != transcript->task)) {
        g_autofree char *moment = moment_describe(entry->at);
        g_autofree char *title =
            entry->task ? g_strdup_printf("%s  task %" PRId64, moment, entry->task) : g_strdup(moment);
        document_add_gap(document);
        document_add(document, "", STYLE_STRONG, title);
        transcript->task = entry->task;
        transcript->has_heading = true;
    }
    if (entry->type == ENTRY_OUTPUT)
        document_append(document, document_quote_mark(), STYLE_PLAIN, entry->text);
    else if (entry->type == ENTRY_PROMPT)
        add_prompt(transcript, entry->text);
    else
        document_add(document, "* ", STYLE_WARNING, entry->text);
}

static void on_entries(void *data, const void *page, const GError *error)
{
    Transcript *transcript = data;
    const Feed *feed = page;
    if (error)
        document_add(transcript->document, "* ", STYLE_BAD, error->message);
    else
        LIST_EACH (entry, feed->entries)
            add_entry(transcript, entry);
    terminal_redraw(transcript->terminal);
}

static void on_length_known(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Transcript *transcript = data;
    int64_t entries = reply ? ((const Outlook *)reply)->entries : 0;
    FeedRead from = {FEED_TRANSCRIPT, transcript->member, .after = MAX(entries - LATEST_ENTRIES, 0),
                     .wait = true};
    g_autofree char *note = g_strdup_printf("`lead logs %s` has what came before.", transcript->member);
    if (from.after)
        document_add(transcript->document, "* ", STYLE_FAINT, note);
    transcript->had_no_entries = !entries;
    transcript->feed = pager_start(transcript->client, OP_FEED_READ, &from, on_entries, transcript);
    terminal_redraw(transcript->terminal);
}

static void request_length(Transcript *transcript)
{
    TeamWatch request = {.member = transcript->member};
    transcript->call = client_send(transcript->client, OP_TEAM_WATCH, &request, on_length_known, transcript);
}

void transcript_toggle_prompts(Transcript *transcript)
{
    client_forget(transcript->client, transcript->call);
    g_clear_pointer(&transcript->feed, pager_free);
    /* Only closing the connection withdraws the feed's waiting request. */
    Client *old = transcript->client;
    transcript->client = client_open_persistent(old, transcript->team);
    client_free(old);
    document_clear(transcript->document, false);
    transcript->whole_prompts = !transcript->whole_prompts;
    transcript->has_heading = false;
    request_length(transcript);
}

Transcript *transcript_follow(const Client *base_client, int64_t team, const char *member, Terminal *terminal)
{
    Transcript *transcript = g_new(Transcript, 1);
    *transcript = (Transcript){
        .client = client_open_persistent(base_client, team),
        .terminal = terminal,
        .team = team,
        .document = document_new(true),
        .member = g_strdup(member),
    };
    request_length(transcript);
    return transcript;
}

void transcript_free(Transcript *transcript)
{
    g_clear_pointer(&transcript->feed, pager_free);
    client_free(transcript->client);
    document_free(transcript->document);
    g_free(transcript->member);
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
    if (transcript->had_no_entries && document_is_empty(transcript->document))
        pen_putf(&pen, STYLE_FAINT, "%s has had no turn yet.", transcript->member);
}
