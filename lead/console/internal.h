/*
 * What the files of the console share. Each tab shows a list, and the details of the selected row in a pane
 * beside or below the list.
 */
#pragma once

#include <inttypes.h>

#include "client/model/team_directory.h"
#include "client/model/team_model.h"
#include "lead/console/actions.h"
#include "lead/console/grid.h"
#include "lead/console/input.h"
#include "lead/console/labels.h"
#include "lead/console/transcript.h"
#include "lead/core/lead.h"
#include "lead/render/records.h"

typedef struct Console Console;
typedef struct BacklogWatch BacklogWatch;

typedef enum {
    TAB_MEMBERS,
    TAB_TASKS,
    TAB_MESSAGES,
    TAB_APPROVALS,
    TAB_TEAMS,
    TAB_BACKLOG,
    TAB_COUNT,
} TabId;

/* A key and its action. The help page and the hints are made from arrays of these, which end with a zeroed
 * one. */
typedef struct {
    int keys[2];
    const char *label;
    const char *hint; /* a word for the hints on the bottom line, or NULL */
    const char *help;
    void (*act)(Console *console);
} Binding;

typedef struct {
    const char *title;
    const char *if_empty;
    const Binding *bindings;
    /* Counts the rows of the tasks or messages tab, which are in a cache. Other tabs use `shown`. */
    int64_t (*rows)(const Console *console);
    /* For a tab that uses `shown`, this is the offset of the id within an item. */
    size_t id_offset;
    /* Adds the rows that are on the screen, from `first` up to but not including `end`. */
    void (*fill_rows)(Console *console, Grid *grid, int64_t first, int64_t end);
    /* Updates the selected row's details, and returns their title, or NULL if it has none. May be NULL. */
    const char *(*update_detail)(Console *console, Arena *arena);
    /* Rebuilds the rows after the list or the query has changed. */
    void (*filter_rows)(Console *console);

    /* Whether the key applies to the selected row, and so gets a hint. May be NULL if all keys apply. */
    bool (*key_applies)(const Console *console, int key);
    /* Returns a heading for the list, in place of `title`. May be NULL. */
    const char *(*summarise)(const Console *console, Arena *arena);
} TabKind;

extern const TabKind MEMBERS_TAB, TASKS_TAB, MESSAGES_TAB, APPROVALS_TAB, TEAMS_TAB, BACKLOG_TAB;

typedef struct {
    const TabKind *kind;
    Cursor cursor;
    char *query;
    GPtrArray *shown; /* for members, approvals and teams: the items that match the query, in order */
    int64_t selected; /* the id of the item that the cursor stays on when the rows change */
    Document *document;
    int64_t detail_id; /* the id of the item that `document` describes */
} Tab;

/* The places where the user types text. */
typedef enum {
    INPUT_LINE,
    INPUT_SEARCH,
    INPUT_BROADCAST,
    INPUT_SUBJECT,
    INPUT_TASK_OPTIONS,
    INPUT_MEMBER,
    INPUT_TEAM,
    INPUT_REJECT_FEEDBACK,
    INPUT_APPROVE_FEEDBACK,
    INPUT_BUDGET,
    INPUT_ANSWER,
    INPUT_COUNT,
} InputField;

/* A question on the bottom line, which receives all keys until it is answered or cancelled. */
typedef struct Prompt {
    const char *label, *placeholder;
    /* What the question is about. The prompt keeps this because the selection may change while it is open. */
    const char *target;
    int64_t id;
    InputField field;
    bool yes_or_no, may_be_blank;
    void (*answered)(Console *console, const struct Prompt *prompt, const char *answer);
} Prompt;

/* Counts the letters that were pressed as keys in quick succession. */
typedef struct {
    int letters, last;
    int64_t at;
} TypedKeys;

/* What the console keeps about the current team besides its model. It is reset on a switch of teams. */
typedef struct {
    Transcript *transcript; /* of the selected member */
    int64_t task_call;      /* the request for the selected task's details */
    bool task_is_current;   /* that request was sent after the team last changed */
    int64_t blocker;        /* the selected task's first blocker */
    Receipt receipt;        /* the receipt that the selected message's details show */
    int64_t approvals_seen; /* the bell rings for approvals with a higher id */
    bool lacks_host, is_archived;
} TeamDetails;

