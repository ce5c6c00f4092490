/* A blueprint's variables: environment variables for commands, and values for templates. */
#include <string.h>

#include "base/suggest.h"
#include "base/template.h"
#include "base/text.h"
#include "lead/compose/blueprint/compiler.h"

#define GOAL "goal"

bool var_name_check(const char *name, GError **error)
{
    if (!*name || g_ascii_isdigit(*name) || name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")])
        return fail(error, ERROR_INVALID,
                    "a command could not read $%.80s; a var's name has ASCII letters, digits and '_', and no "
                    "digit first",
                    name);
    return !g_str_has_prefix(name, "SQUADBUS_") ||
           fail(error, ERROR_INVALID, "names that begin with SQUADBUS_ are reserved; rename '%.80s'", name);
}

static bool refuse_unknown(const Compiler *compiler, const char *name, GError **error)
{
    Suggestion nearest = {.typed = name};
    LIST_EACH (var, compiler->input.blueprint->vars)
        suggestion_consider(&nearest, var->name);
    g_autofree char *hint = suggestion_phrase(&nearest);
    return fail(error, ERROR_INVALID, "the blueprint has no var '%.80s'%s", name,
                nearest.best ? hint : "; its vars are declared under `vars`");
}

static const BlueprintTask *find_fan_out_over(const Blueprint *blueprint, const char *name)
{
    LIST_EACH (task, blueprint->tasks)
        if (g_strcmp0(task->for_each, name) == 0)
            return task;
    return NULL;
}

static void set_value(Compiler *compiler, const char *name, const char *value)
{
    g_hash_table_insert(compiler->values, (void *)name, (void *)(value ? value : ""));
}

/* If --var gives a `for_each` var twice, the var gets the items of both. */
static bool apply_var_flags(Compiler *compiler, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (var, compiler->input.preferences->flags.run.var) {
        const char *previous = g_hash_table_lookup(compiler->values, var->name);
        if (!previous) {
            refuse_unknown(compiler, var->name, error);
            g_prefix_error(error, "--var: ");
            return false;
        }
        bool appends = !g_hash_table_add(seen, (void *)var->name) &&
                       find_fan_out_over(compiler->input.blueprint, var->name);
        set_value(compiler, var->name,
                  appends ? arena_printf(compiler->arena, "%s,%s", previous, var->value) : var->value);
    }
    return true;
}

static void export_to_commands(Compiler *compiler, const char *name)
{
    *LIST_PUSH(compiler->arena, &compiler->request->charter.vars) =
        (Pair){name, g_hash_table_lookup(compiler->values, name)};
}

bool vars_compile(Compiler *compiler, GError **error)
{
    const CompileInput *input = &compiler->input;
    set_value(compiler, GOAL, "");
    if (input->blueprint->reviews_changes)
        set_value(compiler, CHANGES_VAR, "");
    LIST_EACH (var, input->blueprint->vars) {
        if (!var_name_check(var->name, error))
            return blame(compiler, var, NULL, error);
        set_value(compiler, var->name, var->value);
    }
    LIST_EACH (name, input->blueprint->patterns)
        if (!g_hash_table_contains(compiler->values, *name))
            return refuse_unknown(compiler, *name, error) || blame(compiler, name, NULL, error);
    LIST_EACH (var, input->preferences->all.run.var)
        if (g_hash_table_contains(compiler->values, var->name))
            set_value(compiler, var->name, var->value);
    if (!apply_var_flags(compiler, error))
        return false;
    if (!text_is_empty(input->goal))
        set_value(compiler, GOAL, input->goal);

    const char *goal = g_hash_table_lookup(compiler->values, GOAL);
    if (!*goal && input->blueprint->needs_goal && input->sees_repository)
        return fail(error, ERROR_INVALID, "%s needs a goal; say what it is for, as in: lead run %s 'TEXT'",
                    input->blueprint->name, input->blueprint->name);
    compiler->request->charter.goal = *goal ? goal : NULL;
    export_to_commands(compiler, GOAL);
    LIST_EACH (var, input->blueprint->vars)
        if (!g_str_equal(var->name, GOAL))
            export_to_commands(compiler, var->name);
    return true;
}

bool vars_render(const Compiler *compiler, const char *const *template, const char **text, GError **error)
{
    *text = *template;
    if (!*text || !strstr(*text, "{{"))
        return true;
    char *rendered = template_render_within(*text, compiler->values, LIMIT_FILE_BYTES, error);
    if (!rendered)
        return blame(compiler, template, NULL, error);
    *text = arena_take(compiler->arena, rendered);
    return growth_add(&compiler->growth->expanded, strlen(*text), error) ||
           blame(compiler, template, NULL, error);
}

bool vars_items(const Compiler *compiler, const BlueprintTask *task, ItemList *items, GError **error)
{
    const char *list = g_hash_table_lookup(compiler->values, task->for_each);
    if (!list) {
        refuse_unknown(compiler, task->for_each, error);
        return blame(compiler, &task->for_each, task, error);
    }
    const char *directory = compiler->member_host->is_local ? compiler->input.directory : NULL;
    *items = items_split(list, task->items, directory, compiler->arena);
    if (!items->len && task->run_if_empty)
        *LIST_PUSH(compiler->arena, items) = (Item){"", "", 1};
    return growth_add(&compiler->growth->expanded, strlen(list) + items->len * sizeof(Item), error) ||
           blame(compiler, &task->for_each, task, error);
}
