#include "schemas/grants.h"

#include "base/error.h"
#include "base/text_list.h"
#include "schemas/network.h"

#define VARIABLE_GLOB "^[A-Za-z_*][A-Za-z0-9_*]*$"

void grants_add(TextList *network, TextList *readable, TextList *variables, Grants more, Arena *arena)
{
    *network = text_list_union(*network, more.sandbox_network, arena);
    *readable = text_list_union(*readable, more.sandbox_readable, arena);
    *variables = text_list_union(*variables, more.sandbox_env, arena);
}

/* A host compares a path with its limits as text, so the path must not contain `..`. */
static bool is_canonical_path(const char *path)
{
    g_autofree char *canonical = g_canonicalize_filename(path, "/");
    return g_str_equal(canonical, path);
}

bool grants_check(Grants grants, GError **error)
{
    LIST_EACH (path, grants.sandbox_readable)
        if (!is_canonical_path(*path))
            return fail(error, ERROR_INVALID, "the readable path '%.200s' must be absolute, with no . or ..",
                        *path);
    LIST_EACH (name, grants.sandbox_env)
        if (!g_regex_match_simple(VARIABLE_GLOB, *name, G_REGEX_DOLLAR_ENDONLY, 0))
            return fail(error, ERROR_INVALID,
                        "give a variable's name or a glob, such as NPM_TOKEN or 'PG*', and never its value; "
                        "set the value in the environment of the member's host");
    return network_grants_check(grants.sandbox_network, error);
}
