/* A blueprint's members and pools. What --member says beats other flags, the blueprint and then settings. */
#include <string.h>

#include "base/suggest.h"
#include "base/template.h"
#include "base/text.h"
#include "client/user_input.h"
#include "lead/blueprint/compiler.h"
#include "lead/blueprint/overrides.h"
#include "schemas/codec/fields.h"
#include "schemas/grants.h"
#include "schemas/names.h"

static Post *find_post(const Compiler *compiler, const char *name, GError **error)
{
    g_autofree char *folded = name_fold(name);
    Post *post = g_hash_table_lookup(compiler->posts_by_name, folded);
    if (post)
        return post;
    Suggestion nearest = {.typed = name};
    LIST_EACH (known, compiler->posts)
        suggestion_consider(&nearest, known->written->identity.name);
    g_autofree char *hint = suggestion_phrase(&nearest);
    error_set(error, ERROR_INVALID, "the blueprint has no member '%.80s'%s", name, hint);
    return NULL;
}

Post *members_find(const Compiler *compiler, const char *const *name, GError **error)
{
    Post *post = find_post(compiler, *name, error);
    if (!post)
        blame(compiler, name, NULL, error);
    return post;
}

static void add_plan_judge(Compiler *compiler)
{
    const char *criteria = compiler->job.preferences->all.run.plan_criteria;
    bool has_agents = false;
    LIST_EACH (post, compiler->posts)
        has_agents |= !agent_is_shell(post->written->settings.agent) && !post->written->on_request;
    if (text_is_empty(criteria) || !has_agents)
        return;
    BlueprintMember *judge = ARENA_NEW(compiler->arena, BlueprintMember);
    g_autofree char *literal = template_escape(criteria);
    *judge = (BlueprintMember){
        .identity.name = compiler->request->spec.plan_judge = PLAN_JUDGE,
        .settings = {.role = PLAN_JUDGE,
                     .read_only = true,
                     .prompt = arena_printf(compiler->arena, "The criteria for every plan:\n\n%s", literal)}};
    *LIST_PUSH(compiler->arena, &compiler->posts) = (Post){.written = judge, .member = *judge};
}

/* Criteria on the command line would come to nothing if nobody planned. */
static void require_plans(const Compiler *compiler)
{
    bool anyone_plans = !compiler->job.preferences->flags.run.plan_criteria;
    LIST_EACH (post, compiler->posts)
        anyone_plans |= post->member.settings.plan;
    LIST_EACH (task, compiler->job.blueprint->tasks)
        anyone_plans |= task->plan;
    LIST_EACH (post, compiler->posts)
        if (!anyone_plans && !agent_is_shell(post->member.settings.agent))
            post->member.settings.plan = !post->member.settings.read_only;
}

static bool index_posts(Compiler *compiler, GError **error)
{
    LIST_EACH (member, compiler->job.blueprint->members)
        *LIST_PUSH(compiler->arena, &compiler->posts) = (Post){.written = member, .member = *member};
    add_plan_judge(compiler);
    LIST_EACH (post, compiler->posts) {
        const BlueprintMember *written = post->written;
        BlueprintMember *member = &post->member;
        if (!name_check_new_member(written->identity.name, error))
            return blame(compiler, written, NULL, error);
        if (!g_hash_table_insert(compiler->posts_by_name, name_fold(written->identity.name), post))
            return refuse_at(compiler, written, NULL, error,
                             "'%s' is given twice; names match without regard to case",
                             written->identity.name);
        if (!vars_render(compiler, &written->settings.model, &member->settings.model, error) ||
            !vars_render(compiler, &written->settings.prompt, &member->settings.prompt, error) ||
            !vars_render(compiler, &written->dir, &member->dir, error))
            return false;
    }
    return true;
}

