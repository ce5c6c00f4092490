#include "lead/ops/setup/settings_edit.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "client/tools/mcp.h"
#include "client/user_input.h"
#include "lead/ops/setup/variables.h"

#define TOML_TABLE "mcp_servers." MCP_SERVER_NAME
#define OUR_TABLE_PATTERN "^\\s*\\[\\s*[\"']?mcp_servers[\"']?\\s*\\.\\s*[\"']?" MCP_SERVER_NAME "[\"']?\\s*"

enum {
    MAX_FILE_BYTES = 256 << 20,
};

/* Returns the named child, and creates it if it is missing. Returns NULL if it has another type. */
static json_t *ensure_child(json_t *parent, const char *key, json_type type)
{
    if (!json_object_get(parent, key))
        json_object_set_new(parent, key, type == JSON_ARRAY ? json_array() : json_object());
    json_t *child = json_object_get(parent, key);
    return child && json_typeof(child) == type ? child : NULL;
}

static json_t *find_our_hook(const json_t *groups)
{
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *hooks = json_object_get(json_array_get(groups, i), "hooks");
        for (size_t j = 0; j < json_array_size(hooks); j++) {
            const char *command = json_string_value(json_object_get(json_array_get(hooks, j), "command"));
            if (command && g_regex_match_simple("(^|/)lead'? hook$", command, 0, 0))
                return json_array_get(hooks, j);
        }
    }
    return NULL;
}

static const char *section_name(const Edit *edit)
{
    return edit->kind == EDIT_JSON_HOOKS ? "hooks" : edit->kind == EDIT_JSON_MCP ? "mcp" : "mcpServers";
}

static bool merge_json(const Edit *edit, json_t *settings)
{
    json_t *section = ensure_child(settings, section_name(edit), JSON_OBJECT);
    if (edit->kind != EDIT_JSON_HOOKS) {
        json_t *server = ensure_child(section, MCP_SERVER_NAME, JSON_OBJECT);
        json_object_del(json_object_get(server, edit->kind == EDIT_JSON_MCP ? "environment" : "env"),
                        HOME_VARIABLE);
        return json_object_update_recursive(server, edit->content) == 0;
    }
    const char *event;
    json_t *group;
    json_object_foreach(edit->content, event, group)
    {
        json_t *groups = ensure_child(section, event, JSON_ARRAY);
        json_t *existing = find_our_hook(groups);
        if (existing ? json_object_update(existing, json_array_get(json_object_get(group, "hooks"), 0))
                     : json_array_append(groups, group))
            return false;
    }
    return true;
}

static const char *print_json(const json_t *settings, Arena *arena)
{
    g_autofree char *text = json_print(settings, true);
    return arena_printf(arena, "%s\n", text);
}

static bool prepare_json(const Edit *edit, const char *old, const char **text, Arena *arena, GError **error)
{
    json_error_t cause = {0};
    g_autoptr(json_t) before = old[strspn(old, " \t\r\n")]
                                   ? json_loads(old, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &cause)
                                   : json_object();
    if (!before)
        return fail(error, ERROR_INVALID, "line %d is not plain JSON, and rewriting it could lose something",
                    cause.line);
    g_autoptr(json_t) after = json_deep_copy(before);
    if (!merge_json(edit, after))
        return fail(error, ERROR_INVALID, "its `%s` does not have the form that the agent reads",
                    section_name(edit));
    *text = json_equal(before, after) ? NULL : print_json(after, arena);
    return true;
}

/* TOML writes strings and lists of strings as JSON does. */
static void add_toml_key(GString *text, const char *prefix, const char *key, const json_t *value,
                         const char *line_end)
{
    g_autofree char *printed = json_print(value, false);
    g_string_append_printf(text, "%s%s = %s%s", prefix, key, printed, line_end);
}

