#include "lead/ops/setup/variables.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "client/secrets.h"
#include "schemas/network.h"

static void add_agent_globs(const AgentDescriptor *agent, TextList *globs, Arena *arena)
{
    text_list_add_all(arena, globs, (const char *[]){agent->state_variable, NULL});
    *globs = text_list_concat(arena, *globs, agent->url_variables);
    LIST_EACH (sign, agent->login_signs)
        text_list_add_all(arena, globs, (const char *[]){sign->variable, NULL});
    LIST_EACH (secrets, agent->secrets) {
        text_list_add_all(arena, globs, (const char *[]){secrets->if_set, NULL});
        *globs = text_list_concat(arena, *globs, secrets->variables);
    }
}

static TextList needed_globs(Arena *arena)
{
    TextList globs = {0};
    text_list_add_all(arena, &globs,
                      (const char *[]){HOME_VARIABLE, "XDG_CONFIG_HOME", "XDG_STATE_HOME", NULL});
    LIST_EACH (agent, agents_all())
        add_agent_globs(agent, &globs, arena);
    for (const char *const *name = PROXY_VARIABLES; *name; name++)
        text_list_add_all(arena, &globs,
                          (const char *[]){*name, arena_take(arena, g_ascii_strup(*name, -1)), NULL});
    text_list_add_all(arena, &globs, CERTIFICATE_VARIABLES);
    return globs;
}

/*
 * Adds the name unless it is a glob, a shell function, or a variable that an agent sets only for its own
 * children.
 */
static void add_name(TextList *names, const char *name, Arena *arena)
{
    LIST_EACH (glob, agents_combined()->unset)
        if (g_pattern_match_simple(*glob, name))
            return;
    if (g_regex_match_simple("^\\w+$", name, G_REGEX_RAW, 0) && !text_list_has(*names, name))
        *LIST_PUSH(arena, names) = name;
}

bool variables_for_workers(TextList *names, Arena *arena, GError **error)
{
    g_autoptr(Secrets) secrets = secrets_new(arena, error);
    if (!secrets)
        return false;
    TextList globs = needed_globs(arena);
    *names = (TextList){0};
    LIST_EACH (glob, globs)
        add_name(names, *glob, arena);
    g_auto(GStrv) passed = secrets_withhold(secrets, g_get_environ(), globs, &(TextList){0});
    for (char **entry = passed; *entry; entry++)
        add_name(names, arena_copy(arena, *entry, strcspn(*entry, "=")), arena);
    qsort(names->items, names->len, sizeof *names->items, text_compare);
    return true;
}
