/* Uploading commits of the user's repository. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "client/call.h"
#include "git/mirror.h"
#include "worker-shim/code/steps.h"

static bool upload_base(const Depot *depot, Parcel *parcel, GError **error)
{
    const Codebase *code = depot->code;
    Extras extras, earlier;
    parcel->commit = code->base;
    if (!depot_fetch_base(depot, error))
        return false;
    depot_load_snapshot(depot, code->snapshot, &extras);
    return depot_upload(depot, parcel->commit, (TextList){0}, &parcel->blobs, error) &&
           depot_upload_extras(depot, &extras, &(Extras){0}, &parcel->extras, error) &&
           (!mirror_has(&depot->mirror, code->earlier_base) ||
            depot_upload(depot, parcel->commit, ONE_TEXT(code->earlier_base), &parcel->shortcut, error)) &&
           (!depot_load_snapshot(depot, code->earlier_snapshot, &earlier) ||
            depot_upload_extras(depot, &extras, &earlier, &parcel->extras_shortcut, error));
}

static bool upload_target(const Depot *depot, Parcel *parcel, GError **error)
{
    Extras extras = {0}, of_base;
    if (!depot_fetch_base(depot, error) || !depot_import(depot, parcel->commit, &extras, error))
        return false;
    depot_load_snapshot(depot, depot->code->snapshot, &of_base);
    return depot_upload(depot, parcel->commit, ONE_TEXT(depot->code->base), &parcel->blobs, error) &&
           depot_upload_extras(depot, &extras, &of_base, &parcel->extras, error);
}

bool code_share(const CodeStep *step, GError **error)
{
    const Parcel *target = step->job.target;
    Parcel parcel = target ? *target : (Parcel){.kind = PARCEL_BASE}, stored;
    Depot depot;
    g_autoptr(GError) cause = NULL;
    if (!depot_open(&depot, step->client, step->job.code, true, step->arena, &cause) ||
        !(target ? upload_target : upload_base)(&depot, &parcel, &cause)) {
        if (target)
            return fail(error, error_code(cause), "%s", cause->message);
        /* Or the hosts would wait for it for ever. */
        parcel = (Parcel){.kind = PARCEL_BASE, .error = cause->message};
    }
    return call_parcel_put(step->client, &(ParcelPut){.parcel = parcel}, &stored, step->arena, error) &&
           printf("%" PRId64 "\n", stored.id) > 0;
}
