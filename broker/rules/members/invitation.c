#include "broker/rules/members/invitation.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/text_list.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/host_settings.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"
#include "schemas/names.h"

#define DEFAULT_LIFETIME HOUR
#define USED_MESSAGE "this token has been used; ask for a new one"
#define EXPIRED_MESSAGE "this token has expired; ask for a new one"

static Key invitation_key(Context *ctx, const char *name)
{
    return key_with_hash(KEY(NO_TEAM, TABLE_INVITATIONS), context_fold_name(ctx, name));
}

static Invitation *invitation_find(Context *ctx, const char *name)
{
    return record_find(ctx, invitation_key(ctx, name), &INVITATION_TYPE);
}

static InvitationState state_of(const Context *ctx, const Invitation *invitation)
{
    if (invitation->used >= invitation->uses)
        return INVITATION_USED;
    return ctx->command->now >= invitation->expires_at ? INVITATION_EXPIRED : INVITATION_OPEN;
}

static void withdraw_invitation(Context *ctx, Invitation *invitation, const char *reason)
{
    identity_revoke(ctx, invitation->key, invitation->used >= invitation->uses ? USED_MESSAGE : reason);
    record_remove(ctx, invitation);
}

static Invitation *add_invitation(Context *ctx, Invitation draft, int64_t lifetime, GError **error)
{
    Invitation *invitation = record_ensure(ctx, invitation_key(ctx, draft.name), &INVITATION_TYPE);
    draft.state = INVITATION_OPEN;
    draft.issuer = ctx->caller.key;
    draft.expires_at = ctx->command->now + lifetime;
    *invitation = draft;
    record_changed(ctx, invitation);
    if (!identity_add(ctx, &(Identity){.key = draft.key, .caller = CALLER_GUEST, .invitation = draft.name},
                      error))
        return NULL;
    timer_set(ctx->store,
              &(Timer){.kind = TIMER_INVITATION, .due = ctx->command->clock + lifetime, .key = draft.key});
    return invitation;
}

HANDLER(invite, Invite, Invitation)
{
    int64_t uses = MAX(request->uses, 1);
    if (request->kind == GUEST_WORKER || (request->kind == GUEST_LEAD && (uses > 1 || request->labels.len)))
        return fail(error, ERROR_INVALID, "an invitation is for hosts, or for one lead");
    if (request->kind != GUEST_LEAD && (request->read_only || request->hosts.len))
        return fail(error, ERROR_INVALID, "only a lead can be read-only, or limited to some hosts");
    /* Events name a lead as their actor, so no lead may have the name of squadbus itself. */
    if (!(request->kind == GUEST_LEAD ? name_check_for_member : name_check_unreserved)(request->name,
                                                                                       error) ||
        !labels_check(request->labels, error) || !hosts_check(ctx, request->hosts, error))
        return false;
    Invitation *earlier = invitation_find(ctx, request->name);
    if (host_named(ctx, request->name) || (earlier && earlier->guest_key))
        return fail(error, ERROR_CONFLICT, "the name %s is taken; `lead host revoke %s` frees it",
                    request->name, request->name);
    if (earlier)
        withdraw_invitation(ctx, earlier, "this token has been replaced by a newer one");
    Invitation draft = {request->name,          request->kind,       .labels = request->labels,
                        .uses = uses,           .key = request->key, .read_only = request->read_only,
                        .hosts = request->hosts};
    const Invitation *added =
        add_invitation(ctx, draft, request->expires ? request->expires : DEFAULT_LIFETIME, error);
    if (added)
        *reply = *added;
    return added != NULL;
}

/* This name cannot clash with a user's invitation, because a user's names have no slash. */
static const char *member_invitation_name(Context *ctx, const Member *member)
{
    return arena_printf(ctx->arena, "%" PRId64 "/%" PRId64, ctx->team->id, member->id);
}

bool invitation_add_for_member(Context *ctx, const Member *member, const char *key, GError **error)
{
    Invitation draft = {member_invitation_name(ctx, member),
                        GUEST_WORKER,
                        .uses = 1,
                        .key = key ? key : "",
                        .team = ctx->team->id,
                        .member = member->id};
    return add_invitation(ctx, draft, DEFAULT_LIFETIME, error) != NULL;
}

void invitation_end_for_member(Context *ctx, Member *member)
{
    const char *reason = arena_printf(ctx->arena, "%s has %s", member->spec.name,
                                      member->lifecycle == LIFE_FAILED ? "failed" : "stopped");
    Invitation *invitation = invitation_find(ctx, member_invitation_name(ctx, member));
    if (invitation)
        withdraw_invitation(ctx, invitation, reason);
    if (!member->own_host)
        return;
    Host *host = host_get(ctx, member->own_host);
    identity_revoke(ctx, host->key, member->lifecycle == LIFE_FAILED ? member->reason : WORK_OVER_MESSAGE);
    record_remove(ctx, host);
    member->own_host = 0;
}

