#include "broker/rules/access/mandate.h"

#include "base/text_list.h"
#include "schemas/budget.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/json.h"
#include "schemas/protocol.h"
#include "schemas/runtime.h"

/*
 * The fields that a model may choose freely. Any other field needs a person's approval unless the user's
 * settings give the same value, so a newly added field is safe by default.
 */
static const char *const FREE_FIELDS[] = {"name",     "role",     "pool", "agent",     "model",
                                          "effort",   "prompt",   "plan", "read_only", "hosts",
                                          "worktree", "costless", NULL};

static bool require_mandate(const Context *ctx, GError **error)
{
    return ctx->caller.mandate ||
           fail(error, ERROR_FORBIDDEN, "this key has no mandate to make teams or members");
}

bool mandate_check_charter(Context *ctx, const Charter *charter, GError **error)
{
    /* A person's `lead do` would later spawn these members without showing them. */
    if (charter->reserves.len)
        return fail(error, ERROR_FORBIDDEN, "only a person may keep members in reserve");
    /* A person's `lead stop` would later overwrite this file. */
    if (charter->report)
        return fail(error, ERROR_FORBIDDEN, "only a person may name a file for the report");
    return require_mandate(ctx, error) &&
           ((g_str_equal(charter->directory, ctx->caller.mandate->directory) && !charter->vars.len &&
             !charter->code) ||
            fail(error, ERROR_FORBIDDEN, "a model's team works in %s, and names no variables or repository",
                 ctx->caller.mandate->directory));
}

bool mandate_check_member(Context *ctx, const MemberSpec *spec, GError **error)
{
    for (const Field *field = MEMBER_SPEC_TYPE.fields;
         field < MEMBER_SPEC_TYPE.fields + MEMBER_SPEC_TYPE.count; field++)
        if ((field->hidden || field_at(field, spec) == &spec->manual) && !field_is_absent(field, spec) &&
            !g_strv_contains(FREE_FIELDS, field->name))
            return fail(error, ERROR_FORBIDDEN, "only a person may give a member `%s`", field->name);
    return require_mandate(ctx, error);
}

bool mandate_check_task(const TaskSpec *spec, GError **error)
{
    if (spec->command && (spec->escalates || spec->review))
        return fail(error, ERROR_FORBIDDEN, "a model's command is no review, and does not escalate");
    return (!spec->env.len && !spec->follow_up && !spec->check && !spec->duty) ||
           fail(error, ERROR_FORBIDDEN, "a model's task carries no variables, template or check");
}

/* The value is printed as JSON, so that it cannot pass for another line of the request. */
static const char *add_line(Context *ctx, const char *lines, const char *name, const json_t *value)
{
    g_autofree char *text = json_print(value, false);
    return arena_printf(ctx->arena, "%s\n  %s: %s", lines, name, text);
}

static bool is_budget_within(const char *budget, const char *limit)
{
    Budget asked, allowed;
    return !limit || (budget && budget_parse(budget, &asked, NULL) && budget_parse(limit, &allowed, NULL) &&
                      asked.is_money == allowed.is_money && asked.amount <= allowed.amount);
}

const char *terms_beyond_mandate(Context *ctx, const TeamTerms *terms)
{
    const TeamTerms *mandated = &ctx->caller.mandate->terms;
    g_autoptr(json_t) asked = json_encode(&TEAM_TERMS_TYPE, terms),
                      allowed = json_encode(&TEAM_TERMS_TYPE, mandated);
    const char *lines = "";
    for (const Field *field = TEAM_TERMS_TYPE.fields; field < TEAM_TERMS_TYPE.fields + TEAM_TERMS_TYPE.count;
         field++) {
        json_t *value = json_object_get(asked, field->name);
        if (field_at(field, terms) == &terms->budget
                ? !is_budget_within(terms->budget, mandated->budget)
                : !json_equal(value, json_object_get(allowed, field->name)))
            lines = add_line(ctx, lines, field->name, value);
    }
    return lines;
}

