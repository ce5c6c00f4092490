/*
 * Reads the --config file, which gives vars and checks for all hosts, and for hosts by label or name. The
 * file's keys are the blueprint's vars, so its record type is built at run time and not declared in a schema.
 */
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/user_input.h"
#include "lead/compose/blueprint/compiler.h"
#include "schemas/names.h"
#include "schemas/protocol.h"
#include "schemas/selector.h"

#define ALL_HOSTS "all"

/* A narrower entry overrides a wider one, whatever their order in the file. */
typedef enum {
    MATCH_ALL,
    MATCH_LABEL,
    MATCH_NAME,
    MATCH_KIND_COUNT,
} MatchKind;

/* An entry of `hosts`, or the top of the file. */
typedef struct ConfigEntry {
    const char *selector;
    struct ConfigEntry *next;
    PairList checks;
    TextList skip;
    AnyList entries;                  /* only at the top */
    TextList hosts[MATCH_KIND_COUNT]; /* the hosts that the selector matches, by label and by name */
    bool for_all;
    TextList values[]; /* one list for each var of the blueprint */
} ConfigEntry;

struct Config {
    const Source *source;
    ConfigEntry *top; /* the head of the linked list of entries */
};

static Field list_field(const char *name, size_t offset, const RecordType *keyed)
{
    return (Field){.name = name,
                   .name_size = strlen(name),
                   .offset = offset,
                   .kind = keyed ? KIND_RECORD : KIND_TEXT,
                   .record = keyed,
                   .limit = keyed ? 0 : LIMIT_COMMAND_BYTES,
                   .list = true,
                   .keyed = keyed != NULL};
}

/* An entry has `selector` as its first field, where the top has `hosts`. */
static const RecordType *make_entry_type(PairList vars, Field first, Arena *arena)
{
    LIST_OF(Field) fields = {0};
    *LIST_PUSH(arena, &fields) = first;
    *LIST_PUSH(arena, &fields) = list_field("checks", offsetof(ConfigEntry, checks), &PAIR_TYPE);
    *LIST_PUSH(arena, &fields) = list_field("skip", offsetof(ConfigEntry, skip), NULL);
    for (size_t i = 0; i < vars.len; i++)
        *LIST_PUSH(arena, &fields) = list_field(arena_take(arena, g_ascii_strdown(vars.items[i].name, -1)),
                                                offsetof(ConfigEntry, values) + i * sizeof(TextList), NULL);
    RecordType *type = ARENA_NEW(arena, RecordType);
    *type = (RecordType){"Config", sizeof(ConfigEntry) + vars.len * sizeof(TextList), fields.len,
                         .fields = fields.items};
    return type;
}

static bool read_config_file(Config *config, const char *path, PairList vars, Arena *arena, GError **error)
{
    Field selector = {
        .name = "selector", .offset = offsetof(ConfigEntry, selector), .limit = LIMIT_LINE_BYTES};
    const RecordType *entry_type = make_entry_type(vars, selector, arena);
    const RecordType *type =
        make_entry_type(vars, list_field("hosts", offsetof(ConfigEntry, entries), entry_type), arena);
    ConfigEntry *top = arena_alloc(arena, type->size);
    Bytes text;
    if (!user_file_or_input(path, LIMIT_FILE_BYTES, &text, arena, error)) {
        g_prefix_error(error, "--config: ");
        return false;
    }
    /* A failed export leaves an empty file. Accepting it would silently drop all its checks. */
    if (!text.size)
        return fail(error, ERROR_INVALID, "--config: %s is empty; write `{}` in it if that is meant", path);
    if (!(config->source = yaml_decode(type, path, text, top, arena, error)))
        return false;
    top->for_all = true;
    ConfigEntry *last = config->top = top;
    for (size_t i = 0; i < top->entries.len; i++, last = last->next)
        last->next = (void *)((char *)top->entries.items + i * entry_type->size);
    return true;
}

/* A term that matches nothing may be a mistake, or a host that has left; the audit goes on either way. */
static bool match_term(Compiler *compiler, ConfigEntry *entry, const char *term, GError **error)
{
    g_autoptr(GError) cause = NULL;
    TextList found = {0};
    bool is_this_machine = name_equal(term, g_get_host_name());
    if (name_equal(term, ALL_HOSTS)) {
        entry->for_all = true;
        return true;
    }
    if (!hosts_resolve(&compiler->input.hosts, (TextList){&term, 1, 1}, &found, compiler->arena, &cause) &&
        error_code(cause) != ERROR_NOT_FOUND)
        return fail_with(error, &cause);
    if (is_this_machine)
        *LIST_PUSH(compiler->arena, &found) = LOCAL_HOST;
    LIST_EACH (name, found)
        *LIST_PUSH(compiler->arena, &entry->hosts[selector_is_name(term) ? MATCH_NAME : MATCH_LABEL]) = *name;
    if (!found.len) {
        source_prefix_error(compiler->config->source, entry, NULL, &cause);
        *LIST_PUSH(compiler->arena, compiler->notes) = arena_text(compiler->arena, cause->message);
    }
    return true;
}

