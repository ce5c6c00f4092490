/* Watching a team: its status, its events and its members' transcripts. */
#include <glib-unix.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "lead/cli/flags.h"
#include "lead/render/dashboard.h"
#include "lead/render/records.h"

static void print_welcome(void)
{
    puts("There is no team yet. To begin:\n\n"
         "  lead run audit          Check this machine's health with a squad of workers\n"
         "  lead blueprint list     See which squads are ready to run\n"
         "  lead team create NAME   Put a team together by hand\n"
         "  lead --help             See every command");
}

static bool print_all_teams(Invocation *cli, GError **error)
{
    DashboardList teams = {0};
    TeamViewList archived = {0};
    if (!lead_status_of_all(cli->lead, false, &teams, error))
        return false;
    const char *gap = "";
    LIST_EACH (dashboard, teams) {
        if (dashboard->team.team.state == TEAM_ARCHIVED) {
            *LIST_PUSH(cli->arena, &archived) = dashboard->team;
            continue;
        }
        fputs(gap, stdout);
        dashboard_print(&cli->screen, dashboard, true);
        gap = "\n";
    }
    if (archived.len)
        fputs(gap, stdout);
    screen_list(&cli->screen, &TEAM_FORMAT, &archived, NULL);
    if (!teams.len)
        print_welcome();
    return true;
}

static bool run_status(Invocation *cli, GError **error)
{
    bool all = flag_is_set(cli, "all");
    if (cli->screen.json) {
        json_t *status = status_describe(cli->lead, all, error);
        if (status)
            screen_document(&cli->screen, status);
        return status != NULL;
    }
    if (all)
        return print_all_teams(cli, error);
    Dashboard dashboard;
    if (!lead_status(cli->lead, &dashboard, error))
        return false;
    if (dashboard.team.team.id)
        dashboard_print(&cli->screen, &dashboard, flag_is_set(cli, "team"));
    else
        print_welcome();
    return true;
}

typedef struct {
    const Screen *screen;
    bool is_mid_line; /* the last piece of output did not end its line */
    bool has_begun;
    int64_t task;
} Transcript;

static gboolean on_reader_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                               G_GNUC_UNUSED void *data)
{
    raise(SIGPIPE);
    return G_SOURCE_REMOVE;
}

static bool read_feed(Invocation *cli, const FeedRead *from, Visit print, void *data, GError **error)
{
    /* This lets `--follow | grep -m1` end with its reader, and not only at the next write. */
    if (from->wait)
        g_unix_fd_add(STDOUT_FILENO, G_IO_ERR | G_IO_HUP, on_reader_gone, NULL);
    return lead_visit_feed(cli->lead, from, print, data, error);
}

static bool print_events(void *data, const void *batch, GError **error)
{
    const Screen *screen = data;
    LIST_EACH (event, ((const Feed *)batch)->events) {
        if (screen->json)
            screen_line(screen, json_encode(&EVENT_TYPE, event));
        else
            event_print(screen, event);
    }
    return screen_flush(screen, error);
}

static bool run_events(Invocation *cli, GError **error)
{
    FeedRead from = {.stream = FEED_EVENTS, .wait = flag_is_set(cli, "follow")};
    return flag_field(cli, "since", &FEED_READ_TYPE, "after", &from, error) &&
           read_feed(cli, &from, print_events, &cli->screen, error);
}

static void end_line(Transcript *transcript)
{
    if (transcript->is_mid_line)
        putchar('\n');
    transcript->is_mid_line = false;
}

/* Every line gets its speaker's mark, so that an agent cannot forge a prompt or a note. */
static void print_marked(Transcript *transcript, const char *mark, Style style, const char *text)
{
    g_autofree char *sanitized = text_for_terminal(text ? text : "");
    for (char *line = sanitized; *line;) {
        size_t size = strcspn(line, "\n");
        bool ends_line = line[size] == '\n';
        line[size] = '\0';
        if (!transcript->is_mid_line)
            screen_put(transcript->screen, STYLE_FAINT, mark);
        screen_put(transcript->screen, style, line);
        transcript->is_mid_line = true;
        if (ends_line)
            end_line(transcript);
        line += size + ends_line;
    }
}

static void print_entry(Transcript *transcript, const Entry *entry)
{
    if (!transcript->has_begun || entry->type == ENTRY_PROMPT ||
        (entry->task && entry->task != transcript->task)) {
        g_autofree char *moment = moment_describe(entry->at);
        g_autofree char *title = entry->task ? g_strdup_printf("%s  task %" PRId64 "\n", moment, entry->task)
                                             : g_strconcat(moment, "\n", NULL);
        end_line(transcript);
        screen_put(transcript->screen, STYLE_STRONG, title);
        transcript->task = entry->task;
        transcript->has_begun = true;
    }
    if (entry->type == ENTRY_OUTPUT) {
        print_marked(transcript, "  | ", STYLE_PLAIN, entry->text);
        return;
    }
    bool prompt = entry->type == ENTRY_PROMPT;
    end_line(transcript);
    print_marked(transcript, prompt ? "  > " : "  * ", prompt ? STYLE_FAINT : STYLE_WARNING, entry->text);
    end_line(transcript);
}

static bool print_entries(void *data, const void *batch, GError **error)
{
    Transcript *transcript = data;
    LIST_EACH (entry, ((const Feed *)batch)->entries) {
        if (transcript->screen->json)
            screen_line(transcript->screen, json_encode(&ENTRY_TYPE, entry));
        else
            print_entry(transcript, entry);
    }
    return screen_flush(transcript->screen, error);
}

static bool run_logs(Invocation *cli, GError **error)
{
    FeedRead from = {
        .stream = FEED_TRANSCRIPT,
        .member = invocation_word(cli, 0),
        .wait = flag_is_set(cli, "follow"),
    };
    Transcript transcript = {.screen = &cli->screen};
    bool succeeded = read_feed(cli, &from, print_entries, &transcript, error);
    end_line(&transcript);
    if (succeeded && !transcript.has_begun)
        screen_say(&cli->screen, "%s has had no turn.", from.member);
    return succeeded;
}

const Command STATUS_COMMANDS[] = {
    {
        .name = "status",
        .summary = "Show how the team is doing, and what waits for you",
        .example = "lead status\nlead status --all",
        .groups = {OPTIONS({"all", NULL, "Every team, wherever it was made", 0})},
        .run = run_status,
    },
    {
        .name = "events",
        .summary = "Show every change to the team, in order",
        .details = "With --json, each event is one line.",
        .example = "lead events --follow",
        .groups = {OPTIONS({"follow", NULL, "Go on until the team is archived", 'f'},
                           {"since", "SEQ", "Only the events after this one", 0})},
        .run = run_events,
    },
    {
        .name = "logs",
        .arguments = "NAME",
        .summary = "Show a member's transcript",
        .details =
            "`>` marks what the member was told, `|` what it wrote, and `*` a note from squadbus. With "
            "--json, each entry is one line.",
        .example = "lead logs alice --follow",
        .groups = {OPTIONS({"follow", NULL, "Go on until the team is archived", 'f'})},
        .run = run_logs,
    },
    {0},
};
