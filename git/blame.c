#include "git/blame.h"

#include <string.h>

typedef struct {
    int64_t first, last, work;
} Span;

typedef struct {
    int64_t last_work, last_change; /* the changes to all files are numbered in order */
    /* Signing and replaying give a commit another hash, but keep its time and subject. */
    GHashTable *work_by_time_and_subject;
    bool has_read_spans;
    LIST_OF(Span) spans;
} ChangedFile;

struct Blame {
    Git git;
    const char *base, *commit;
    GHashTable *work_by_commit;
    GHashTable *files; /* ChangedFile by path */
    TextList paths;
    int64_t changes;
};

static void changed_file_clear(void *file)
{
    g_hash_table_destroy(((ChangedFile *)file)->work_by_time_and_subject);
}

Blame *blame_new(const Git *git, const char *base, const char *commit)
{
    Blame *blame = g_new(Blame, 1);
    *blame = (Blame){*git, base, commit, g_hash_table_new(g_str_hash, g_str_equal),
                     .files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, changed_file_clear)};
    return blame;
}

void blame_free(Blame *blame)
{
    g_hash_table_destroy(blame->work_by_commit);
    g_hash_table_destroy(blame->files);
    g_free(blame);
}

static void note_change(Blame *blame, const char *path, const char *time_and_subject, int64_t work)
{
    ChangedFile *file = g_hash_table_lookup(blame->files, path);
    if (!file) {
        file = ARENA_NEW(blame->git.arena, ChangedFile);
        file->work_by_time_and_subject = g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_insert(blame->files, (void *)path, file);
        *LIST_PUSH(blame->git.arena, &blame->paths) = path;
    }
    file->last_work = work;
    file->last_change = ++blame->changes;
    g_hash_table_insert(file->work_by_time_and_subject, (void *)time_and_subject, GINT_TO_POINTER(work));
}

bool blame_add_work(Blame *blame, int64_t id, const char *tip, TextList known, GError **error)
{
    Arena *arena = blame->git.arena;
    TextList records;
    /*
     * A commit's record begins with a slash, which no path does. The commit's paths follow, and the first
     * path begins with a newline.
     */
    GitCall call = {GIT_WORDS("log", "-z", "--name-only", "--no-renames", "--no-show-signature",
                              "--ignore-missing", "--format=/%H %at %s", tip, "--stdin"),
                    .input = git_input(known, "^", arena)};
    if (!git_call_records(&blame->git, &call, &records, error))
        return false;
    const char *time_and_subject = "";
    LIST_EACH (record, records) {
        const char *text = *record + (**record == '\n');
        if (*text == '/') {
            time_and_subject = strchr(text, ' ') + 1;
            g_hash_table_insert(blame->work_by_commit, arena_copy(arena, text + 1, strcspn(text + 1, " ")),
                                GINT_TO_POINTER(id));
        } else if (*text) {
            note_change(blame, text, time_and_subject, id);
        }
    }
    return true;
}

TextList blame_files(const Blame *blame)
{
    return blame->paths;
}

int64_t blame_last_change(const Blame *blame, TextList files)
{
    const ChangedFile *last = NULL;
    LIST_EACH (path, files) {
        const ChangedFile *file = g_hash_table_lookup(blame->files, *path);
        if (file && (!last || file->last_change > last->last_change))
            last = file;
    }
    return last ? last->last_work : 0;
}

/*
 * Each entry of `git blame --incremental` begins with "COMMIT OLD-LINE LINE COUNT", and ends with its
 * "filename". Only a commit's first entry has its details.
 */
static void read_spans(const Blame *blame, const char *path, ChangedFile *file)
{
    Arena *arena = blame->git.arena;
    TextList lines = {0};
    /* This fails for a file that was deleted, which then has no spans. */
    git_call_lines(
        &blame->git,
        &(GitCall){.words = GIT_WORDS("blame", "--incremental", "--no-textconv", "--no-ignore-revs-file",
                                      arena_printf(arena, "%s..%s", blame->base, blame->commit), "--", path)},
        &lines, NULL);
    g_autoptr(GHashTable) work_by_rewritten_commit = g_hash_table_new(g_str_hash, g_str_equal);
    const char *commit = NULL, *time = "";
    Span span = {0};
    LIST_EACH (line, lines) {
        const char *value = *line + strcspn(*line, " ");
        if (!commit) {
            commit = arena_copy(arena, *line, (size_t)(value - *line));
            char *rest;
            g_ascii_strtoll(value, &rest, 10);
            span.first = g_ascii_strtoll(rest, &rest, 10);
            span.last = span.first + g_ascii_strtoll(rest, NULL, 10) - 1;
        } else if (g_str_has_prefix(*line, "author-time ")) {
            time = value + 1;
        } else if (g_str_has_prefix(*line, "summary ")) {
            g_hash_table_insert(work_by_rewritten_commit, (void *)commit,
                                g_hash_table_lookup(file->work_by_time_and_subject,
                                                    arena_printf(arena, "%s%s", time, value)));
        } else if (g_str_has_prefix(*line, "filename ")) {
            const void *work = g_hash_table_lookup(blame->work_by_commit, commit);
            span.work = GPOINTER_TO_INT(work ? work : g_hash_table_lookup(work_by_rewritten_commit, commit));
            if (span.work)
                *LIST_PUSH(arena, &file->spans) = span;
            commit = NULL;
        }
    }
    file->has_read_spans = true;
}

int64_t blame_lines(Blame *blame, const char *file, int64_t first, int64_t last)
{
    ChangedFile *changed = g_hash_table_lookup(blame->files, file);
    if (!changed)
        return 0;
    if (!changed->has_read_spans)
        read_spans(blame, file, changed);
    last = first ? MAX(first, last) : G_MAXINT32;
    g_autoptr(GHashTable) lines_by_work = g_hash_table_new(NULL, NULL);
    int64_t best = changed->last_work, best_score = G_MININT64;
    LIST_EACH (span, changed->spans) {
        /*
         * The score is how many lines the span shares with the range. If it shares none, the score falls with
         * the distance.
         */
        int64_t score = MIN(span->last, last) - MAX(span->first, first) + 1;
        if (score > 0) {
            score += GPOINTER_TO_INT(g_hash_table_lookup(lines_by_work, GINT_TO_POINTER(span->work)));
            g_hash_table_insert(lines_by_work, GINT_TO_POINTER(span->work), GINT_TO_POINTER(score));
        }
        if (score > best_score) {
            best = span->work;
            best_score = score;
        }
    }
    return best;
}