static void end_unused_invitation(Context *ctx, Invitation *invitation, const char *reason)
{
    withdraw_invitation(ctx, invitation, reason);
    if (invitation->kind == GUEST_WORKER && !invitation->used) {
        team_enter(ctx, invitation->team);
        member_finish(ctx, member_get(ctx, invitation->member), LIFE_STOPPED,
                      "nobody started it while its token was valid");
    }
}

void invitation_expire(Context *ctx, const char *key)
{
    const Identity *identity = identity_find(ctx, key);
    Invitation *invitation =
        identity && !identity->revoked ? invitation_find(ctx, identity->invitation) : NULL;
    if (invitation && !invitation->guest_key)
        end_unused_invitation(ctx, invitation, EXPIRED_MESSAGE);
}

static Scan all_invitations(void)
{
    return scan_all(KEY(NO_TEAM, TABLE_INVITATIONS));
}

void invitations_withdraw_all(Context *ctx, const char *reason)
{
    SCAN_EACH (scan, ctx->store, all_invitations()) {
        Invitation *invitation = record_find(ctx, scan.key, &INVITATION_TYPE);
        if (invitation && !invitation->guest_key)
            withdraw_invitation(ctx, invitation, reason);
    }
}

InvitationList invitations_list(Context *ctx)
{
    InvitationList list = {0};
    SCAN_EACH (scan, ctx->store, all_invitations()) {
        Invitation invitation;
        record_read(ctx, scan.key, &INVITATION_TYPE, &invitation);
        invitation.state = state_of(ctx, &invitation);
        if (invitation.kind == GUEST_LEAD ||
            (invitation.kind == GUEST_HOST && invitation.state != INVITATION_USED))
            *LIST_PUSH(ctx->arena, &list) = invitation;
    }
    return list;
}

/* A host of a fleet chooses its own name, but may not take one that another host has or was invited under. */
static bool check_fleet_name(Context *ctx, const char *name, GError **error)
{
    if (!name_check_unreserved(name ? name : "", error))
        return false;
    const Invitation *reservation = invitation_find(ctx, name);
    return (!host_named(ctx, name) &&
            !(reservation && reservation->uses == 1 &&
              (reservation->guest_key || state_of(ctx, reservation) == INVITATION_OPEN))) ||
           fail(error, ERROR_CONFLICT, "the name %s is taken; choose another with --name", name);
}

static bool admit_host(Context *ctx, const Invitation *invitation, const Join *request, Welcome *reply,
                       GError **error)
{
    reply->name = invitation->uses > 1 ? request->name : invitation->name;
    /* A node's next pod has an empty home, and takes the place of the one that vanished. */
    Host *earlier = invitation->uses > 1 && reply->name ? host_named(ctx, reply->name) : NULL;
    if (earlier && earlier->ephemeral && earlier->terms.audit_only && earlier->state == HOST_OFFLINE)
        host_forget(ctx, earlier);
    if (invitation->uses > 1 && !check_fleet_name(ctx, reply->name, error))
        return false;
    if (host_named(ctx, reply->name))
        return fail(error, ERROR_CONFLICT, "the name %s is taken", reply->name);
    if (root_get(ctx)->joined_hosts >= LIMIT_HOSTS)
        return fail(error, ERROR_LIMIT, "a broker is limited to %d hosts", (int)LIMIT_HOSTS);
    Host draft = {.name = reply->name,
                  .state = HOST_OFFLINE,
                  .labels = invitation->labels,
                  .ephemeral = request->ephemeral,
                  .key = request->key};
    return host_add(ctx, draft, invitation->key, error) != NULL;
}

static bool admit_worker(Context *ctx, const Invitation *invitation, const Join *request, Welcome *reply,
                         GError **error)
{
    team_enter(ctx, invitation->team);
    Member *member = member_get(ctx, invitation->member);
    Host draft = {.name = text_is_empty(request->name) ? member->spec.name : request->name,
                  .state = HOST_OFFLINE,
                  .capacity = 1,
                  .team = invitation->team,
                  .member = member->id,
                  .key = request->key};
    const Host *host = host_add(ctx, draft, invitation->key, error);
    member->own_host = host ? host->id : 0;
    member_changed(ctx, member);
    reply->name = member->spec.name;
    return host != NULL;
}

static bool admit_lead(Context *ctx, Invitation *invitation, const Join *request, Welcome *reply,
                       GError **error)
{
    invitation->guest_key = request->key;
    reply->name = invitation->name;
    Identity lead = {.key = request->key,
                     .caller = CALLER_LEAD,
                     .invited_by = invitation->key,
                     .name = invitation->name,
                     .read_only = invitation->read_only,
                     .hosts = invitation->hosts};
    return identity_add(ctx, &lead, error);
}

