/* Uploads commits of the user's repository. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "client/call.h"
#include "git/mirror.h"
#include "worker-shim/code/steps.h"

static bool upload_base(const MirrorSync *sync, Parcel *parcel, GError **error)
{
    const Codebase *code = sync->code;
    Extras extras, earlier;
    parcel->commit = code->base;
    if (!sync_fetch_base(sync, error))
        return false;
    sync_load_snapshot(sync, code->snapshot, &extras);
    return sync_upload(sync, parcel->commit, (TextList){0}, &parcel->blobs, error) &&
           sync_upload_extras(sync, &extras, &(Extras){0}, &parcel->extras, error) &&
           (!mirror_has(&sync->mirror, code->earlier_base) ||
            sync_upload(sync, parcel->commit, ONE_TEXT(code->earlier_base), &parcel->shortcut, error)) &&
           (!sync_load_snapshot(sync, code->earlier_snapshot, &earlier) ||
            sync_upload_extras(sync, &extras, &earlier, &parcel->extras_shortcut, error));
}

static bool upload_target(const MirrorSync *sync, Parcel *parcel, GError **error)
{
    Extras extras = {0}, base_extras;
    if (!sync_fetch_base(sync, error) || !sync_import(sync, parcel->commit, &extras, error))
        return false;
    sync_load_snapshot(sync, sync->code->snapshot, &base_extras);
    return sync_upload(sync, parcel->commit, ONE_TEXT(sync->code->base), &parcel->blobs, error) &&
           sync_upload_extras(sync, &extras, &base_extras, &parcel->extras, error);
}

bool code_share(const CodeStep *step, GError **error)
{
    const Parcel *target = step->job.target;
    Parcel parcel = target ? *target : (Parcel){.kind = PARCEL_BASE}, stored;
    MirrorSync sync;
    g_autoptr(GError) cause = NULL;
    if (!sync_open(&sync, step->client, step->job.code, true, step->arena, &cause) ||
        !(target ? upload_target : upload_base)(&sync, &parcel, &cause)) {
        if (target)
            return fail(error, error_code(cause), "%s", cause->message);
        /* The failure is recorded, or other hosts would wait for the base for ever. */
        parcel = (Parcel){.kind = PARCEL_BASE, .error = cause->message};
    }
    return call_parcel_put(step->client, &(ParcelPut){.parcel = parcel}, &stored, step->arena, error) &&
           printf("%" PRId64 "\n", stored.id) > 0;
}
