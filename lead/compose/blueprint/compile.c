#include "lead/compose/blueprint/compile.h"

#include "base/text.h"
#include "lead/compose/blueprint/compiler.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"
#include "schemas/names.h"
#include "schemas/protocol.h"
#include "schemas/severity.h"

enum {
    DEFAULT_KEPT_AUDITS = 30,
};

enum {
    SLUG_CHARS = 40,
};

bool growth_add(size_t *count, size_t bytes, GError **error)
{
    return (*count += bytes) <= LIMIT_FRAME_BYTES ||
           fail(error, ERROR_LIMIT,
                "with its templates and copies written out, the blueprint is over the limit of %d MiB; put "
                "long text in the scratchpad, or split the run",
                (int)(LIMIT_FRAME_BYTES >> 20));
}

bool growth_add_record(const Compiler *compiler, const RecordType *type, const void *record, GError **error)
{
    g_autoptr(GByteArray) encoded = g_byte_array_new();
    msgpack_encode(type, record, encoded);
    return growth_add(&compiler->growth->encoded, encoded->len, error);
}

/* Joins as many whole words as fit in SLUG_CHARS. Returns NULL if no word is usable. */
static char *make_slug(const char *text)
{
    g_autofree char *opening = text_clip(text, LIMIT_LINE_BYTES), *lower = g_utf8_strdown(opening, -1),
                    *composed = g_utf8_normalize(lower, -1, G_NORMALIZE_NFKC);
    g_auto(GStrv) words = g_regex_split_simple("[^\\p{L}\\p{M}\\p{Nd}]+", composed, 0, 0);
    g_autoptr(GString) slug = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (slug->len && g_utf8_strlen(slug->str, -1) + g_utf8_strlen(*word, -1) >= SLUG_CHARS)
            break;
        size_t before = slug->len;
        g_autofree char *start = g_utf8_substring(*word, 0, MIN(g_utf8_strlen(*word, -1), SLUG_CHARS));
        g_string_append_printf(slug, "%s%s", before ? "-" : "", start);
        /* The word is dropped if it makes the name invalid, for example by mixing scripts. */
        if (!name_check(slug->str, NULL))
            g_string_truncate(slug, before);
    }
    return slug->len ? g_strdup(slug->str) : NULL;
}

static const char *team_name(const Charter *charter, Arena *arena)
{
    g_autofree char *slug = charter->goal ? make_slug(charter->goal) : NULL;
    if (!slug)
        slug = make_slug(charter->blueprint);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%F");
    return arena_printf(arena, "%s-%s", date, slug ? slug : "run");
}

static bool choose_checks(Compiler *compiler, GError **error)
{
    const CompileInput *input = &compiler->input;
    if (!input->blueprint->added_checks)
        return !input->preferences->flags.run.check.len ||
               fail(error, ERROR_INVALID, "--check: %s takes no added checks; use `lead run audit`",
                    input->blueprint->name);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    compiler->added_checks = input->preferences->all.run.check;
    LIST_EACH (check, compiler->added_checks) {
        if (text_is_empty(check->value))
            return fail(error, ERROR_INVALID, "--check: '%.80s' has no command", check->name);
        if (!g_hash_table_add(seen, (void *)check->name))
            return fail(error, ERROR_INVALID, "--check: '%.80s' is given twice; rename one", check->name);
    }
    return true;
}

/* Only a blueprint that takes added checks is trimmed. Another may have one check among work to keep. */
static AuditTerms audit_terms(const CompileInput *input, NewTaskList tasks)
{
    const RunSettings *run = &input->preferences->all.run;
    const char *default_schedule = run->quiet ? SCHEDULE_CRON : SCHEDULE_MANUAL;
    int64_t kept = run->keep_audits ? run->keep_audits : DEFAULT_KEPT_AUDITS;
    LIST_EACH (task, tasks)
        if (task->spec.check)
            return (AuditTerms){.schedule = run->schedule ? run->schedule : default_schedule,
                                .alert_on = run->alert_on,
                                .keep_audits = input->blueprint->added_checks ? kept : 0};
    return (AuditTerms){0};
}

static void compile_team(const CompileInput *input, TeamCreate *request, Arena *arena)
{
    const Settings *settings = &input->preferences->all;
    request->charter.directory = input->directory;
    request->charter.blueprint = input->blueprint->name;
    request->charter.fail_on = settings->run.fail_on;
    request->charter.audit = audit_terms(input, request->tasks);
    if (input->resolver)
        request->charter.tiers = input->resolver->models;
    request->spec.name = team_name(&request->charter, arena);
    request->spec.timeout = settings->run.timeout;
    request->spec.one_run = request->numbered = true;
    settings_apply_to_team(&(TeamSettings){.hook = input->blueprint->hooks,
                                           .gate = input->blueprint->gates,
                                           .setup = input->blueprint->setup},
                           request, arena);
    settings_apply_to_team(&settings->team, request, arena);
}

static bool compile_scratchpad(const Compiler *compiler, GError **error)
{
    LIST_EACH (file, compiler->input.blueprint->scratchpad) {
        Pair *rendered = LIST_PUSH(compiler->arena, &compiler->request->scratchpad);
        rendered->name = file->name;
        if (!vars_render(compiler, &file->value, &rendered->value, error))
            return false;
    }
    return true;
}

bool blueprint_compile(const CompileInput *input, Compiled *compiled, Arena *arena, GError **error)
{
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) declared_members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    *compiled = (Compiled){0};
    Compiler compiler = {
        .input = *input,
        .request = &compiled->request,
        .notes = &compiled->notes,
        .reasons = &compiled->reasons,
        .values = values,
        .declared_by_name = declared_members,
        .growth = &(Growth){0},
        .arena = arena,
    };
    const Blueprint *blueprint = input->blueprint;
    if (!blueprint->members.len || (!blueprint->tasks.len && !input->is_session))
        return refuse_at(&compiler, blueprint, NULL, error, "'%s' is missing",
                         blueprint->members.len ? "tasks" : "members");
    if (!vars_compile(&compiler, error) || !choose_checks(&compiler, error) ||
        !members_compile(&compiler, error) || !tasks_compile(&compiler, error) ||
        !members_add_lead(&compiler, error) || !compile_scratchpad(&compiler, error))
        return false;
    compile_team(input, &compiled->request, arena);
    return workspaces_add_merge(&compiler, error) &&
           record_check(&CHARTER_TYPE, &compiled->request.charter, error);
}

bool members_have_agents(MemberSpecList members)
{
    LIST_EACH (member, members)
        if (!agent_is_shell(member->agent))
            return true;
    return false;
}
