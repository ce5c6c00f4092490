#include "client/trust.h"

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"

#define HOME_TRUST "trust"
#define BASE_SUFFIX ".base"

enum {
    MAX_NAMED_FILES = 8,
};

static char *record_path(const Trust *trust, const char *suffix)
{
    g_autofree char *name =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, repository_root(trust->repository), -1);
    return g_strconcat(trust->home, "/" HOME_TRUST "/", name, suffix, NULL);
}

/* A record has one line for each file, so that a refusal can say which file has changed. */
static char *record_line(const RepositoryFile *file)
{
    g_autofree char *path = g_strescape(file->path, NULL);
    return g_strdup_printf("%s %s", file->digest, path);
}

static bool save_record(const Trust *trust, const char *suffix, RepositoryFileList files, GError **error)
{
    g_autoptr(GString) record = g_string_new(NULL);
    LIST_EACH (file, files) {
        g_autofree char *line = record_line(file);
        g_string_append_printf(record, "%s\n", line);
    }
    g_autofree char *path = record_path(trust, suffix), *folder = g_path_get_dirname(path);
    return home_prepare(trust->home, error) && folder_make(folder, error) &&
           file_save(path, record->str, error);
}

bool trust_record(const Trust *trust, GError **error)
{
    RepositoryFileList files;
    return repository_files(trust->repository, &files, error) && save_record(trust, "", files, error);
}

bool trust_record_base(const Trust *trust, RepositoryFileList files, GError **error)
{
    return save_record(trust, BASE_SUFFIX, files, error);
}

/*
 * Lists the files that differ from the record, or returns NULL if none do. A folder is listed only if no file
 * is.
 */
static char *describe_changes(RepositoryFileList files, const char *record)
{
    g_auto(GStrv) lines = g_strsplit(record, "\n", -1);
    g_autoptr(GHashTable) recorded_lines = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **line = lines; *line; line++)
        g_hash_table_add(recorded_lines, *line);

    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    LIST_EACH (file, files) {
        g_autofree char *line = record_line(file);
        if (g_hash_table_contains(recorded_lines, line) || (file->is_folder && count))
            continue;
        g_autofree char *name = text_for_line(file->path);
        if (++count <= MAX_NAMED_FILES)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", name);
    }
    if (count > MAX_NAMED_FILES)
        g_string_append_printf(names, " and %zu more", count - MAX_NAMED_FILES);
    return count ? g_strdup(names->str) : NULL;
}

bool trust_require(Trust *trust, GError **error)
{
    RepositoryFileList files;
    if (trust->granted)
        return true;
    if (!repository_files(trust->repository, &files, error))
        return false;
    g_autofree char *path = record_path(trust, ""), *record = NULL;
    bool was_trusted = g_file_get_contents(path, &record, NULL, NULL);
    g_autofree char *changes = describe_changes(files, was_trusted ? record : "");
    if (!changes)
        return true;

    g_autofree char *warning = g_strdup_printf(
        "%s has settings that can run commands and %s: %s", repository_root(trust->repository),
        was_trusted ? "have changed since you trusted them" : "are not trusted yet", changes);
    g_autofree char *question = g_strdup_printf("%s.\nTrust them?", warning);
    if (trust->confirm && trust->confirm(question))
        return trust_record(trust, error);
    return fail(error, ERROR_UNTRUSTED,
                "%s. Read them, then run `lead trust`, or pass --trust to use them once", warning);
}

bool trust_require_for_agents(Trust *trust, GError **error)
{
    return !repository_has_agent_settings(trust->repository) || trust_require(trust, error);
}

bool trust_require_for_base(const Trust *trust, const char *commit, RepositoryFileList files, GError **error)
{
    g_autofree char *path = record_path(trust, BASE_SUFFIX), *record = NULL;
    g_file_get_contents(path, &record, NULL, NULL);
    g_autofree char *changes = describe_changes(files, record ? record : "");
    if (trust->granted || !changes)
        return true;

    g_autofree char *warning = g_strdup_printf("worktrees start from commit %.12s, whose agent settings can "
                                               "run commands and differ from those in %s: %s",
                                               commit, repository_root(trust->repository), changes);
    g_autofree char *question = g_strdup_printf("The %s.\nTrust them?", warning);
    if (trust->confirm && trust->confirm(question))
        return trust_record_base(trust, files, error);
    return fail(error, ERROR_UNTRUSTED,
                "%s. Read them, then run `lead trust %.12s`, or pass --trust to use them once", warning,
                commit);
}
