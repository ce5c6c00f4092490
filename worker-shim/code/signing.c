#include "worker-shim/code/signing.h"

#include <string.h>

#include "client/call.h"

/* The commits that are the user's, or signed already. Refs that were made later may hold the team's. */
static TextList list_settled(const Depot *depot, ParcelList parcels)
{
    const Codebase *code = depot->code;
    Arena *arena = depot->arena;
    TextList settled = {0};
    Extras extras;
    bool has_refs = depot_load_snapshot(depot, code->snapshot, &extras);
    LIST_EACH (ref, extras.refs)
        if (!g_regex_match_simple(" refs/(heads|remotes/[^/]+)/squad[/-]", *ref, 0, 0))
            *LIST_PUSH(arena, &settled) = arena_copy(arena, *ref, strcspn(*ref, " "));
    bool is_earlier_teams = has_refs && code->branch && g_str_has_prefix(code->branch, "squad");
    if (!is_earlier_teams)
        *LIST_PUSH(arena, &settled) = code->base;
    if (!is_earlier_teams && code->branch)
        *LIST_PUSH(arena, &settled) = arena_printf(arena, "refs/heads/%s", code->branch);
    bool any_signed = false;
    LIST_EACH (parcel, parcels) {
        any_signed |= parcel->copy_of != 0;
        /* The user's commits on a result that was never signed are signed with it. */
        if (parcel->copy_of || (parcel->kind == PARCEL_TARGET && (any_signed || !parcel->own_branch)))
            *LIST_PUSH(arena, &settled) = parcel->commit;
    }
    return settled;
}

bool signing_replace_result(const Depot *depot, ParcelList parcels, const Parcel *result, GError **error)
{
    Git user = git_in(depot->code->root, depot->arena);
    Parcel copy = *result;
    copy.commit = history_sign(&user, result->commit, list_settled(depot, parcels), error);
    if (!copy.commit || g_str_equal(copy.commit, result->commit))
        return copy.commit != NULL;
    copy.copy_of = result->id;
    copy.blobs = copy.extras = (TextList){0};
    *LIST_PUSH(depot->arena, &copy.needs) = result->id;
    *LIST_PUSH(depot->arena, &copy.replaces) = result->commit;
    return depot_import(depot, copy.commit, NULL, error) &&
           depot_upload(depot, copy.commit, ONE_TEXT(result->commit), &copy.blobs, error) &&
           call_parcel_put(depot->client, &(ParcelPut){.parcel = copy}, NULL, depot->arena, error);
}
