#include "client/membership.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "client/call.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/json_file.h"

#define JOIN_TIMEOUT (6 * SECOND)

bool membership_load(const char *path, Membership *membership, Arena *arena, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (json_file_load(&MEMBERSHIP_TYPE, path, membership, arena, &cause))
        return true;
    if (error_code(cause) == ERROR_INVALID)
        return fail(error, ERROR_STORAGE, "%s is damaged; remove it, and join again with a new token", path);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool save_membership(const char *path, const Membership *membership, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return folder_make(folder, error) && json_file_save(&MEMBERSHIP_TYPE, path, membership, error);
}

static char *hash_token_secret(const Token *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token->credentials.secret, -1);
}

bool membership_is_from(const Membership *membership, const Token *token)
{
    g_autofree char *hash = hash_token_secret(token);
    return g_strcmp0(membership->invitation, hash) == 0;
}

bool membership_adopt(const Token *token, const char *path, Membership *membership, Arena *arena,
                      GError **error)
{
    membership->invitation = arena_take(arena, hash_token_secret(token));
    return save_membership(path, membership, error);
}

static bool ask_to_join(const Token *token, const Join *request, Membership *membership, Arena *arena,
                        GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Client) client = client_new(&(ClientOptions){token->credentials, .timeout = JOIN_TIMEOUT});
    Welcome welcome;
    if (call_join(client, request, &welcome, arena, &cause)) {
        membership->name = welcome.name;
        /* The token may be older than some of the brokers. */
        membership->credentials.brokers = client_credentials(client)->brokers;
        record_detach(&MEMBERSHIP_TYPE, membership, arena);
        return true;
    }
    if (g_str_equal(cause->message, UNKNOWN_KEY_MESSAGE))
        return fail(error, ERROR_REVOKED,
                    "this token's key is unknown to the broker: it is long out of date, or the "
                    "broker has a new store; ask for a new one");
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool membership_join(const Token *token, Join request, const char *path, Membership *membership, Arena *arena,
                     GError **error)
{
    /*
     * The key is saved before the broker hears of it, so that a crash cannot use up the token and lose the
     * key.
     */
    const char *pending_path = path ? arena_printf(arena, "%s.pending", path) : NULL;
    KeyPair keys;
    if (!pending_path || !membership_load(pending_path, membership, arena, NULL) ||
        !membership_is_from(membership, token) ||
        !keypair_from_secret(membership->credentials.secret, &keys)) {
        keys = keypair_generate();
        *membership =
            (Membership){token->credentials, .invitation = arena_take(arena, hash_token_secret(token))};
        membership->credentials.secret = arena_text(arena, keys.secret);
    }
    request.key = keys.public;
    g_autoptr(GError) refusal = NULL;
    if (pending_path && !save_membership(pending_path, membership, error))
        return false;
    if (!ask_to_join(token, &request, membership, arena, &refusal)) {
        /*
         * The broker may have accepted this key in an attempt whose answer was lost, and removed that host
         * since. So the next attempt needs a new key.
         */
        if (pending_path && error_code(refusal) == ERROR_CONFLICT)
            tree_remove(pending_path, NULL);
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return !path || (save_membership(path, membership, error) && tree_remove(pending_path, error));
}
