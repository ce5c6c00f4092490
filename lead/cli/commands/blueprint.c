/* Looking at blueprints and roles. Nothing is run, so nothing needs trust. */
#include "lead/cli/invocation.h"
#include "lead/compose/blueprint/catalog.h"
#include "lead/compose/blueprint/compile.h"
#include "lead/compose/roles/roles.h"
#include "lead/render/listing.h"

static void add_row(Table *table, const void *record)
{
    const BlueprintEntry *entry = record;
    table_cell(table, STYLE_STRONG, entry->name);
    table_cell(table, STYLE_PLAIN, enum_name(&ORIGIN_TYPE, entry->source));
    table_cell(table, entry->error ? STYLE_BAD : STYLE_PLAIN,
               entry->error ? entry->error : entry->description);
}

static const RecordFormat ENTRY_FORMAT = {
    .type = &BLUEPRINT_ENTRY_TYPE,
    .columns =
        (const Column[]){{.title = "NAME"}, {.title = "SOURCE"}, {"DESCRIPTION", .elastic = true}, {0}},
    .add_row = add_row,
};

static bool run_list(Invocation *cli, G_GNUC_UNUSED GError **error)
{
    CatalogList list = catalog_describe(cli->lead->directory, cli->arena);
    screen_list(&cli->screen, &ENTRY_FORMAT, &list, "No blueprints.");
    return true;
}

static bool read_named_blueprint(Invocation *cli, BlueprintFile *file, GError **error)
{
    Repository *repository = repository_find(cli->lead->directory, cli->arena);
    return catalog_find(invocation_word(cli, 0), repository, &file->entry, cli->arena, error) &&
           blueprint_read(file, repository, cli->arena, error);
}

static bool run_show(Invocation *cli, GError **error)
{
    BlueprintFile file = {0};
    if (!read_named_blueprint(cli, &file, error))
        return false;
    if (!cli->screen.json) {
        screen_content(&cli->screen,
                       arena_take(cli->arena, g_utf8_make_valid(file.text.data, (gssize)file.text.size)));
        return true;
    }
    if (!blueprint_decode(&file, cli->arena, error))
        return false;
    screen_document(&cli->screen, json_encode(&BLUEPRINT_TYPE, &file.blueprint));
    return true;
}

static bool run_check(Invocation *cli, GError **error)
{
    BlueprintFile file = {0};
    Compiled compiled;
    if (!read_named_blueprint(cli, &file, error) ||
        !blueprint_compile_alone(&file, cli->lead->directory, &compiled, cli->arena, error))
        return false;
    LIST_EACH (note, compiled.notes)
        screen_note("%s", *note);
    g_autofree char *members = count_describe((int64_t)compiled.request.members.len, "member");
    g_autofree char *tasks = count_describe((int64_t)compiled.request.tasks.len, "task");
    screen_outcome(&cli->screen, &BLUEPRINT_ENTRY_TYPE, &file.entry, "%s is valid: %s, %s.", file.entry.path,
                   members, tasks);
    return true;
}

static void add_role_row(Table *table, const void *record)
{
    const Role *role = record;
    table_cell(table, STYLE_STRONG, role->header.name);
    table_cell(table, STYLE_PLAIN, enum_name(&ORIGIN_TYPE, role->source));
    table_cell(table, STYLE_PLAIN, role->header.model);
    table_cell(table, STYLE_PLAIN, enum_name(&EFFORT_TYPE, role->header.effort));
    table_cell(table, STYLE_PLAIN, role->header.read_only.value ? "no" : "yes");
    table_cell(table, role->error ? STYLE_BAD : STYLE_PLAIN,
               role->error ? role->error : role->header.description);
}

static const RecordFormat ROLE_FORMAT = {
    .type = &ROLE_TYPE,
    .columns = (const Column[]){{.title = "NAME"},
                                {.title = "SOURCE"},
                                {.title = "MODEL"},
                                {.title = "EFFORT"},
                                {.title = "WRITES"},
                                {"DESCRIPTION", .elastic = true},
                                {0}},
    .add_row = add_role_row,
};

static RoleList list_roles(const Invocation *cli)
{
    RoleList roles = roles_list(repository_find(cli->lead->directory, cli->arena), cli->arena);
    LIST_EACH (role, roles)
        role->header.read_only.set = true;
    return roles;
}

static bool run_role_list(Invocation *cli, G_GNUC_UNUSED GError **error)
{
    RoleList roles = list_roles(cli);
    screen_list(&cli->screen, &ROLE_FORMAT, &roles, "No roles.");
    return true;
}

static bool run_role_show(Invocation *cli, GError **error)
{
    Role *role = roles_find(list_roles(cli), invocation_word(cli, 0), error);
    if (!role)
        return false;
    if (role->error)
        return fail(error, ERROR_INVALID, "%s", role->error);
    screen_outcome(&cli->screen, &ROLE_TYPE, role, "From %s", role->path);
    if (cli->screen.json)
        return true;
    screen_list(&cli->screen, &ROLE_FORMAT, &(RoleList){role, 1, 1}, NULL);
    LIST_EACH (glob, role->header.exclude_tools)
        screen_say(&cli->screen, "May not use: %s", *glob);
    screen_heading(&cli->screen, "Prompt");
    screen_quote(&cli->screen, role->prompt);
    return true;
}

const Command BLUEPRINT_COMMANDS[] = {
    {
        .name = "blueprint list",
        .alias = "blueprints",
        .summary = "List the blueprints: your own, the built-in ones and this repository's",
        .example = "lead blueprint list",
        .run = run_list,
    },
    {
        .name = "blueprint show",
        .arguments = "BLUEPRINT",
        .summary = "Print a blueprint, to read or to copy",
        .example = "lead blueprint show audit > my-audit.yaml",
        .run = run_show,
    },
    {
        .name = "blueprint check",
        .arguments = "BLUEPRINT",
        .summary = "Look for a mistake in a blueprint, without running it",
        .details =
            "It uses the defaults of the blueprint's vars, and no settings. `lead run --dry-run` uses both.",
        .example = "lead blueprint check release.yaml",
        .run = run_check,
    },
    {
        .name = "role list",
        .summary = "List the roles: the repository's, your own and the built-in ones",
        .example = "lead role list",
        .run = run_role_list,
    },
    {
        .name = "role show",
        .arguments = "NAME",
        .summary = "Show a role with its prompt, and which file it comes from",
        .example = "lead role show reviewer",
        .run = run_role_show,
    },
    {0},
};