HANDLER(join, Join, Welcome)
{
    Invitation *invitation = record_need(ctx, invitation_key(ctx, ctx->caller.invitation), &INVITATION_TYPE);
    const Identity *known = identity_find(ctx, request->key);
    /* A guest that has joined already gets the same answer, and does not use the invitation again. */
    if (known && !known->revoked && g_strcmp0(known->invited_by, invitation->key) == 0) {
        reply->name = known->host ? host_get(ctx, known->host)->name : invitation->name;
        return true;
    }
    InvitationState state = state_of(ctx, invitation);
    if (state != INVITATION_OPEN)
        return fail(error, ERROR_FORBIDDEN, state == INVITATION_USED ? USED_MESSAGE : EXPIRED_MESSAGE);
    invitation->used++;
    record_changed(ctx, invitation);
    if (invitation->kind == GUEST_LEAD)
        return admit_lead(ctx, invitation, request, reply, error);
    return (invitation->kind == GUEST_HOST ? admit_host : admit_worker)(ctx, invitation, request, reply,
                                                                        error);
}

/*
 * Revokes the lead, its local hosts and its unused tokens. Hosts and leads that already joined with its
 * tokens stay.
 */
static void revoke_lead(Context *ctx, const Invitation *lead)
{
    const char *reason = arena_printf(ctx->arena, "the lead %s has been revoked", lead->name);
    identity_revoke(ctx, lead->guest_key, reason);
    hosts_revoke_local(ctx, lead->guest_key, reason);
    /* Wake the waiting requests of the models that this lead admitted, so that they are refused. */
    SCAN_EACH (scan, ctx->store, live_teams_scan()) {
        if (!team_get(ctx, key_last_number(&scan.key))->steward)
            continue;
        team_enter(ctx, key_last_number(&scan.key));
        notify(ctx, TOPIC_WHOLE_TEAM, 0);
    }
    SCAN_EACH (scan, ctx->store, all_invitations()) {
        Invitation *issued = record_find(ctx, scan.key, &INVITATION_TYPE);
        if (issued && issued->used < issued->uses && g_strcmp0(issued->issuer, lead->guest_key) == 0)
            end_unused_invitation(ctx, issued, "this token has been revoked, with the lead that made it");
    }
}

static void revoke_host(Context *ctx, Host *host)
{
    host_revoke(ctx, host, arena_printf(ctx->arena, "the host %s has been revoked", host->name));
}

static void revoke_invitation(Context *ctx, Invitation *invitation)
{
    if (invitation->guest_key)
        revoke_lead(ctx, invitation);
    withdraw_invitation(ctx, invitation, "this token has been revoked");
}

Admitted guests_revoke_again(Context *ctx, TextList keys)
{
    Admitted admitted = {0};
    SCAN_EACH (scan, ctx->store, joined_hosts_scan()) {
        Host *host = host_get(ctx, key_last_number(&scan.key));
        if (host->state == HOST_REVOKED)
            continue;
        bool is_revoked = text_list_has(keys, host->key);
        *LIST_PUSH(ctx->arena, is_revoked ? &admitted.revoked : &admitted.hosts) = host->name;
        if (is_revoked)
            revoke_host(ctx, host);
    }
    SCAN_EACH (scan, ctx->store, all_invitations()) {
        Invitation *lead = record_find(ctx, scan.key, &INVITATION_TYPE);
        if (!lead || !lead->guest_key)
            continue;
        bool is_revoked = text_list_has(keys, lead->guest_key);
        *LIST_PUSH(ctx->arena, is_revoked ? &admitted.revoked : &admitted.leads) = lead->name;
        if (is_revoked)
            revoke_invitation(ctx, lead);
    }
    return admitted;
}

HANDLER(revoke, Revoke, FleetPage)
{
    /* A name with a slash belongs to a manual member's invitation, which ends only with its member. */
    Invitation *invitation = strchr(request->name, '/') ? NULL : invitation_find(ctx, request->name);
    bool has_revocable_invitation =
        invitation && (invitation->guest_key || invitation->used < invitation->uses);
    Host *host =
        has_revocable_invitation ? host_named(ctx, request->name) : host_find(ctx, request->name, error);
    if (!host && !has_revocable_invitation)
        return false;
    if (host) {
        revoke_host(ctx, host);
        *LIST_PUSH(ctx->arena, &reply->hosts) = *host;
    }
    if (!has_revocable_invitation)
        return true;
    revoke_invitation(ctx, invitation);
    invitation->state = INVITATION_REVOKED;
    *LIST_PUSH(ctx->arena, &reply->invitations) = *invitation;
    return true;
}