static bool apply_change(Compiler *compiler, const Pair *change, bool must_match, GError **error)
{
    const char *dot = strrchr(change->name, '.');
    if (!dot)
        return fail(error, ERROR_INVALID, "write it as NAME.FIELD=VALUE");
    char *name = arena_copy(compiler->arena, change->name, (size_t)(dot - change->name));
    const char *key = dot + 1;
    /* The key may be written as in a file, `sandbox.env`, but a member's name may have dots too. */
    if (g_str_has_suffix(name, ".sandbox") && !find_post(compiler, name, NULL)) {
        *strrchr(name, '.') = '\0';
        key = arena_printf(compiler->arena, "sandbox_%s", key);
    }
    Post *post = find_post(compiler, name, must_match ? error : NULL);
    if (!post)
        return !must_match;
    const Field *field = override_find_field(key, error);
    return field &&
           override_field(&post->member, field, change->value ? change->value : "", compiler->arena, error);
}

static bool apply_changes(Compiler *compiler, PairList changes, bool must_match, GError **error)
{
    LIST_EACH (change, changes) {
        if (!apply_change(compiler, change, must_match, error)) {
            g_prefix_error(error, "--member %.80s: ", change->name);
            return false;
        }
    }
    return true;
}

static bool refuse_post(const Compiler *compiler, const Post *post, GError **error)
{
    g_prefix_error(error, "%s: ", post->written->identity.name);
    return blame(compiler, post->written, NULL, error);
}

static bool configure_posts(Compiler *compiler, GError **error)
{
    const Preferences *preferences = compiler->job.preferences;
    Casting *casting = compiler->job.casting;
    /* First so that the right defaults follow from a changed agent, and again so that none beats it. */
    if (!apply_changes(compiler, preferences->flags.run.member, true, error) ||
        !apply_changes(compiler, preferences->all.run.member, false, error))
        return false;
    LIST_EACH (post, compiler->posts) {
        MemberSettings *settings = &post->member.settings;
        const MemberSettings *flags = &preferences->flags.member;
        post->is_absent = post->member.on_request && !override_names_agent(flags);
        if (post->is_absent)
            continue;
        TextList own_hosts = settings->hosts;
        *settings = member_settings_complete(override_with_flags(settings, *flags, compiler->arena),
                                             &preferences->all.member);
        /* --hosts says what the others look at. */
        if (post->member.on_request)
            settings->hosts = own_hosts;
        if (casting && !casting_fill(casting, settings, error))
            return refuse_post(compiler, post, error);
        settings->plan &= !settings->read_only;
    }
    if (!apply_changes(compiler, preferences->all.run.member, false, error))
        return false;
    LIST_EACH (post, compiler->posts)
        if (!post->is_absent && (!member_settings_check(&post->member.settings, error) ||
                                 (casting && !casting_finish(casting, &post->member.settings, error))))
            return refuse_post(compiler, post, error);
    require_plans(compiler);
    return true;
}

/* Its plain tasks share one worker; each item of a fan-out, and each added check, can use its own. */
static bool size_site(Compiler *compiler, const Post *post, Site *site, GError **error)
{
    const Blueprint *blueprint = compiler->job.blueprint;
    size_t plain = 0, apart = 0;
    site_enter(compiler, site);
    LIST_EACH (task, blueprint->tasks) {
        ItemList items = {0};
        if (!task->member || find_post(compiler, task->member, NULL) != post)
            continue;
        if (task->for_each && !vars_items(compiler, task, &items, error))
            return false;
        plain |= !task->for_each;
        apart = task->one_each ? MAX(apart, items.len) : apart + items.len;
    }
    site_enter(compiler, NULL);
    if (blueprint->added_checks && find_post(compiler, blueprint->added_checks->member, NULL) == post)
        apart += site->checks.len;
    site->size = MAX(MIN(plain + apart, (size_t)post->member.max_count), (size_t)MAX(post->member.count, 1));
    return true;
}

static bool size_posts(Compiler *compiler, GError **error)
{
    LIST_EACH (post, compiler->posts) {
        LIST_EACH (site, post->sites) {
            site->size = (size_t)MAX(post->member.count, 1);
            if (post->member.max_count && !size_site(compiler, post, site, error))
                return false;
        }
    }
    return true;
}

