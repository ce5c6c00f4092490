/* Prints the proposal for a person. Commands are shown whole, and each prompt is cut to one line. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "lead/compose/blueprint/compile.h"
#include "lead/render/records.h"
#include "lead/render/table.h"
#include "lead/render/width.h"
#include "schemas/grants.h"
#include "schemas/network.h"
#include "schemas/protocol.h"

enum {
    LABEL_COLUMNS = 10,
    MIN_TEXT_COLUMNS = 20,
    PIPED_COLUMNS = 100, /* the width of a prompt's excerpt when there is no terminal */
    EXCERPT_BYTES = 600,
    SHOWN_ITEMS = 8,
    MAX_OWNER_COLUMNS = 24,
};

typedef struct {
    const Screen *screen;
    const DryRun *preview;
    Arena *arena;
    Summary *terms; /* if set, labelled lines are collected here, and nothing is printed */
} Page;

static const char *join_texts(const Page *page, TextList texts, const char *separator, size_t max_items)
{
    return arena_take(page->arena, texts_describe(texts, separator, max_items));
}

static size_t width_after_indent(size_t width, size_t indent)
{
    return MAX(width, indent + MIN_TEXT_COLUMNS) - indent;
}

/* Wraps the text, and indents its further lines by `indent` columns. */
static void print_hanging(const Page *page, const char *label, size_t indent, Style style, const char *text)
{
    g_autofree char *flat = text_for_line(text);
    if (page->terms) {
        if (*flat)
            *LIST_PUSH(page->arena, page->terms) =
                (SummaryLine){label, style, arena_text(page->arena, flat), NULL};
        return;
    }
    size_t room = page->screen->width ? width_after_indent(page->screen->width, indent) : SIZE_MAX;
    for (const char *rest = flat; *rest; label = "") {
        size_t size = text_first_line(rest, room);
        g_autofree char *line = g_strndup(rest, size);
        screen_put(page->screen, STYLE_PLAIN, label);
        fprintf(page->screen->out, "%*s", (int)(indent - MIN(indent, text_width(label))), "");
        screen_put(page->screen, style, line);
        fputc('\n', page->screen->out);
        rest += size + (rest[size] == ' ');
    }
}

static void print_fact(const Page *page, const char *label, const char *text)
{
    if (text)
        print_hanging(page, label, LABEL_COLUMNS, STYLE_PLAIN, text);
}

static const char *agent_name(const char *agent)
{
    return agent ? agent : "(--agent)";
}

static bool is_same_payer(const Payer *a, const Payer *b)
{
    return agent_is(a->agent, b->agent) && g_str_equal(a->detail, b->detail);
}

/* Hosts with the same payer share a line. */
static void print_payers(const Page *page)
{
    PayerList payers = page->preview->payers;
    for (size_t first = 0, next = 0; first < payers.len; first = next) {
        const Payer *payer = &payers.items[first];
        TextList hosts = {0};
        for (; next < payers.len && is_same_payer(payer, &payers.items[next]); next++)
            *LIST_PUSH(page->arena, &hosts) = payers.items[next].host;
        print_fact(page, first ? "" : "Pays",
                   arena_printf(page->arena, "%s on %s: %s", agent_name(payer->agent),
                                join_texts(page, hosts, ", ", SHOWN_ITEMS), payer->detail));
    }
}

static void print_heading(const Page *page)
{
    const DryRun *preview = page->preview;
    const Charter *charter = &preview->charter;
    print_hanging(page, "Team", LABEL_COLUMNS, STYLE_STRONG, preview->team);
    if (charter->goal)
        print_fact(page, "Goal", arena_take(page->arena, text_clip(charter->goal, EXCERPT_BYTES)));
    print_fact(page, "Type",
               arena_printf(page->arena, "%s%sfrom the blueprint %s",
                            preview->type ? enum_name(&GOAL_TYPE_TYPE, preview->type) : "",
                            preview->type ? ", " : "", charter->blueprint));
    print_fact(page, "Scope",
               preview->scope.len ? arena_printf(page->arena, "%s, in %s",
                                                 join_texts(page, preview->scope, ", ", SHOWN_ITEMS),
                                                 charter->code ? charter->code->root : charter->directory)
                                  : charter->directory);
}

