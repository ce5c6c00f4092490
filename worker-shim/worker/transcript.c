#include "worker-shim/worker/transcript.h"

#include "base/text.h"
#include "worker-shim/exec/pane_terminal.h"

enum {
    FLUSH_MS = 50,
    /* An entry this long is within LIMIT_TEXT_BYTES even if every byte has to be replaced. */
    MAX_ENTRY_BYTES = LIMIT_TEXT_BYTES / 4,
    MAX_UTF8_CHARACTER_BYTES = 4,
};

struct Transcript {
    Client *client;
    Arena *arena;
    TranscriptAppend unsent;
    GString *output; /* output that is not yet in an entry */
    int64_t task;
    size_t turn_bytes;
    guint timer;
    PaneTerminal *terminal;
};

Transcript *transcript_new(Client *client)
{
    Transcript *transcript = g_new(Transcript, 1);
    *transcript = (Transcript){.client = client, .arena = arena_new(), .output = g_string_new(NULL)};
    transcript->terminal = pane_terminal_open();
    return transcript;
}

void transcript_free(Transcript *transcript)
{
    g_clear_handle_id(&transcript->timer, g_source_remove);
    pane_terminal_close(transcript->terminal);
    g_string_free(transcript->output, TRUE);
    arena_free(transcript->arena);
    g_free(transcript);
}

static void add_entry(Transcript *transcript, EntryKind kind, char *text)
{
    pane_terminal_show(transcript->terminal, kind, text);
    *LIST_PUSH(transcript->arena, &transcript->unsent.entries) =
        (Entry){.type = kind, .task = transcript->task, .text = arena_take(transcript->arena, text)};
}

/* How many bytes at the end are the beginning of a character whose rest has yet to come. */
static size_t partial_character_bytes(const GString *output)
{
    for (size_t count = 1; count < MAX_UTF8_CHARACTER_BYTES && count <= output->len; count++) {
        const char *start = output->str + output->len - count;
        if (*start && g_utf8_get_char_validated(start, (gssize)count) == (gunichar)-2)
            return count;
    }
    return 0;
}

static void output_to_entry(Transcript *transcript, bool more_may_come)
{
    GString *output = transcript->output;
    gssize size = (gssize)(output->len - (more_may_come ? partial_character_bytes(output) : 0));
    if (size)
        add_entry(transcript, ENTRY_OUTPUT, g_utf8_make_valid(output->str, size));
    g_string_erase(output, 0, size);
}

static void send_entries(Transcript *transcript)
{
    g_clear_handle_id(&transcript->timer, g_source_remove);
    if (!transcript->unsent.entries.len)
        return;
    client_send_retrying(transcript->client, OP_TRANSCRIPT_APPEND, &transcript->unsent, NULL, NULL);
    arena_free(transcript->arena);
    transcript->arena = arena_new();
    transcript->unsent = (TranscriptAppend){0};
}

static gboolean on_timer(void *data)
{
    output_to_entry(data, true);
    send_entries(data);
    return G_SOURCE_REMOVE;
}

static void flush_soon(Transcript *transcript)
{
    if (!transcript->timer)
        transcript->timer = g_timeout_add(FLUSH_MS, on_timer, transcript);
}

static void add_text(Transcript *transcript, EntryKind kind, const char *text)
{
    output_to_entry(transcript, false);
    add_entry(transcript, kind, text_clip(text, LIMIT_TEXT_BYTES));
    flush_soon(transcript);
}

void transcript_begin_turn(Transcript *transcript, int64_t task, const char *prompt)
{
    transcript->task = task;
    transcript->turn_bytes = 0;
    add_text(transcript, ENTRY_PROMPT, prompt);
}

void transcript_output(Transcript *transcript, const char *bytes, size_t size)
{
    if (transcript->turn_bytes > LIMIT_TEXT_BYTES)
        return;
    transcript->turn_bytes += size;
    g_string_append_len(transcript->output, bytes, (gssize)size);
    if (transcript->output->len >= MAX_ENTRY_BYTES)
        output_to_entry(transcript, true);
    if (transcript->turn_bytes > LIMIT_TEXT_BYTES)
        transcript_note(transcript, "The rest of this turn's output is left out here.");
    flush_soon(transcript);
}

void transcript_note(Transcript *transcript, const char *text)
{
    add_text(transcript, ENTRY_NOTE, text);
}

void transcript_flush(Transcript *transcript)
{
    output_to_entry(transcript, false);
    send_entries(transcript);
}
