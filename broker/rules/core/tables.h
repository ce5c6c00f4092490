/*
 * The store's tables. Each comment lists the parts of a row's key and, after the arrow, what the row holds.
 * #x is a hash of x, and a folded name is one that name_fold has made caseless. The numbers are part of the
 * store's format.
 */
#pragma once

enum {
    NO_TEAM = 0,
};

typedef enum {
    /* Under NO_TEAM. */
    TABLE_ROOT = 1,               /* -> Root */
    TABLE_CLOCK = 2,              /* -> the broker's running time */
    TABLE_IDENTITIES = 3,         /* public key -> Identity */
    TABLE_CLIENTS = 4,            /* client, public key -> ClientProgress */
    TABLE_REPLIES = 5,            /* client, public key, seq -> Reply, if it is large */
    TABLE_TIMERS = 6,             /* due, kind, team, subject, public key -> Timer */
    TABLE_TEAMS = 7,              /* team -> Team */
    TABLE_TEAM_NAMES = 8,         /* #folded name -> team */
    TABLE_PLACES = 9,             /* #directory, team */
    TABLE_LIVE = 10,              /* #directory, team */
    TABLE_HOSTS = 11,             /* host -> Host */
    TABLE_PLACED = 12,            /* host, team, member */
    TABLE_CURSORS = 13,           /* #host's name, #check -> Pair; only version 0.2 wrote it */
    TABLE_JOINED = 14,            /* host */
    TABLE_HOST_NAMES = 15,        /* #folded name -> host */
    TABLE_INVITATIONS = 16,       /* #folded name -> Invitation */
    TABLE_SEVERITIES = 24,        /* #host's name, #check -> Severity; only version 0.2 wrote it */
    TABLE_BACKLOGS = 26,          /* backlog -> Backlog */
    TABLE_ITEMS = 27,             /* backlog, item -> BacklogItem */
    TABLE_OPEN_ITEMS = 28,        /* backlog, item */
    TABLE_ITEM_SOURCES = 29,      /* backlog, #source -> item */
    TABLE_COMMON_ALLOWANCES = 30, /* backlog -> Allowance */
    TABLE_CHECKS = 90,            /* id -> LastCheck */
    TABLE_HISTORY = 91,           /* INT64_MAX - id -> HistoryEntry */
    TABLE_SILENCES = 92,          /* -> SilencePage */
    TABLE_UNFINISHED = 100,       /* team -> Unfinished */
    TABLE_STAGED = 101,           /* upload, position -> StagedPart */
    TABLE_LOOSE_UPLOADS = 102,    /* upload that no team has taken */

    /* Under a team. */
    TABLE_CHARTER = 32,         /* -> Charter */
    TABLE_EVENTS = 33,          /* last seq -> EventRow */
    TABLE_TASKS = 34,           /* task -> Task */
    TABLE_STATUSES = 35,        /* status, task */
    TABLE_BLOCKERS = 36,        /* task, BlockerState, blocker */
    TABLE_DEPENDENTS = 37,      /* blocker, task -> EdgeKind */
    TABLE_LANES = 38,           /* assignee, #demands -> Lane */
    TABLE_QUEUE = 39,           /* assignee, #demands, whether it has paths, rank, task */
    TABLE_READY = 40,           /* assignee, #demands, rank, task -> Queued */
    TABLE_MEMBERS = 41,         /* member -> Member */
    TABLE_MEMBER_NAMES = 42,    /* folded name -> member */
    TABLE_ROSTERS = 43,         /* roster, listed, member */
    TABLE_MESSAGES = 44,        /* message -> MessageRow */
    TABLE_MAILBOXES = 45,       /* recipient -> Mailbox */
    TABLE_INBOXES = 46,         /* recipient, position / INBOX_PAGE_PLACES -> InboxPage */
    TABLE_HELD = 47,            /* recipient, message */
    TABLE_APPROVALS = 48,       /* approval -> Approval */
    TABLE_OPEN_APPROVALS = 49,  /* approval */
    TABLE_LOCKS = 50,           /* stem, NUL, #glob, member -> Lock */
    TABLE_MEMBER_LOCKS = 51,    /* member, #glob -> Lock */
    TABLE_FILES = 52,           /* path -> StateFile, without content */
    TABLE_CONTENTS = 53,        /* path -> StateFile, only content */
    TABLE_FILE_CHANGES = 54,    /* revision -> StateFile, only path */
    TABLE_TRANSCRIPTS = 55,     /* member, seq -> Entry */
    TABLE_TRANSCRIPT_ENDS = 56, /* member -> last seq */
    TABLE_SHELVES = 57,         /* stem, NUL, assignee, #demands, rank, task */
    TABLE_MAIL_COUNTERS = 63,   /* -> MailCounters */
    TABLE_ALLOWANCES = 64,      /* scope, member or task -> Allowance */
    TABLE_BACK_OFFS = 65,       /* #account -> BackOff */
    TABLE_PERMITS = 66,         /* #permit -> approval */
    TABLE_PARCELS = 67,         /* parcel -> Parcel */
    TABLE_WORKTREE_HOSTS = 68,  /* host, member that has had a worktree there */
    TABLE_COMMENTS = 72,        /* comment -> Comment */
    TABLE_COMMENT_KEYS = 73,    /* #key -> comment */
    TABLE_DIFFS = 80,           /* member -> WorktreeDiff */
    TABLE_EDITS = 81,           /* member -> TaskEdits */
    TABLE_TO_EVALUATE = 103,    /* task or join that a later slice evaluates */
    TABLE_JOINS = 104,          /* join -> a stamp of its worst blocker */
    TABLE_NOTABLE = 105,        /* task; see task_next_notable */
} Table;
