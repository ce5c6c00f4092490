#include "broker/rules/core/queries.h"
#include "base/text_list.h"
#include "broker/rules/core/identity.h"

bool rules_know_key(Store *store, const char *key)
{
    g_autoptr(Arena) arena = arena_new();
    return store_get(store, identity_key(key), &IDENTITY_TYPE, &(Identity){0}, arena);
}

bool rules_admit_only(Store *store, const LeadAdmit *leads)
{
    g_autoptr(Arena) arena = arena_new();
    Root root;
    store_get(store, KEY(NO_TEAM, TABLE_ROOT), &ROOT_TYPE, &root, arena);
    return g_strcmp0(root.lead_key, leads->key) == 0 && root.other_leads.len == leads->others.len &&
           text_list_union(root.other_leads, leads->others, arena).len == leads->others.len;
}

bool rules_store_is_unused(Store *store)
{
    int identities = 0;
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM))) {
        int table = scan.key.bytes[KEY_TABLE_OFFSET];
        identities += table == TABLE_IDENTITIES;
        if (table > TABLE_TIMERS || identities > 1)
            return false;
    }
    return true;
}

LeaseChangeList rules_leases(Store *store, Arena *arena)
{
    LeaseChangeList leases = {0};
    Identity identity;
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_IDENTITIES)))
        if (store_get(store, scan.key, &IDENTITY_TYPE, &identity, arena) && identity.lease &&
            !identity.revoked)
            *LIST_PUSH(arena, &leases) = (LeaseChange){identity.key, identity.lease};
    return leases;
}

TextList rules_revoked_keys(Store *store, Arena *arena)
{
    TextList keys = {0};
    Identity identity;
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_IDENTITIES)))
        if (store_get(store, scan.key, &IDENTITY_TYPE, &identity, arena) && identity.invited_by &&
            identity.revoked && !g_str_equal(identity.revoked, FORGOTTEN_HOST_MESSAGE) &&
            !g_str_equal(identity.revoked, WORK_OVER_MESSAGE))
            *LIST_PUSH(arena, &keys) = identity.key;
    return keys;
}

int64_t rules_next_deadline(Store *store)
{
    Scan scan = scan_all(KEY(NO_TEAM, TABLE_TIMERS));
    return scan_next(store, &scan) ? key_number(&scan.key, 0) : INT64_MAX;
}

bool rules_have_deadlines(Store *store)
{
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_TIMERS))) {
        int64_t kind = key_number(&scan.key, 1);
        /*
         * These two only clean up. TIMER_SESSION forgets a client's stored replies, and is unrelated to
         * session teams.
         */
        if (kind != TIMER_SESSION && kind != TIMER_FORGET_KEY)
            return true;
    }
    return false;
}

int64_t rules_live_teams(Store *store)
{
    g_autoptr(Arena) arena = arena_new();
    Root root;
    store_get(store, KEY(NO_TEAM, TABLE_ROOT), &ROOT_TYPE, &root, arena);
    return root.live_teams;
}

bool rules_know_team(Store *store, int64_t team)
{
    return store_has_any(store, KEY(NO_TEAM, TABLE_TEAMS, team));
}

int64_t rules_last_team(Store *store)
{
    g_autoptr(Arena) arena = arena_new();
    Root root;
    store_get(store, KEY(NO_TEAM, TABLE_ROOT), &ROOT_TYPE, &root, arena);
    return root.teams;
}

static TeamState state_of_team(Store *store, int64_t team)
{
    g_autoptr(Arena) arena = arena_new();
    Team found;
    store_get(store, KEY(NO_TEAM, TABLE_TEAMS, team), &TEAM_TYPE, &found, arena);
    return found.state;
}

bool rules_team_is_ending(Store *store, int64_t team)
{
    TeamState state = state_of_team(store, team);
    return state == TEAM_DRAINING || state == TEAM_STOPPING;
}

bool rules_team_is_running(Store *store, int64_t team)
{
    return state_of_team(store, team) == TEAM_RUNNING;
}

static int64_t next_number(Store *store, Table table, int64_t after)
{
    Scan scan = scan_after(KEY(NO_TEAM, table), KEY(NO_TEAM, table, after));
    return scan_next(store, &scan) ? key_last_number(&scan.key) : 0;
}

int64_t rules_next_unfinished_team(Store *store, int64_t after)
{
    return next_number(store, TABLE_UNFINISHED, after);
}

int64_t rules_next_loose_upload(Store *store, int64_t after)
{
    return next_number(store, TABLE_LOOSE_UPLOADS, after);
}

bool rules_know_upload(Store *store, int64_t upload)
{
    return store_has_any(store, KEY(NO_TEAM, TABLE_STAGED, upload)) ||
           store_has_any(store, KEY(NO_TEAM, TABLE_LOOSE_UPLOADS, upload));
}

bool rules_key_is_writing_lead(Store *store, const char *key)
{
    g_autoptr(Arena) arena = arena_new();
    Identity identity;
    store_get(store, identity_key(key), &IDENTITY_TYPE, &identity, arena);
    return identity.caller == CALLER_LEAD && !identity.revoked && !identity.read_only;
}

int64_t rules_load_clock(Store *store)
{
    return store_get_number(store, KEY(NO_TEAM, TABLE_CLOCK));
}

void rules_save_clock(Store *store, int64_t clock)
{
    store_put_number(store, KEY(NO_TEAM, TABLE_CLOCK), clock);
}