struct Console {
    Lead *lead;
    Client *client; /* for requests that concern no particular team */
    Terminal *terminal;
    ActionQueue *actions;
    TeamDirectory *directory;
    BacklogWatch *backlog;
    TeamModel *team; /* NULL while no team is selected */
    TeamDetails details;
    bool has_tried_to_connect;

    Tab tabs[TAB_COUNT];
    TabId current;
    bool is_zoomed, is_writing, in_delegate_mode;
    TypedKeys typed_keys;
    Input *line, *answer;
    Prompt prompt; /* open if it has `answered` */
    Arena *prompt_arena;
    char *unsent[INPUT_COUNT]; /* the text of actions that failed, which is offered again */
    Document *page;            /* the help or a diff, which covers the tabs; NULL unless one is open */
    const char *page_title;
    Document *notice;
};

/* console.c */
void console_select_team(Console *console, const TeamView *team);
/* A team's tabs need a team, and the backlog's tab needs an item. */
bool console_has_tab(const Console *console, TabId tab);
void console_show(Console *console, TabId tab);
int64_t tab_rows(const Console *console, TabId id);
/* For a tab with `shown`: the item under the cursor, or NULL. */
const void *tab_item(const Tab *tab);
/* Moves the cursor to this row, and remembers its item in `selected`. */
void tab_select(Console *console, TabId id, int64_t row);
/* After `shown` has been rebuilt: the row of the selected item, or `fallback` if that item is gone. */
int64_t tab_find_selected(const Tab *tab, int64_t fallback);
void console_notify(Console *console, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Runs the action for the current team. */
void console_act(Console *console, Action action);
void console_action_ended(void *data, const Action *action, const char *message, const GError *error);
/* The details of the selected row, or NULL. */
Document *console_document(Console *console);

/* Opens an empty page in place of the tabs. `title` must be a static text. */
Document *console_open_page(Console *console, const char *title);

/* diffs.c */
/* Asks for the diff of a member, of a task, or with neither of the team. diffs_show gets the answer. */
void diffs_open(Console *console, const char *member, int64_t task);
void diffs_show(Console *console, const char *json);

/* frame.c */
void frame_draw(void *data, Area screen);

/* keys.c */
extern const Binding GLOBAL_BINDINGS[];
void keys_press(void *data, const KeyPress *press);
/* Whether the last keys look like a word that was meant for the input line. */
bool keys_look_like_a_word(const Console *console);

/* compose.c */
void prompt_open(Console *console, const Prompt *prompt);
void prompt_close(Console *console);
void prompt_press(Console *console, const KeyPress *press);
void prompt_draw(Console *console, Pen pen);
void compose_begin(Console *console);
void compose_submit(Console *console);
void compose_draw(Console *console, Pen pen);
void compose_broadcast(Console *console);
void compose_task(Console *console);
void compose_member(Console *console);
void compose_team(Console *console);

/* members.c */
const Member *members_selected(const Console *console);
/* Selects the member and shows its tab. Returns false if the member is not among the rows. */
bool members_select(Console *console, const char *name);
/* Returns whether the selected member was working. */
bool members_interrupt_if_working(Console *console);
/* The selected member, or NULL if that is the built-in merger, which accepts no messages or tasks. */
const Member *members_recipient(const Console *console);

/* tasks.c */
/* The id of the first running task, or else of a task that waits for an approval, or else 0. */
int64_t tasks_most_relevant(const Console *console);
/* Draws the tasks around the most relevant one, without a cursor. */
void tasks_draw_overview(Console *console, Area area, Arena *arena);

/* approvals.c */
const char *approval_caption(const Approval *approval, Arena *arena);
void approvals_read_next(Console *console);
/* The first open approval for this task, or NULL. */
const Approval *approvals_of_task(const Console *console, int64_t task);

/* backlog.c */
void backlog_watch_begin(Console *console);
void backlog_watch_end(Console *console);
bool backlog_has_items(const Console *console);
/* How many things in the backlog need the user. */
int64_t backlog_count_needs(const Console *console);

/* teams.c */
void teams_draw_welcome(Area area);