const char *terms_describe(Context *ctx, const TeamTerms *terms)
{
    g_autoptr(json_t) asked = json_encode(&TEAM_TERMS_TYPE, terms);
    const char *lines = "";
    for (const Field *field = TEAM_TERMS_TYPE.fields; field < TEAM_TERMS_TYPE.fields + TEAM_TERMS_TYPE.count;
         field++)
        if (!field_is_absent(field, terms))
            lines = add_line(ctx, lines, field->name, json_object_get(asked, field->name));
    return lines;
}

static bool includes_all(TextList list, TextList wanted)
{
    LIST_EACH (text, wanted)
        if (!text_list_has(list, *text))
            return false;
    return true;
}

/* Only the agents are compared. A model may choose any model for a fallback, as it may for a member. */
static bool includes_agents(FallbackList list, FallbackList wanted)
{
    LIST_EACH (fallback, wanted) {
        bool found = false;
        LIST_EACH (allowed, list)
            found |= agent_is(allowed->agent, fallback->agent);
        if (!found)
            return false;
    }
    return true;
}

static bool is_field_allowed(const Field *field, const MemberSpec *spec, const MemberSpec *mandated,
                             bool equals_mandated)
{
    const void *address = field_at(field, spec);
    if (address == &spec->budget)
        return !agent_converses(spec->agent) || is_budget_within(spec->budget, mandated->budget);
    if (address == &spec->permissions)
        return !agent_converses(spec->agent) || mandated->permissions != PERMISSIONS_ASK || equals_mandated;
    /* A `shell` member runs only the commands that a person gave or approved. */
    if (address == &spec->sandbox)
        return spec->sandbox != SANDBOX_NONE || agent_is_shell(spec->agent) || equals_mandated;
    /* Setup and gates would run outside the sandbox, on commits of the model's choice. */
    if (address == &spec->worktree && agent_is_shell(spec->agent))
        return !spec->worktree || member_sandbox(spec) != SANDBOX_NONE;
    if (address == &spec->exclude_tools)
        return agent_is_shell(spec->agent) || includes_all(spec->exclude_tools, mandated->exclude_tools);
    if (address == &spec->fallback)
        return includes_agents(mandated->fallback, spec->fallback);
    if (address == &spec->argv)
        return !spec->argv.len || (equals_mandated && agent_is(spec->agent, mandated->agent));
    return equals_mandated || field_is_absent(field, spec) || g_strv_contains(FREE_FIELDS, field->name);
}

const char *member_beyond_mandate(Context *ctx, const MemberSpec *spec)
{
    const MemberSpec *mandated = ctx->caller.mandate->member;
    g_autoptr(json_t) asked = json_encode(&MEMBER_SPEC_TYPE, spec),
                      allowed = json_encode(&MEMBER_SPEC_TYPE, mandated);
    const char *lines = "";
    for (const Field *field = MEMBER_SPEC_TYPE.fields;
         field < MEMBER_SPEC_TYPE.fields + MEMBER_SPEC_TYPE.count; field++) {
        json_t *value = json_object_get(asked, field->name);
        if (value && !is_field_allowed(field, spec, mandated,
                                       json_equal(value, json_object_get(allowed, field->name))))
            lines = add_line(ctx, lines, field->name, value);
    }
    return lines;
}

/* Only a task with a command needs approval. */
const char *task_beyond_mandate(Context *ctx, const TaskSpec *spec)
{
    static const char *const SHOWN_FIELDS[] = {"command", "hosts", "role", "retries", "max_attempts", NULL};
    g_autoptr(json_t) asked = json_encode(&TASK_SPEC_TYPE, spec);
    const char *lines = "";
    for (const char *const *name = SHOWN_FIELDS; spec->command && *name; name++)
        if (!field_is_absent(field_find(&TASK_SPEC_TYPE, *name, NULL), spec))
            lines = add_line(ctx, lines, *name, json_object_get(asked, *name));
    return lines;
}
