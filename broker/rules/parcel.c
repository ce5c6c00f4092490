#include "broker/rules/handlers.h"
HANDLER(codebase_set, CodebaseSet, TeamView)
{
    return fail(error, ERROR_NOT_FOUND, "the team has no repository");
}
HANDLER(team_merge, TeamMerge, Task)
{
    return fail(error, ERROR_NOT_FOUND, "the team has no repository");
}
HANDLER(parcel_mark, ParcelMark, Nothing)
{
    return fail(error, ERROR_NOT_FOUND, "the team has no repository");
}
HANDLER(parcel_get, ParcelGet, Parcel)
{
    return fail(error, ERROR_NOT_FOUND, "the team has no repository");
}
HANDLER(parcel_put, ParcelPut, Parcel)
{
    return fail(error, ERROR_NOT_FOUND, "the team has no repository");
}
HANDLER(list_parcels, ListParcels, ParcelPage)
{
    return fail(error, ERROR_NOT_FOUND, "the team has no repository");
}