/* A name in `skip` must be that of a task, or of a check that a flag or any entry adds. */
static bool check_skip_name(const Compiler *compiler, const char *name, GError **error)
{
    TextList known = {0};
    LIST_EACH (task, compiler->input.blueprint->tasks)
        *LIST_PUSH(compiler->arena, &known) = task->links.key;
    LIST_EACH (check, compiler->added_checks)
        *LIST_PUSH(compiler->arena, &known) = check->name;
    for (ConfigEntry *entry = compiler->config->top; entry; entry = entry->next)
        LIST_EACH (check, entry->checks)
            *LIST_PUSH(compiler->arena, &known) = check->name;
    Suggestion nearest = {.typed = name};
    LIST_EACH (other, known) {
        if (name_equal(*other, name))
            return true;
        suggestion_consider(&nearest, *other);
    }
    g_autofree char *hint = suggestion_phrase(&nearest);
    return fail(error, ERROR_INVALID, "skip: there is no check '%.80s'%s", name, hint);
}

static bool check_entry(Compiler *compiler, ConfigEntry *entry, GError **error)
{
    const Source *source = compiler->config->source;
    LIST_EACH (check, entry->checks) {
        if (!compiler->input.blueprint->added_checks)
            error_set(error, ERROR_INVALID, "checks: %s takes no added checks",
                      compiler->input.blueprint->name);
        else if (text_is_empty(check->value))
            error_set(error, ERROR_INVALID, "checks: '%.80s' has no command", check->name);
        else
            continue;
        return source_prefix_error(source, check, entry, error);
    }
    entry->skip = user_list(entry->skip, compiler->arena);
    LIST_EACH (name, entry->skip)
        if (!check_skip_name(compiler, *name, error))
            return source_prefix_error(source, &entry->skip, entry, error);
    TextList terms = user_list((TextList){&entry->selector, entry->selector != NULL, 1}, compiler->arena);
    if (!selector_check(terms, error))
        return source_prefix_error(source, entry, NULL, error);
    LIST_EACH (term, terms)
        if (!match_term(compiler, entry, *term, error))
            return false;
    return true;
}

bool config_load(Compiler *compiler, GError **error)
{
    const CompileInput *input = &compiler->input;
    const char *path = input->preferences->all.run.config;
    bool has_each_host = false;
    LIST_EACH (declared, compiler->declared_members)
        has_each_host |= declared->member.each_host;
    if (!path || !has_each_host)
        return !input->preferences->flags.run.config ||
               fail(error, ERROR_INVALID, "--config: %s has no member with `each_host`; use `lead run audit`",
                    input->blueprint->name);
    compiler->config = ARENA_NEW(compiler->arena, Config);
    if (!read_config_file(compiler->config,
                          *path == '~' ? user_path(path, input->directory, compiler->arena) : path,
                          input->blueprint->vars, compiler->arena, error))
        return false;
    for (ConfigEntry *entry = compiler->config->top; entry; entry = entry->next)
        if (!check_entry(compiler, entry, error))
            return false;
    return true;
}

/*
 * Returns the separator for a var whose values accumulate, or NULL if a later value replaces an earlier one.
 */
static const char *list_separator(const Blueprint *blueprint, const char *name)
{
    LIST_EACH (pattern, blueprint->patterns)
        if (g_str_equal(*pattern, name))
            return "|";
    LIST_EACH (task, blueprint->tasks)
        if (g_strcmp0(task->for_each, name) == 0)
            return ",";
    return NULL;
}

static void apply_var(const Compiler *compiler, const char *name, TextList given, MemberHost *member_host)
{
    const char *separator = list_separator(compiler->input.blueprint, name);
    bool is_set_by_flag = pairs_find(compiler->input.preferences->flags.run.var, name);
    if (!given.len || (is_set_by_flag && !separator))
        return;
    g_autoptr(GString) joined = g_string_new(NULL);
    const Pair *earlier = pairs_find(member_host->vars, name);
    if (separator && (earlier || is_set_by_flag))
        g_string_assign(joined, earlier ? earlier->value : g_hash_table_lookup(compiler->values, name));
    LIST_EACH (value, given)
        if (**value)
            g_string_append_printf(joined, "%s%s", !joined->len ? "" : separator ? separator : ",", *value);
    pairs_set(&member_host->vars, name, arena_text(compiler->arena, joined->str), compiler->arena);
}

static void apply_entry(const Compiler *compiler, const ConfigEntry *entry, MemberHost *member_host)
{
    PairList vars = compiler->input.blueprint->vars;
    for (size_t i = 0; i < vars.len; i++)
        apply_var(compiler, vars.items[i].name, entry->values[i], member_host);
    LIST_EACH (check, entry->checks)
        if (!pairs_find(compiler->input.preferences->flags.run.check, check->name))
            pairs_set(&member_host->checks, check->name, check->value, compiler->arena);
    LIST_EACH (name, entry->skip)
        *LIST_PUSH(compiler->arena, &member_host->skip) = *name;
}

static bool entry_matches_host(const ConfigEntry *entry, MatchKind match_kind, const char *host)
{
    return match_kind == MATCH_ALL ? entry->for_all : text_list_has(entry->hosts[match_kind], host);
}

void config_apply(const Compiler *compiler, MemberHost *member_host)
{
    for (MatchKind match_kind = MATCH_ALL; compiler->config && match_kind < MATCH_KIND_COUNT; match_kind++)
        for (ConfigEntry *entry = compiler->config->top; entry; entry = entry->next)
            if (entry_matches_host(entry, match_kind, member_host->host))
                apply_entry(compiler, entry, member_host);
}
