/* Finds the tasks that wrote the lines that remarks are about. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/path_mention.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/call.h"
#include "git/blame.h"
#include "schemas/codec/json.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/worktree_record.h"

/* How compilers and test runners write a line after a file: `a.c:12`, `a.cs(12,3)`, `"a.py", line 12`. */
#define LINE_AFTER_FILE "(?::|\\(|#L|[\"'`]?,? (?:at )?lines? )(\\d{1,9})"

enum {
    EXCERPT_LINES = 10,
    EXCERPT_BYTES = 2000,
};

typedef struct {
    MirrorSync sync;
    const char *commit;
    Blame *blame;
} AuthorSearch;

static bool open_search(const CodeStep *step, AuthorSearch *search, IntList *sources, GError **error)
{
    if (step->job.diff) {
        Merged merged;
        *sources = step->job.diff->parcels;
        if (!sync_open(&search->sync, step->client, step->job.code, true, step->arena, error) ||
            !sync_fetch_base(&search->sync, error) ||
            !sync_merge(&search->sync, *sources, 0, &merged, &(const char *){NULL}, error))
            return false;
        search->commit = merged.commit;
        return true;
    }
    Worktree record;
    if (!worktree_load(step->job.names.items[0], &record, step->arena, error))
        return false;
    search->commit = record.start;
    *sources = record.sources;
    return sync_open(&search->sync, step->client, record.terms.code, record.terms.is_local, step->arena,
                     error) &&
           sync_fetch_base(&search->sync, error);
}

/* Adds the parcel's work after that of the parcels that it builds on. `commits` has those already added. */
static bool add_work(const AuthorSearch *search, int64_t id, GHashTable *commits, GError **error)
{
    const MirrorSync *sync = &search->sync;
    Parcel parcel;
    TextList known = {0};
    if (g_hash_table_contains(commits, GINT_TO_POINTER(id)))
        return true;
    if (!call_parcel_get(sync->client, &(ParcelGet){id}, &parcel, sync->arena, error))
        return false;
    g_hash_table_insert(commits, GINT_TO_POINTER(id), (void *)parcel.commit);
    LIST_EACH (need, parcel.needs) {
        if (!add_work(search, *need, commits, error))
            return false;
        const char *commit = g_hash_table_lookup(commits, GINT_TO_POINTER(*need));
        if (commit)
            *LIST_PUSH(sync->arena, &known) = commit;
    }
    text_list_add_all(sync->arena, &known, GIT_WORDS(sync->code->base, parcel.since));
    return parcel.kind != PARCEL_WORK || !git_is_object_name(parcel.commit) ||
           blame_add_work(search->blame, parcel.task, parcel.commit, known, error);
}

static bool add_sources(const AuthorSearch *search, IntList sources, GError **error)
{
    g_autoptr(GHashTable) commits = g_hash_table_new(NULL, NULL);
    LIST_EACH (id, sources)
        if (!add_work(search, *id, commits, error))
            return false;
    return true;
}

int64_t work_last_to_change(const MirrorSync *sync, IntList sources, TextList files)
{
    g_autoptr(Blame) blame = blame_new(&sync->mirror, sync->code->base, NULL);
    return add_sources(&(AuthorSearch){*sync, .blame = blame}, sources, NULL)
               ? blame_last_change(blame, files)
               : 0;
}

static void add_author(const AuthorSearch *search, Remark *remark, const CodePlace *place)
{
    int64_t work = blame_lines(search->blame, place->file, place->line, place->last_line);
    LIST_EACH (known, remark->authors)
        if (*known == work)
            return;
    if (work)
        *LIST_PUSH(search->sync.arena, &remark->authors) = work;
}

typedef struct {
    const char *end; /* where the file's name ends in the text */
    int64_t fit;
    const char *file;
} Mention;

/* Orders mentions by their position in the text, and puts the best fit first at each position. */
static int compare_mentions(const void *first, const void *second)
{
    const Mention *a = first, *b = second;
    return a->end != b->end ? (a->end > b->end) - (a->end < b->end) : (b->fit > a->fit) - (b->fit < a->fit);
}

