#include "lead/compose/blueprint/catalog.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "base/text.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "lead/compose/blueprint/compiler.h"
#include "schemas/names.h"
#include "schemas/types.h"

typedef LIST_OF(Blueprint) Stages;

#define APPEND(arena, to, from)                                                                              \
    LIST_EACH (item, from)                                                                                   \
    *LIST_PUSH(arena, &(to)) = *item

/* Returns the keys of the tasks that no other task waits for. */
static TextList final_task_keys(BlueprintTaskList tasks, Arena *arena)
{
    g_autoptr(GHashTable) awaited = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (task, tasks) {
        LIST_EACH (key, task->links.after)
            g_hash_table_add(awaited, (void *)*key);
        LIST_EACH (key, task->links.after_end)
            g_hash_table_add(awaited, (void *)*key);
    }
    TextList final_keys = {0};
    LIST_EACH (task, tasks)
        if (!g_hash_table_contains(awaited, task->links.key))
            *LIST_PUSH(arena, &final_keys) = task->links.key;
    return final_keys;
}

/* Members of one stage keep their names even if those clash, so that the compiler can report the clash. */
static void add_members(Blueprint *joined, BlueprintMemberList members, Arena *arena)
{
    size_t earlier_count = joined->members.len;
    LIST_EACH (member, members) {
        size_t at = 0;
        while (at < earlier_count &&
               !name_equal(joined->members.items[at].identity.name, member->identity.name))
            at++;
        *(at < earlier_count ? &joined->members.items[at] : LIST_PUSH(arena, &joined->members)) = *member;
    }
}

static void add_stage(Blueprint *joined, const Blueprint *stage, Arena *arena)
{
    TextList final_keys = final_task_keys(joined->tasks, arena);
    add_members(joined, stage->members, arena);
    LIST_EACH (task, stage->tasks) {
        BlueprintTask *added = LIST_PUSH(arena, &joined->tasks);
        *added = *task;
        if (!task->links.after.len && !task->links.after_end.len)
            added->links.after = final_keys;
    }
    LIST_EACH (var, stage->vars)
        pairs_set(&joined->vars, var->name, var->value, arena);
    LIST_EACH (file, stage->scratchpad)
        pairs_set(&joined->scratchpad, file->name, file->value, arena);
    APPEND(arena, joined->patterns, stage->patterns);
    APPEND(arena, joined->hooks, stage->hooks);
    APPEND(arena, joined->gates, stage->gates);
    joined->added_checks = stage->added_checks ? stage->added_checks : joined->added_checks;
    joined->type = stage->type ? stage->type : joined->type;
    joined->setup = stage->setup ? stage->setup : joined->setup;
    joined->on_failure = stage->on_failure ? stage->on_failure : joined->on_failure;
    joined->needs_goal |= stage->needs_goal;
    joined->reviews_changes |= stage->reviews_changes;
}

/* Puts the stages before the blueprint's own work. If members or vars share a name, the last one wins. */
static void stages_join(Stages stages, Blueprint *blueprint, Arena *arena)
{
    Blueprint joined = {.name = blueprint->name, .description = blueprint->description};
    LIST_EACH (stage, stages)
        add_stage(&joined, stage, arena);
    add_stage(&joined, blueprint, arena);
    *blueprint = joined;
}

#define FOLDER "blueprints"
#define REPOSITORY_BLUEPRINTS REPOSITORY_FOLDER "/" FOLDER

enum {
    MAX_STAGE_DEPTH = 4,
};

static bool is_yaml(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && (!g_ascii_strcasecmp(extension, ".yaml") || !g_ascii_strcasecmp(extension, ".yml"));
}

static BlueprintEntry entry_for_path(const char *path, Origin origin, Arena *arena)
{
    char *name = arena_take(arena, g_filename_display_basename(path));
    if (is_yaml(name))
        *strrchr(name, '.') = '\0';
    return (BlueprintEntry){.name = name, .source = origin, .path = path};
}

static const BlueprintEntry *find_named(CatalogList list, const char *name)
{
    LIST_EACH (entry, list)
        if (name_equal(entry->name, name))
            return entry;
    return NULL;
}

static void add_folder(CatalogList *list, const char *folder, Origin origin, Arena *arena)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (is_yaml(name) && *name != '.' && g_utf8_validate(name, -1, NULL))
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, text_compare);
    for (guint i = 0; i < names->len; i++) {
        BlueprintEntry entry =
            entry_for_path(arena_printf(arena, "%s/%s", folder, (char *)names->pdata[i]), origin, arena);
        const BlueprintEntry *first = find_named(*list, entry.name);
        if (first)
            entry.error =
                arena_printf(arena, "the name is taken by %s; run this one by its path", first->path);
        *LIST_PUSH(arena, list) = entry;
    }
}

