/* What the parts of the console share. Each tab is a list and, beside or under it, the chosen row in full. */
#pragma once

#include <inttypes.h>

#include "lead/console/catalog.h"
#include "lead/console/errands.h"
#include "lead/console/figures.h"
#include "lead/console/grid.h"
#include "lead/console/input.h"
#include "lead/console/ledger.h"
#include "lead/console/transcript.h"
#include "lead/console/watch.h"
#include "lead/core/lead.h"
#include "lead/render/records.h"

typedef struct Console Console;

typedef enum {
    TAB_MEMBERS,
    TAB_TASKS,
    TAB_MESSAGES,
    TAB_APPROVALS,
    TAB_TEAMS,
    TAB_COUNT,
} TabId;

/* A list of them ends with a zeroed one. Help and the bottom line are made from these. */
typedef struct {
    int keys[2];
    const char *label;
    const char *hint; /* a word for the bottom line, or NULL */
    const char *help;
    void (*act)(Console *console);
} Binding;

typedef struct {
    const char *title;
    const char *if_empty;
    const Binding *bindings;
    int64_t (*rows)(const Console *console);
    /* `first` to `end` are the rows on the screen. */
    void (*fill)(Console *console, Grid *grid, int64_t first, int64_t end);
    /* Brings the chosen row's document up to date, and returns its title; NULL if it has none. */
    const char *(*describe)(Console *console, Arena *arena);
    /* After the search has changed. */
    void (*sift)(Console *console);
    /* After the user has moved the cursor. May be NULL. */
    void (*moved)(Console *console);
    /* Whether the key is of use on the chosen row, and so is hinted at. May be NULL. */
    bool (*offers)(const Console *console, int key);
} TabKind;

extern const TabKind MEMBERS_TAB, TASKS_TAB, MESSAGES_TAB, APPROVALS_TAB, TEAMS_TAB;

typedef struct {
    const TabKind *kind;
    Cursor cursor;
    char *sought;
    GPtrArray *shown; /* of a catalog: the items that match, in order */
    int64_t chosen;   /* and the id of the one that the cursor keeps to */
    Document *document;
    int64_t described; /* whose it is, by id */
} Tab;

/* Where a text was typed. */
typedef enum {
    DRAFT_LINE,
    DRAFT_SEARCH,
    DRAFT_BROADCAST,
    DRAFT_SUBJECT,
    DRAFT_TASK_OPTIONS,
    DRAFT_MEMBER,
    DRAFT_TEAM,
    DRAFT_FEEDBACK,
    DRAFT_ADVICE,
    DRAFT_BUDGET,
    DRAFT_COUNT,
} Draft;

/* A question on the bottom line, which has all keys until it is answered. */
typedef struct {
    const char *label, *placeholder;
    const char *about; /* what it was asked about, as the selection may change meanwhile */
    Draft draft;
    bool yes_or_no, may_be_blank;
    void (*answered)(Console *console, const char *about, const char *answer);
} Prompt;

/* The letters that were last pressed as keys, one straight after the other. */
typedef struct {
    int letters, last;
    int64_t at;
} Spell;

/* All that ends with a switch to another team. */
typedef struct {
    Client *client;
    Watch *watch;
    Arena *arena; /* of `view` */
    TeamView view;
    bool lacks_host, is_gone;
    Catalog *members, *approvals;
    Ledger *tasks, *messages;
    Transcript *transcript;
    int64_t survey;   /* the call for the chosen task */
    bool is_surveyed; /* since the team last changed */
    int64_t blocker;  /* the first one of the chosen task */
    Receipt receipt;  /* of the described message */
} Board;

struct Console {
    Lead *lead;
    Client *client; /* for what concerns no team */
    Terminal *terminal;
    Errands *errands;
    Catalog *teams;
    GHashTable *lookouts; /* NULL unless the teams are shown */
    Board *board;         /* NULL while there is no team */
    bool was_connected;

    Tab tabs[TAB_COUNT];
    TabId current;
    bool zoomed, writing, delegates;
    Spell spell;
    Input *line, *answer;
    Prompt prompt; /* open if it has `answered` */
    Arena *prompt_arena;
    char *drafts[DRAFT_COUNT]; /* of errands that failed */
    Document *help;            /* NULL unless it is open */
    Document *notice;
};

/* console.c */
void console_bind(Console *console, const TeamView *team);
void console_show(Console *console, TabId tab);
void console_tell(Console *console, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Runs it for the team. */
void console_do(Console *console, Errand errand);
void console_ended(void *data, const Errand *errand, bool succeeded, const char *said);
/* The document of the chosen row, or NULL. */
Document *console_document(Console *console);

/* board.c */
Board *board_new(Console *console, const TeamView *team);
void board_free(Board *board);

/* frame.c */
void frame_draw(void *data, Area screen);

/* keys.c */
extern const Binding GLOBAL_BINDINGS[];
void keys_press(void *data, const Press *press);
/* Whether the last keys look like a word, which was meant for the input line. */
bool keys_spell_a_word(const Console *console);

/* help.c */
void help_open(Console *console);

/* prompt.c */
void prompt_open(Console *console, const Prompt *prompt);
void prompt_close(Console *console);
void prompt_press(Console *console, const Press *press);
void prompt_draw(Console *console, Pen pen);

/* compose.c */
void compose_begin(Console *console);
void compose_submit(Console *console);
void compose_draw(Console *console, Pen pen);
void compose_broadcast(Console *console);
void compose_task(Console *console);
void compose_member(Console *console);
void compose_team(Console *console);

/* members.c */
const Member *members_chosen(const Console *console);
/* Returns whether it is among the rows. */
bool members_choose(Console *console, const char *name);
/* Interrupts the chosen one if it is in a turn, and returns whether it is. */
bool members_escape(Console *console);
/* The lowest id of a task that is being worked on, or 0. */
int64_t members_first_task(const Console *console);
/* The chosen one, unless it is the built-in merger, which takes no orders. */
const Member *members_addressee(const Console *console);

/* tasks.c */
bool task_matches(const void *item, const char *sought);
/* The first that is worked on, else one that waits for the user; else 0. */
int64_t tasks_foremost(const Console *console);
/* The tasks around those that run, with no cursor. */
void tasks_glance(Console *console, Area area, Arena *arena);

/* messages.c */
bool message_matches(const void *item, const char *sought);

/* approvals.c */
const char *approval_caption(const Approval *approval, Arena *arena);
void approvals_read_next(Console *console);
/* The first open one about this task, or NULL. */
const Approval *approvals_of_task(const Console *console, int64_t task);

/* lookouts.c */
void lookouts_post(Console *console);
void lookouts_dismiss(Console *console);

/* teams.c */
void teams_welcome(Area area);

/* For a tab with `shown`: the item under the cursor, or NULL. */
static inline const void *tab_item(const Tab *tab)
{
    return tab->cursor.row >= 0 && tab->cursor.row < tab->shown->len ? tab->shown->pdata[tab->cursor.row]
                                                                     : NULL;
}