/* Only a real run needs the agent. */
static bool check_spec(MemberSpec spec, GError **error)
{
    spec.agent = AGENT_COMMAND;
    return record_check(&MEMBER_SPEC_TYPE, &spec, error);
}

/* The first of a pool that grows has the same name however much work there is. */
const char *members_name_in_pool(const Post *post, const Site *site, size_t number, Arena *arena)
{
    const char *name = post->member.identity.name;
    bool is_numbered = number > 1 || post->member.count > 1;
    return site_member_name(post, site, is_numbered ? arena_printf(arena, "%s-%zu", name, number) : name,
                            arena);
}

static bool add_members(Compiler *compiler, const Post *post, const Site *site, GHashTable *taken,
                        GError **error)
{
    Arena *arena = compiler->arena;
    const BlueprintMember *member = &post->member;
    const char *name = member->identity.name;
    MemberSpec spec =
        member_settings_spec(site_member_name(post, site, name, arena), &member->settings, arena);
    Grants grants = member->grants;
    if (!sandbox_lists_read(&GRANTS_TYPE, &grants, compiler->job.directory, arena, error))
        return false;
    GRANTS_ADD(&spec, grants, arena);
    spec.model = text_is_empty(spec.model) ? NULL : spec.model;
    spec.pool = site->size > 1 ? spec.name : NULL;
    spec.on_call = name_equal(name, compiler->request->spec.plan_judge);
    if (site->is_named)
        spec.hosts = user_list((TextList){(const char **)&site->host, 1, 1}, arena);
    if (!text_is_empty(member->dir))
        spec.dir = site->is_local ? user_path(member->dir, compiler->job.directory, arena) : member->dir;
    if (compiler->request->members.len + site->size > LIMIT_BROKER_WORKERS)
        return fail(error, ERROR_LIMIT, "the members are over the limit of %d", (int)LIMIT_BROKER_WORKERS);
    for (size_t number = 1; number <= site->size; number++) {
        spec.name = members_name_in_pool(post, site, number, arena);
        if (!check_spec(spec, error) || !growth_add_record(compiler, &MEMBER_SPEC_TYPE, &spec, error))
            return false;
        if (!g_hash_table_add(taken, name_fold(spec.name)))
            return fail(error, ERROR_INVALID, "'%s' names both a member and one of a pool; rename one",
                        spec.name);
        *LIST_PUSH(compiler->arena, &compiler->request->members) = spec;
    }
    return true;
}

/* Tasks ask for a pool as for a role, so an outsider with that role would take them. */
static bool check_role(const Compiler *compiler, const Post *post, GError **error)
{
    const char *role = post->member.settings.role;
    const Post *pool = role ? find_post(compiler, role, NULL) : NULL;
    return !pool || pool == post || pool->sites.items[0].size == 1 ||
           fail(error, ERROR_INVALID, "its role '%s' is also the name of a pool; rename the pool", role);
}

static void note_unused_agent(const Compiler *compiler)
{
    const MemberSettings *flags = &compiler->job.preferences->flags.member;
    LIST_EACH (post, compiler->posts)
        if (!post->is_absent && !agent_is_shell(post->member.settings.agent))
            return;
    if (flags->argv.len || flags->model || (flags->agent && !agent_is_shell(flags->agent)))
        *LIST_PUSH(compiler->arena, compiler->notes) =
            "no agent is used: all members of this blueprint are `shell`";
}

bool members_compile(Compiler *compiler, GError **error)
{
    if (!index_posts(compiler, error) || !configure_posts(compiler, error) ||
        !sites_compile(compiler, error) || !size_posts(compiler, error) ||
        !workspaces_compile(compiler, error))
        return false;
    note_unused_agent(compiler);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (post, compiler->posts) {
        if (!check_role(compiler, post, error))
            return refuse_post(compiler, post, error);
        LIST_EACH (site, post->sites)
            if (!post->is_absent && !add_members(compiler, post, site, taken, error))
                return refuse_post(compiler, post, error);
    }
    return true;
}
