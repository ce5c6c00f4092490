#include "broker/rules/access/actor.h"

#include "broker/rules/core/identity.h"
#include "broker/rules/members/invitation.h"
#include "schemas/names.h"

/* This is on the path of every write, where printf would show in the profile. */
static const char *with_prefix(Context *ctx, const char *prefix, const char *name)
{
    char *text = arena_alloc(ctx->arena, strlen(prefix) + strlen(name) + 1);
    g_stpcpy(g_stpcpy(text, prefix), name);
    return text;
}

static const char *lead_name(Context *ctx, const Identity *lead)
{
    if (lead->name || !lead->invited_by)
        return lead->name ? lead->name : LEAD_NAME;
    /* A lead that joined under an earlier release has its name only in its invitation. */
    InvitationList invitations = invitations_list(ctx);
    LIST_EACH (invitation, invitations)
        if (g_strcmp0(invitation->guest_key, lead->key) == 0)
            return invitation->name;
    return NULL;
}

const char *actor_name(Context *ctx, const Identity *identity)
{
    const Identity *patron = identity->patron ? identity_find(ctx, identity->patron) : NULL;
    switch (identity->caller) {
    case CALLER_LEAD:
        return patron ? arena_printf(ctx->arena, "model:%s", lead_name(ctx, patron))
                      : lead_name(ctx, identity);
    case CALLER_WORKER: {
        const Member *member = record_load(ctx, SHORT_KEY(identity->team, TABLE_MEMBERS, identity->member),
                                           &MEMBER_TYPE, ABSENT_IS_DAMAGE);
        return with_prefix(ctx, "member:", member->spec.name);
    }
    case CALLER_HOST:
        return with_prefix(ctx, "host:", host_get(ctx, identity->host)->name);
    default:
        return SYSTEM_NAME;
    }
}