/* Adds "; VERB a, b" unless there is nothing to say. */
static void add_clause(const Page *page, GString *text, const char *verb, TextList items)
{
    if (items.len)
        g_string_append_printf(text, "%s%s %s", text->len ? "; " : "", verb,
                               join_texts(page, items, ", ", SIZE_MAX));
}

static const char *describe_grants(const Page *page, Grants grants)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_open = text_list_has(grants.sandbox_network, NETWORK_OPEN);
    add_clause(page, text, "reaches",
               is_open ? (TextList){(const char *[]){"the whole network"}, 1, 1} : grants.sandbox_network);
    add_clause(page, text, "reads", grants.sandbox_readable);
    add_clause(page, text, "gets", grants.sandbox_env);
    return arena_text(page->arena, text->str);
}

static void print_sandbox(const Page *page)
{
    const SandboxPreview *sandbox = page->preview->sandbox;
    const Charter *charter = &page->preview->charter;
    g_autoptr(GString) text = g_string_new(NULL);
    if (sandbox) {
        TextList reached = text_list_union(sandbox->services, sandbox->configured, page->arena);
        *LIST_PUSH(page->arena, &reached) = "package registries";
        g_string_append_printf(text,
                               "Reaches %s. Of your home, reads only the project, tools and their settings. ",
                               join_texts(page, reached, ", ", SIZE_MAX));
    }
    if (sandbox && !grants_are_empty(GRANTS_OF(charter)))
        g_string_append_printf(text, "Also %s. ", describe_grants(page, GRANTS_OF(charter)));
    if (sandbox && sandbox->remote)
        g_string_append(text, "Other hosts go by their own settings and variables. ");
    if (charter->writable.len)
        g_string_append_printf(text, "Agents may also write: %s",
                               join_texts(page, charter->writable, ", ", SIZE_MAX));
    print_fact(page, "Sandbox", g_strchomp(text->str));
    if (sandbox && sandbox->withheld.len)
        print_fact(page, "Withheld",
                   arena_printf(page->arena, "%s; --sandbox-env NAME passes one",
                                join_texts(page, sandbox->withheld, ", ", SHOWN_ITEMS)));
}

static void print_terms(const Page *page)
{
    const DryRun *preview = page->preview;
    const Charter *charter = &preview->charter;
    if (!charter->gates.len && !charter->setup && !charter->hooks.len && !charter->writable.len &&
        !preview->sandbox && !members_have_agents(preview->members))
        return;
    if (!page->terms)
        fputc('\n', page->screen->out);
    print_fact(page, "Setup", charter->setup);
    LIST_EACH (gate, charter->gates)
        print_fact(page, gate == charter->gates.items ? "Gates" : "", *gate);
    if (!charter->gates.len)
        print_fact(page, "Gates", "none");
    LIST_EACH (hook, charter->hooks)
        print_fact(
            page, hook == charter->hooks.items ? "Hooks" : "",
            arena_printf(page->arena, "%s: %s", enum_name(&HOOK_EVENT_TYPE, hook->event), hook->command));
    print_sandbox(page);
    if (members_have_agents(preview->members))
        print_fact(page, "Budget", preview->budget ? preview->budget : "no limit; --budget sets one");
    print_payers(page);
}

/* Prints one line for all the members for which `describe` gives the same text. */
static void print_grouped_by_text(const Page *page, const char *label, Style style,
                                  const char *(*describe)(const Page *page, const MemberSpec *member))
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    TextList texts = {0};
    size_t agents = 0;
    bool has_shell = false;
    LIST_EACH (member, page->preview->members) {
        const char *text = describe(page, member);
        agents += !agent_is_shell(member->agent);
        if (text_is_empty(text))
            continue;
        has_shell |= agent_is_shell(member->agent);
        if (!g_hash_table_contains(names, text)) {
            g_hash_table_insert(names, (void *)text, ARENA_NEW(page->arena, TextList));
            *LIST_PUSH(page->arena, &texts) = text;
        }
        *LIST_PUSH(page->arena, (TextList *)g_hash_table_lookup(names, text)) = member->name;
    }
    LIST_EACH (text, texts) {
        const TextList *member_names = g_hash_table_lookup(names, *text);
        print_hanging(page, text == texts.items ? label : "", LABEL_COLUMNS, style,
                      arena_printf(page->arena, "%s: %s",
                                   member_names->len == agents && agents > 1 && !has_shell
                                       ? "every agent"
                                       : join_texts(page, *member_names, ", ", SHOWN_ITEMS),
                                   *text));
    }
}

