/* Uploading commits of the user's repository. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "client/call.h"
#include "git/mirror.h"
#include "worker-shim/code/steps.h"

static bool upload_base(const Depot *depot, Parcel *parcel, GError **error)
{
    const char *earlier = depot->code->earlier_base;
    parcel->commit = depot->code->base;
    return depot_fetch_base(depot, error) &&
           depot_upload(depot, parcel->commit, (TextList){0}, &parcel->blobs, error) &&
           (!mirror_has(&depot->mirror, earlier) ||
            depot_upload(depot, parcel->commit, (TextList){&earlier, 1, 1}, &parcel->shortcut, error));
}

static bool upload_target(const Depot *depot, Parcel *parcel, GError **error)
{
    const char *base = depot->code->base;
    return depot_fetch_base(depot, error) && depot_import(depot, parcel->commit, error) &&
           depot_upload(depot, parcel->commit, (TextList){&base, 1, 1}, &parcel->blobs, error);
}

bool code_share(const CodeStep *step, GError **error)
{
    const char *target = step->job.target;
    Parcel parcel = {.kind = target ? PARCEL_TARGET : PARCEL_BASE, .commit = target}, stored;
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