CatalogList catalog_list(const Repository *repository, Arena *arena)
{
    CatalogList list = {0};
    add_folder(&list, settings_user_path(FOLDER, arena), ORIGIN_USER, arena);
    add_folder(&list, arena_take(arena, data_path(FOLDER)), ORIGIN_BUILTIN, arena);
    if (repository)
        add_folder(&list, repository_path(repository, REPOSITORY_BLUEPRINTS), ORIGIN_REPOSITORY, arena);
    return list;
}

bool catalog_find(const char *word, const Repository *repository, BlueprintEntry *entry, Arena *arena,
                  GError **error)
{
    bool is_path = strchr(word, '/') || is_yaml(word);
    CatalogList list = is_path ? (CatalogList){0} : catalog_list(repository, arena);
    const BlueprintEntry *named = find_named(list, word);
    if (named || is_path || g_file_test(word, G_FILE_TEST_IS_REGULAR)) {
        *entry = named ? *named : entry_for_path(word, ORIGIN_FILE, arena);
        return true;
    }
    Suggestion nearest = {.typed = word};
    LIST_EACH (known, list)
        suggestion_consider(&nearest, known->name);
    const char *file = arena_printf(arena, "%s.yaml", word);
    if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
        nearest.best = file;
    g_autofree char *hint = suggestion_phrase(&nearest);
    return fail(error, ERROR_NOT_FOUND, "there is no blueprint '%.80s'%s", word,
                nearest.best ? hint : "; `lead blueprint list` shows the names");
}

static bool read_bytes(BlueprintFile *file, Repository *repository, Arena *arena, GError **error)
{
    if (file->entry.source != ORIGIN_REPOSITORY)
        return user_file_read(file->entry.path, LIMIT_FILE_BYTES, &file->text, arena, error);
    const char *path = arena_printf(arena, REPOSITORY_BLUEPRINTS "%s", strrchr(file->entry.path, '/'));
    return repository_read(repository, path, &file->text, error);
}

bool blueprint_read(BlueprintFile *file, Repository *repository, Arena *arena, GError **error)
{
    if (!read_bytes(file, repository, arena, error))
        return false;
    file->text = user_text_as_utf8(file->text, arena);
    return true;
}

static bool decode_at_depth(BlueprintFile *file, int depth, Arena *arena, GError **error);

/* A stage never comes from the repository, because that would need trust. */
static bool read_stages(BlueprintFile *file, int depth, Arena *arena, GError **error)
{
    Stages stages = {0};
    LIST_EACH (name, file->blueprint.stages) {
        const BlueprintEntry *entry = find_named(catalog_list(NULL, arena), *name);
        BlueprintFile *stage = ARENA_NEW(arena, BlueprintFile);
        if (!entry || depth == MAX_STAGE_DEPTH) {
            error_set(error, ERROR_INVALID,
                      entry ? "the stage %s leads back to itself"
                            : "the stage %s is no built-in blueprint, nor one of your own",
                      *name);
            source_prefix_error(file->source, name, NULL, error);
            return false;
        }
        stage->entry = *entry;
        if (!blueprint_read(stage, NULL, arena, error) || !decode_at_depth(stage, depth + 1, arena, error))
            return false;
        *LIST_PUSH(arena, &stages) = stage->blueprint;
    }
    if (stages.len)
        stages_join(stages, &file->blueprint, arena);
    return true;
}

bool blueprint_decode(BlueprintFile *file, Arena *arena, GError **error)
{
    return decode_at_depth(file, 0, arena, error);
}

static bool decode_at_depth(BlueprintFile *file, int depth, Arena *arena, GError **error)
{
    file->source = yaml_decode(&BLUEPRINT_TYPE, file->entry.path, file->text, &file->blueprint, arena, error);
    if (!file->source)
        return false;
    if (!file->blueprint.name)
        file->blueprint.name = file->entry.name;
    file->entry.description = file->blueprint.description;
    return read_stages(file, depth, arena, error);
}

bool blueprint_compile_alone(BlueprintFile *file, const char *directory, Compiled *compiled, Arena *arena,
                             GError **error)
{
    if (!blueprint_decode(file, arena, error))
        return false;
    static const Preferences NO_PREFERENCES;
    CompileInput input = {&file->blueprint, file->source, NULL, directory, &NO_PREFERENCES, .resolver = NULL};
    return blueprint_compile(&input, compiled, arena, error);
}

CatalogList catalog_describe(const char *directory, Arena *arena)
{
    Repository *repository = repository_find(directory, arena);
    CatalogList list = catalog_list(repository, arena);
    LIST_EACH (entry, list) {
        g_autoptr(GError) cause = NULL;
        BlueprintFile file = {.entry = *entry};
        Compiled compiled;
        if (!blueprint_read(&file, repository, arena, &cause) ||
            !blueprint_compile_alone(&file, directory, &compiled, arena, &cause))
            file.entry.error = arena_take(arena, g_utf8_make_valid(cause->message, -1));
        *entry = file.entry;
    }
    return list;
}