static void add_authors_from_text(const AuthorSearch *search, Remark *remark, const GRegex *line_pattern)
{
    TextList files = blame_files(search->blame);
    const char *text = remark->text;
    LIST_OF(Mention) mentions = {0};
    LIST_EACH (file, files) {
        const char *name = path_last_name(*file);
        for (const char *at = text; (at = strstr(at, name)); at++) {
            int64_t fit = path_mention_fit(text, at, *file);
            if (fit >= 0)
                *LIST_PUSH(search->sync.arena, &mentions) = (Mention){at + strlen(name), fit, *file};
        }
    }
    if (mentions.len)
        qsort(mentions.items, mentions.len, sizeof *mentions.items, compare_mentions);
    LIST_EACH (mention, mentions) {
        /* Of several files with one name, the one whose path fits best is meant. */
        if (mention != mentions.items && mention[-1].end == mention->end)
            continue;
        g_autoptr(GMatchInfo) match = NULL;
        g_autofree char *rest = g_strndup(mention->end, sizeof "\", at lines 123456789");
        g_autofree char *line =
            g_regex_match(line_pattern, rest, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
        add_author(search, remark,
                   &(CodePlace){mention->file, .line = line ? g_ascii_strtoll(line, NULL, 10) : 0});
    }
}

static const char *describe_missing_file(const AuthorSearch *search, const char *file)
{
    TextList files = blame_files(search->blame);
    Suggestion nearest = {.typed = file};
    LIST_EACH (known, files) {
        suggestion_consider(&nearest, *known);
        if (g_str_has_suffix(*known, arena_printf(search->sync.arena, "/%s", file)))
            nearest = (Suggestion){file, .best = *known};
    }
    g_autofree char *hint = suggestion_phrase(&nearest);
    return arena_take(
        search->sync.arena,
        g_utf8_make_valid(arena_printf(search->sync.arena, "the team's work has no file %s%s", file, hint),
                          -1));
}

/* Sets the remark's excerpt, or its problem. A file that the team has deleted can be remarked on, too. */
static void read_excerpt(const AuthorSearch *search, Remark *remark)
{
    Arena *arena = search->sync.arena;
    const CodePlace *place = &remark->place;
    GitOutput content;
    GitCall call = {
        .words = GIT_WORDS("cat-file", "blob", arena_printf(arena, "%s:%s", search->commit, place->file))};
    if (!git_call(&search->sync.mirror, &call, &content, NULL)) {
        if (!text_list_has(blame_files(search->blame), place->file))
            remark->problem = describe_missing_file(search, place->file);
        return;
    }
    int64_t last = MAX(place->line, place->last_line), line_count = 0;
    g_autoptr(GString) excerpt = g_string_new(NULL);
    for (const char *line = content.text, *end = line + content.size; content.size && line <= end;) {
        const char *line_end = memchr(line, '\n', (size_t)(end - line));
        line_end = line_end ? line_end : end;
        if (++line_count >= place->line && line_count <= MIN(last, place->line + EXCERPT_LINES - 1))
            g_string_append_printf(excerpt, "%.*s\n", (int)MIN(line_end - line, EXCERPT_BYTES), line);
        line = line_end + 1;
    }
    g_autofree char *valid = g_utf8_make_valid(g_strchomp(excerpt->str), -1);
    remark->excerpt = *valid ? arena_take(arena, text_clip(valid, EXCERPT_BYTES)) : NULL;
    if (last > line_count)
        remark->problem =
            arena_printf(arena, "%s has %" PRId64 " line%s in the team's work, so it has no line %" PRId64,
                         place->file, line_count, line_count == 1 ? "" : "s", last);
}

bool code_find_authors(const CodeStep *step, GError **error)
{
    AuthorSearch search;
    IntList sources;
    if (!open_search(step, &search, &sources, error))
        return false;
    g_autoptr(Blame) blame = blame_new(&search.sync.mirror, search.sync.code->base, search.commit);
    search.blame = blame;
    if (!add_sources(&search, sources, error))
        return false;
    g_autoptr(GRegex) line_pattern = g_regex_new(LINE_AFTER_FILE, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    FoundAuthors found = {step->job.remarks};
    LIST_EACH (remark, found.remarks) {
        if (remark->place.file) {
            read_excerpt(&search, remark);
            add_author(&search, remark, &remark->place);
        } else if (remark->text) {
            add_authors_from_text(&search, remark, line_pattern);
        }
        remark->text = NULL;
    }
    g_autofree char *json = json_print_record(&FOUND_AUTHORS_TYPE, &found);
    return puts(json) >= 0;
}