static const char *describe_program(const Page *page, const MemberSpec *member)
{
    return join_texts(page, member->argv, " ", SIZE_MAX);
}

static const char *describe_folder(const Page *page G_GNUC_UNUSED, const MemberSpec *member)
{
    return member->dir;
}

static const char *describe_budget(const Page *page G_GNUC_UNUSED, const MemberSpec *member)
{
    return member->budget;
}

static const char *describe_fallback(const Page *page, const MemberSpec *member)
{
    TextList agents = {0};
    LIST_EACH (next, member->fallback)
        *LIST_PUSH(page->arena, &agents) =
            next->model ? arena_printf(page->arena, "%s (%s)", next->agent, next->model) : next->agent;
    return join_texts(page, agents, ", then ", SIZE_MAX);
}

static const char *describe_member_grants(const Page *page, const MemberSpec *member)
{
    return describe_grants(page, GRANTS_OF(member));
}

static const char *describe_warning(const Page *page G_GNUC_UNUSED, const MemberSpec *member)
{
    return !agent_is_shell(member->agent) && member->sandbox == SANDBOX_NONE
               ? "no sandbox, so it can write anywhere, in any mode"
               : NULL;
}

static void print_members(const Page *page)
{
    static const Column COLUMNS[] = {
        {.title = "MEMBER"},
        {"ROLE", .elastic = true, .optional = true},
        {.title = "AGENT"},
        {"MODEL", .elastic = true, .optional = true},
        {"HOSTS", .elastic = true, .optional = true},
        {"MODE", .optional = true},
        {0},
    };
    g_autoptr(Table) table = table_new(page->screen, COLUMNS);
    LIST_EACH (member, page->preview->members) {
        bool is_unconfined_shell = agent_is_shell(member->agent) && member->sandbox == SANDBOX_NONE;
        table_cell(table, STYLE_STRONG, member->name);
        table_cell(table, STYLE_PLAIN, member->role);
        table_cell(table, STYLE_PLAIN, agent_name(member->agent));
        table_cell(table, STYLE_PLAIN, member->model);
        table_cell(table, STYLE_PLAIN, join_texts(page, member->hosts, ",", SIZE_MAX));
        table_cell(table, member->plan ? STYLE_ACTIVE : STYLE_PLAIN,
                   member->merges        ? "merges"
                   : is_unconfined_shell ? NULL
                   : member->read_only   ? "read-only"
                   : member->plan        ? "plans first"
                                         : "writes");
    }
    fputc('\n', page->screen->out);
    table_print(table);
}

static void add_ids(GString *text, const char *words, IntList ids)
{
    for (size_t i = 0; i < MIN(ids.len, SHOWN_ITEMS); i++)
        g_string_append_printf(text, "%s%" PRId64, i ? "," : words, ids.items[i]);
    if (ids.len > SHOWN_ITEMS)
        g_string_append_printf(text, " and %zu more", ids.len - SHOWN_ITEMS);
}

/* Returns as much of the prompt's first paragraph as fits on one line. */
static char *prompt_excerpt(const char *prompt, size_t width)
{
    g_autofree char *start = g_strchug(text_clip(prompt, EXCERPT_BYTES));
    char *end = strstr(start, "\n\n");
    if (end)
        *end = '\0';
    g_autofree char *line = text_for_line(start);
    if (text_width(line) <= width)
        return g_steal_pointer(&line);
    return g_strdup_printf("%.*s...", (int)text_first_line(line, width - strlen("...")), line);
}

