#include "broker/rules/migrate.h"

#include "broker/rules/core/inbox.h"

/* Format 1 listed members by a hash of their names. */
static void list_members_by_name(Store *store)
{
    SCAN_EACH (teams, store, scan_all(KEY(NO_TEAM, TABLE_TEAMS))) {
        int64_t team = key_last_number(&teams.key);
        g_autoptr(Arena) arena = arena_new();
        IntList listed = {0};
        SCAN_EACH (scan, store, scan_all(KEY(team, TABLE_MEMBER_NAMES))) {
            *LIST_PUSH(arena, &listed) = store_get_number(store, scan.key);
            store_delete(store, scan.key);
        }
        LIST_EACH (id, listed) {
            Member member;
            if (store_get(store, KEY(team, TABLE_MEMBERS, *id), &MEMBER_TYPE, &member, arena))
                store_put_number(store, member_name_key(team, member.spec.name), *id);
            else
                store_report_damage(store, NULL);
        }
    }
}

static void add_to_inbox(Store *store, int64_t team, int64_t id)
{
    g_autoptr(Arena) arena = arena_new();
    MessageRow row;
    InboxPage page;
    if (!store_get(store, KEY(team, TABLE_MESSAGES, id), &MESSAGE_ROW_TYPE, &row, arena))
        store_report_damage(store, NULL);
    Key key = KEY(team, TABLE_INBOXES, row.message.recipient, row.message.position / INBOX_PAGE_PLACES);
    store_get(store, key, &INBOX_PAGE_TYPE, &page, arena);
    inbox_page_add(&page, &row.message, arena);
    store_put(store, key, &INBOX_PAGE_TYPE, &page);
}

/*
 * Format 1 had a row for each unread message, whose key ended with the message's id. The messages' own rows
 * and all events are read as they are.
 */
static void pack_inboxes(Store *store)
{
    SCAN_EACH (teams, store, scan_all(KEY(NO_TEAM, TABLE_TEAMS))) {
        int64_t team = key_last_number(&teams.key);
        g_autoptr(Arena) arena = arena_new();
        IntList unread = {0};
        SCAN_EACH (scan, store, scan_all(KEY(team, TABLE_INBOXES))) {
            *LIST_PUSH(arena, &unread) = key_last_number(&scan.key);
            store_delete(store, scan.key);
        }
        LIST_EACH (id, unread)
            add_to_inbox(store, team, *id);
    }
}

/* Format 1 gave every reply a row of its own. */
static void note_replies_apart(Store *store)
{
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_CLIENTS))) {
        g_autoptr(Arena) arena = arena_new();
        ClientProgress progress;
        store_get(store, scan.key, &CLIENT_PROGRESS_TYPE, &progress, arena);
        progress.last_apart = progress.applied;
        store_put(store, scan.key, &CLIENT_PROGRESS_TYPE, &progress);
    }
}

/* A step runs on every store whose format is below the step's. The steps run in this order. */
static const struct {
    int64_t format;
    void (*run)(Store *store);
} STEPS[] = {
    {2, list_members_by_name},
    {2, pack_inboxes},
    {2, note_replies_apart},
};

bool rules_migrate(Store *store, GError **error)
{
    CommitResult result = COMMIT_AGAIN;
    int64_t format = 0;
    while (result == COMMIT_AGAIN) {
        store_begin(store);
        format = store_format(store);
        for (size_t i = 0; i < G_N_ELEMENTS(STEPS); i++)
            if (format < STEPS[i].format)
                STEPS[i].run(store);
        if (format < STORE_FORMAT)
            store_raise_format(store);
        result = store_commit(store, error);
    }
    if (result != COMMIT_DONE && format < STORE_FORMAT)
        g_prefix_error(error, "cannot upgrade the store to format %d: ", STORE_FORMAT);
    return result == COMMIT_DONE;
}
