#include "lead/ops/ssh/inventory.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "client/user_input.h"
#include "schemas/codec/json.h"

/*
 * Ansible's variables for a connection, each with the ssh flag that takes its value. The destination has no
 * flag, and an empty flag means that the value is a list of arguments.
 */
static const struct {
    const char *variable, *legacy_variable, *flag;
} SSH_VARIABLES[] = {
    {"ansible_host", "ansible_ssh_host", NULL},
    {"ansible_user", "ansible_ssh_user", "-l"},
    {"ansible_port", "ansible_ssh_port", "-p"},
    {"ansible_private_key_file", "ansible_ssh_private_key_file", "-i"},
    {"ansible_ssh_common_args", "", ""},
    {"ansible_ssh_extra_args", "", ""},
};

static json_t *list_inventory(const Lead *lead, const char *path, GError **error)
{
    if (!program_is_installed("ansible-inventory")) {
        error_set(error, ERROR_FAILED, "--inventory needs ansible-inventory (apt install ansible-core)");
        return NULL;
    }
    g_autofree char *listing = NULL, *output = NULL;
    g_auto(Descriptor) file = g_file_open_tmp("squadbus-inventory-XXXXXX", &listing, error);
    const char *argv[] = {"ansible-inventory", "--list", "-i", path, "--output", listing, NULL};
    /* Without this, an inventory that cannot be read is only a warning. */
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "1", TRUE);
    int status = 0;
    if (file < 0)
        return NULL;
    bool ran =
        program_run(&(Program){argv, environment, .directory = lead->directory}, &output, &status, error);
    json_t *inventory = ran && !status ? json_load_file(listing, 0, NULL) : NULL;
    tree_remove(listing, NULL);
    if (ran && !inventory)
        error_set(error, ERROR_INVALID, "ansible-inventory cannot read %s:\n%s", path, g_strstrip(output));
    return inventory;
}

static bool apply_variables(const json_t *variables, SshTarget *target, Arena *arena, GError **error)
{
    const char *connection = json_string_value(json_object_get(variables, "ansible_connection"));
    if (connection && !g_regex_match_simple("(ssh|smart|paramiko)$", connection, 0, 0))
        return fail(error, ERROR_INVALID, "its connection is '%.80s', and not ssh", connection);
    for (size_t i = 0; i < G_N_ELEMENTS(SSH_VARIABLES); i++) {
        const json_t *value = json_object_get(variables, SSH_VARIABLES[i].legacy_variable);
        if (!value && !(value = json_object_get(variables, SSH_VARIABLES[i].variable)))
            continue;
        const char *flag = SSH_VARIABLES[i].flag;
        const char *text = json_is_integer(value) ? arena_printf(arena, "%lld", json_integer_value(value))
                                                  : arena_text(arena, json_string_value(value));
        if (!text || strstr(text, "{{") || strstr(text, "{%"))
            return fail(error, ERROR_INVALID, "its %s is a template or a secret, which only Ansible can read",
                        SSH_VARIABLES[i].variable);
        TextList words = {0};
        if (!flag)
            target->destination = text;
        else if (*flag)
            text_list_add_all(arena, &words, (const char *[]){flag, text, NULL});
        else if (*text && !user_words(text, &words, arena, error))
            return false;
        text_list_append(arena, &target->options, words);
    }
    return true;
}

typedef struct {
    const json_t *inventory;
    json_t *groups_by_host; /* each host's groups, as the keys of an object */
} Memberships;

/* Puts the hosts of `subgroup`, and of the groups below it, into `group`. Ansible has refused any cycle. */
static void add_to_group(const Memberships *memberships, const char *group, const char *subgroup)
{
    const json_t *listed = json_object_get(memberships->inventory, subgroup), *item;
    size_t index;
    json_array_foreach(json_object_get(listed, "hosts"), index, item)
    {
        const char *host = json_string_value(item);
        if (!json_object_get(memberships->groups_by_host, host))
            json_object_set_new(memberships->groups_by_host, host, json_object());
        json_object_set_new(json_object_get(memberships->groups_by_host, host), group, json_true());
    }
    json_array_foreach(json_object_get(listed, "children"), index, item)
        add_to_group(memberships, group, json_string_value(item));
}

static bool is_wanted(TextList wanted, const char *host, const json_t *groups)
{
    LIST_EACH (name, wanted)
        if (g_str_equal(*name, host) || json_object_get(groups, *name))
            return true;
    return !wanted.len;
}

bool inventory_read(const Lead *lead, const char *path, TextList wanted, SshTargets *targets, GError **error)
{
    Arena *arena = lead->arena;
    g_autoptr(json_t) inventory = list_inventory(lead, path, error), groups_by_host = json_object();
    if (!inventory)
        return false;
    const char *host, *group;
    json_t *groups, *unused;
    json_object_foreach(inventory, group, unused)
        add_to_group(&(Memberships){inventory, groups_by_host}, group, group);
    LIST_EACH (name, wanted)
        if (!json_object_get(groups_by_host, *name) && !json_object_get(inventory, *name))
            return fail(error, ERROR_NOT_FOUND, "%s has no host or group '%.80s'", path, *name);
    const json_t *variables = json_object_get(json_object_get(inventory, "_meta"), "hostvars");
    json_object_foreach(groups_by_host, host, groups)
    {
        if (!is_wanted(wanted, host, groups))
            continue;
        SshTarget *target = LIST_PUSH(arena, targets);
        target->name = target->destination = arena_text(arena, host);
        json_object_foreach(groups, group, unused)
        {
            if (!g_str_equal(group, "all") && !g_str_equal(group, "ungrouped"))
                *LIST_PUSH(arena, &target->labels) = (Pair){arena_text(arena, group), "true"};
        }
        if (!apply_variables(json_object_get(variables, host), target, arena, error)) {
            g_prefix_error(error, "%s: cannot add %.80s, so name the hosts or groups that you want: ", path,
                           host);
            return false;
        }
    }
    return targets->len || fail(error, ERROR_NOT_FOUND, "%s has no host", path);
}