static void print_work(const Page *page, const TaskSpec *task, size_t indent)
{
    /*
     * A probe's script is in an environment variable, so its command (`eval ...`) tells the reader nothing.
     */
    bool is_probe = task->check && task->env.len && task->command && g_str_has_prefix(task->command, "eval ");
    if (task->command && !task->duty && !is_probe) {
        print_hanging(page, "", indent, STYLE_FAINT, arena_printf(page->arena, "$ %s", task->command));
    } else if (!task->command && task->description) {
        size_t width = page->screen->width ? page->screen->width : PIPED_COLUMNS;
        g_autofree char *excerpt = prompt_excerpt(task->description, width_after_indent(width, indent));
        print_hanging(page, "", indent, STYLE_FAINT, excerpt);
    }
    if (task->paths.len)
        print_hanging(
            page, "", indent, STYLE_FAINT,
            arena_printf(page->arena, "Locks %s", join_texts(page, task->paths, ", ", SHOWN_ITEMS)));
}

static const char *owner_name(const PlannedTask *task)
{
    return task->owner ? task->owner : task->spec.duty == DUTY_GATE ? "you" : "anyone";
}

static void print_tasks(const Page *page)
{
    PlannedTaskList tasks = page->preview->tasks;
    if (!tasks.len)
        return;
    int id_width = (int)MAX(strlen(arena_printf(page->arena, "%zu", tasks.len)), strlen("ID"));
    size_t owner_width = strlen("OWNER");
    LIST_EACH (task, tasks)
        owner_width = CLAMP(text_width(owner_name(task)), owner_width, MAX_OWNER_COLUMNS);
    size_t indent = (size_t)id_width + 2 + owner_width + 2;
    fputc('\n', page->screen->out);
    screen_put(page->screen, STYLE_FAINT,
               arena_printf(page->arena, "%*s  %-*s  TASK", id_width, "ID", (int)owner_width, "OWNER"));
    fputc('\n', page->screen->out);
    LIST_EACH (task, tasks) {
        g_autofree char *owner = text_fit(owner_name(task), owner_width);
        g_autofree char *label = g_strdup_printf("%*" PRId64 "  %s", id_width, task->identity.id, owner);
        g_autoptr(GString) terms = g_string_new(NULL);
        add_ids(terms, "; after ", task->after);
        add_ids(terms, "; after the end of ", task->after_end);
        if (task->spec.model)
            g_string_append_printf(terms, "; on %s", task->spec.model);
        if (task->spec.plan)
            g_string_append(terms, "; plans first");
        g_autofree char *title = terms->len ? g_strdup_printf("%s (%s)", task->spec.subject, terms->str + 2)
                                            : g_strdup(task->spec.subject);
        print_hanging(page, label, indent, STYLE_PLAIN, title);
        print_work(page, &task->spec, indent);
    }
}

static void print_all_terms(const Page *page)
{
    print_terms(page);
    print_grouped_by_text(page, "Granted", STYLE_PLAIN, describe_member_grants);
    print_grouped_by_text(page, "Fallback", STYLE_WARNING, describe_fallback);
    print_grouped_by_text(page, "Spends", STYLE_PLAIN, describe_budget);
    print_grouped_by_text(page, "Program", STYLE_PLAIN, describe_program);
    print_grouped_by_text(page, "Folder", STYLE_PLAIN, describe_folder);
    print_grouped_by_text(page, "Warning", STYLE_WARNING, describe_warning);
}

Summary preview_terms(const DryRun *preview, Arena *arena)
{
    Summary terms = {0};
    print_all_terms(&(Page){NULL, preview, arena, &terms});
    return terms;
}

void preview_print(const Screen *screen, const DryRun *preview, Arena *arena)
{
    if (screen->json)
        return;
    const Page *page = &(Page){screen, preview, arena, NULL};
    print_heading(page);
    print_members(page);
    print_tasks(page);
    print_all_terms(page);
    if (preview->reasons.len || preview->notice)
        fputc('\n', screen->out);
    LIST_EACH (reason, preview->reasons)
        print_hanging(page, "-", 2, STYLE_PLAIN, *reason);
    if (preview->notice)
        print_hanging(page, "-", 2, STYLE_WARNING, preview->notice);
}