static void add_toml_keys(GString *text, json_t *content, const char *line_end)
{
    const char *key, *name;
    json_t *value, *inner;
    json_object_foreach(content, key, value)
    {
        if (!json_is_object(value))
            add_toml_key(text, "", key, value, line_end);
        json_object_foreach(value, name, inner) add_toml_key(text, "env.", name, inner, line_end);
    }
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

/*
 * `user_env` is the server's `env` if the user wrote it as a table. A dotted key cannot add to such a table,
 * so it is only checked.
 */
static bool set_home_variable(const json_t *home, const char *user_env, GString *text, gsize offset,
                              const char *line_end, GError **error)
{
    g_autofree char *printed = home ? json_print(home, false) : NULL;
    if (*user_env)
        return (home ? strstr(user_env, printed) != NULL : !strstr(user_env, HOME_VARIABLE)) ||
               fail(error, ERROR_INVALID, "the `env` of its [" TOML_TABLE "] needs another " HOME_VARIABLE);
    g_autofree char *line = home ? g_strconcat("env." HOME_VARIABLE " = ", printed, line_end, NULL) : NULL;
    if (line)
        g_string_insert(text, (gssize)offset, line);
    return true;
}

/*
 * Appends our variables to the user's. If the line is not a plain list of names, it writes nothing and
 * returns false.
 */
static bool extend_variables(const char *line, const json_t *our_names, GString *text, const char *line_end)
{
    g_autoptr(json_t) names =
        matches("^\\s*env_vars\\s*=\\s*\\[", line) ? json_loads(strchr(line, '['), 0, NULL) : NULL;
    if (!names)
        return false;
    for (size_t i = 0; i < json_array_size(our_names); i++) {
        g_autofree char *quoted = json_print(json_array_get(our_names, i), false);
        if (!strstr(line, quoted))
            json_array_append(names, json_array_get(our_names, i));
    }
    add_toml_key(text, "", "env_vars", names, line_end);
    return true;
}

/*
 * Updates `command`, `args`, `env_vars` and the home in an existing table, and keeps the rest, which the user
 * may have changed. There is no TOML parser here, so any form but the plain one is refused.
 */
static bool update_toml_table(const Edit *edit, char **lines, GString *text, const char *line_end,
                              GError **error)
{
    g_autoptr(GRegex) managed_key = g_regex_new("^\\s*(command|args)\\s*=\\s*(.?)", 0, 0, NULL);
    const json_t *home = json_object_get(json_object_get(edit->content, "env"), HOME_VARIABLE);
    g_autoptr(GString) user_env = g_string_new(NULL);
    bool in_our_table = false, in_env_table = false;
    int replaced_keys = 0;
    gsize env_offset = 0;
    for (char **line = lines; *line; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        in_our_table = matches("^\\s*\\[", *line) ? matches(OUR_TABLE_PATTERN "\\]", *line) : in_our_table;
        in_env_table =
            matches("^\\s*\\[", *line) ? matches(OUR_TABLE_PATTERN "\\.\\s*env\\s*\\]", *line) : in_env_table;
        if (in_env_table || (in_our_table && matches("^\\s*env\\s*=", *line)))
            g_string_append_printf(user_env, "%s\n", *line);
        if (in_our_table && matches("^\\s*env\\." HOME_VARIABLE "\\s*=", *line))
            continue;
        if (in_our_table &&
            extend_variables(*line, json_object_get(edit->content, "env_vars"), text, line_end))
            continue;
        if (in_our_table && g_regex_match(managed_key, *line, 0, &match) &&
            matches("[\"'\\]]\\s*(#.*)?$", *line) && (!strchr(*line, '[') || strchr(*line, ']'))) {
            g_autofree char *key = g_match_info_fetch(match, 1);
            add_toml_key(text, "", key, json_object_get(edit->content, key), line_end);
            replaced_keys++;
            env_offset = text->len;
        } else {
            g_string_append_printf(text, "%s%s", *line, line[1] ? "\n" : "");
        }
    }
    if (replaced_keys != 2)
        return fail(error, ERROR_INVALID,
                    "its [" TOML_TABLE "] needs `command` and `args`, each on one line");
    return set_home_variable(home, user_env->str, text, env_offset, line_end, error);
}

static bool prepare_toml(const Edit *edit, const char *old, const char **text, Arena *arena, GError **error)
{
    const char *line_end = strstr(old, "\r\n") ? "\r\n" : "\n";
    g_autoptr(GString) updated = g_string_new(NULL);
    if (matches(OUR_TABLE_PATTERN "\\]", old)) {
        g_auto(GStrv) lines = g_strsplit(old, "\n", -1);
        if (!update_toml_table(edit, lines, updated, line_end, error))
            return false;
    } else if (matches("^\\s*[\"']?(mcp_servers[\"']?\\s*[=.]|" MCP_SERVER_NAME "[\"']?\\s*[=.])", old) ||
               matches(OUR_TABLE_PATTERN "\\.", old)) {
        return fail(error, ERROR_INVALID,
                    "it writes `mcp_servers` in a form that [" TOML_TABLE "] cannot be added to");
    } else {
        g_string_append_printf(updated, "%s%s%s[" TOML_TABLE "]%s", old,
                               !*old || g_str_has_suffix(old, "\n") ? "" : line_end, *old ? line_end : "",
                               line_end);
        add_toml_keys(updated, edit->content, line_end);
    }
    *text = g_str_equal(updated->str, old) ? NULL : arena_text(arena, updated->str);
    return true;
}

static bool prepare_text(const Edit *edit, const char *old, const char **text, Arena *arena, GError **error)
{
    return (edit->kind == EDIT_TOML_SERVER ? prepare_toml : prepare_json)(edit, old, text, arena, error);
}

const char *edit_as_new_file(const Edit *edit, Arena *arena)
{
    const char *text = NULL;
    prepare_text(edit, "", &text, arena, NULL);
    return text;
}

bool edit_prepare(const Edit *edit, const char **text, Arena *arena, GError **error)
{
    Bytes content = {"", 0};
    if (g_file_test(edit->path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) &&
        !user_file_read(edit->path, MAX_FILE_BYTES, &content, arena, error))
        return false;
    const char *old = content.data;
    g_autoptr(GError) cause = NULL;
    if (!g_utf8_validate_len(old, content.size, NULL))
        error_set(&cause, ERROR_INVALID, "it is not UTF-8 text");
    else if (prepare_text(edit, old + text_bom_size(old, SIZE_MAX), text, arena, &cause))
        return true;
    return fail(error, ERROR_INVALID,
                "%s: %s. Nothing was changed; without --install, this shows what to add by hand", edit->path,
                cause->message);
}

bool edit_save(const char *path, const char *text, GError **error)
{
    g_autofree char *real = realpath(path, NULL), *folder = g_path_get_dirname(path);
    struct stat before;
    if (!real || stat(real, &before) != 0)
        return folder_make(folder, error) && file_save(path, text, error);
    return file_save(real, text, error) &&
           (chmod(real, before.st_mode & ACCESSPERMS) == 0 ||
            fail_errno(error, ERROR_FAILED, "cannot restore the mode of %s", real));
}
