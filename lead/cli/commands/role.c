/* Looking at the roles. This needs no trust: it uses none of them. */
#include "lead/cli/invocation.h"
#include "lead/compose/roles/roles.h"
#include "lead/render/listing.h"

static void add_row(Table *table, const void *record)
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
    .add_row = add_row,
};

static RoleList roles_here(const Invocation *cli)
{
    RoleList roles = roles_list(repository_find(cli->lead->directory, cli->arena), cli->arena);
    LIST_EACH (role, roles)
        role->header.read_only.set = true;
    return roles;
}

static bool run_list(Invocation *cli, G_GNUC_UNUSED GError **error)
{
    RoleList roles = roles_here(cli);
    screen_list(&cli->screen, &ROLE_FORMAT, &roles, "No roles.");
    return true;
}

static bool run_show(Invocation *cli, GError **error)
{
    Role *role = roles_find(roles_here(cli), invocation_word(cli, 0), error);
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

const Command ROLE_COMMANDS[] = {
    {
        .name = "role list",
        .summary = "List the roles: the repository's, your own and the built-in ones",
        .example = "lead role list",
        .run = run_list,
    },
    {
        .name = "role show",
        .arguments = "NAME",
        .min_words = 1,
        .max_words = 1,
        .summary = "Show a role with its prompt, and which file it comes from",
        .example = "lead role show reviewer",
        .run = run_show,
    },
    {0},
};
