#include "worker-shim/code/diff.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "git/mirror.h"
#include "schemas/codec/json.h"
#include "worker-shim/code/steps.h"

/* Git treats a larger file as binary, and does not load it. */
#define LARGE_FILE_SETTING "core.bigFileThreshold=16m"
#define FILE_HEADER "diff --git "

static const char *valid_text(Arena *arena, const char *text, size_t size)
{
    return arena_take(arena, g_utf8_make_valid(text, (gssize)size));
}

static GitCall diff_call(const char *from, const char *to, TextList formats, TextList paths, Arena *arena)
{
    static const char *const WORDS[] = {"-c", LARGE_FILE_SETTING, "-c", "core.quotePath=false", "diff-tree",
                                        "-r", "--find-renames",   NULL};
    GitCall call = {.words = WORDS};
    text_list_append(arena, &call.more, formats);
    text_list_add_all(arena, &call.more, GIT_WORDS(from, to, "--"));
    text_list_append(arena, &call.more, paths);
    return call;
}

static FileStatus status_of(char letter)
{
    return letter == 'A'   ? DIFF_ADDED
           : letter == 'D' ? DIFF_DELETED
           : letter == 'R' ? DIFF_RENAMED
                           : DIFF_MODIFIED;
}

/*
 * Git prints ":MODES OBJECTS STATUS" and the paths for every file, and then "ADDED\tREMOVED\tPATH" for every
 * file. A renamed file has two paths in each part, as records of their own.
 */
static FileDiffList parse_files(TextList records, Arena *arena)
{
    FileDiffList files = {0};
    const char **record = records.items;
    for (size_t left = records.len; left && **record == ':';) {
        FileDiff *file = LIST_PUSH(arena, &files);
        file->status = status_of(strrchr(*record, ' ')[1]);
        size_t paths = file->status == DIFF_RENAMED ? 2 : 1;
        file->old_path = paths == 2 ? valid_text(arena, record[1], strlen(record[1])) : NULL;
        file->path = valid_text(arena, record[paths], strlen(record[paths]));
        record += 1 + paths;
        left -= 1 + paths;
    }
    LIST_EACH (file, files) {
        file->binary = **record == '-';
        file->added = g_ascii_strtoll(*record, NULL, 10);
        file->removed = g_ascii_strtoll(strchr(*record, '\t') + 1, NULL, 10);
        record += file->old_path ? 3 : 1;
    }
    return files;
}

typedef struct {
    FILE *patch;
    char *line; /* the next line, unless `size` is negative */
    size_t capacity;
    ssize_t size;
} PatchReader;

static void read_line(PatchReader *reader)
{
    reader->size = getline(&reader->line, &reader->capacity, reader->patch);
}

/* Takes one file's part of the patch, and returns how many bytes of its hunks were kept. */
static size_t read_file_patch(PatchReader *reader, size_t bytes_left, FileDiff *file, Arena *arena)
{
    g_autofree char *first_line = g_strdup(reader->line);
    g_autoptr(GString) header = g_string_new(NULL), hunks = g_string_new(NULL);
    /* A file that became a link has two parts, which begin with the same line. */
    for (bool in_hunks = false; reader->size > 0 && (!g_str_has_prefix(reader->line, FILE_HEADER) ||
                                                     g_str_equal(reader->line, first_line));
         read_line(reader)) {
        in_hunks |= *reader->line == '@';
        file->cut |= in_hunks && hunks->len + (size_t)reader->size > bytes_left;
        if (!file->cut)
            g_string_append_len(in_hunks ? hunks : header, reader->line, reader->size);
    }
    file->header = valid_text(arena, header->str, header->len);
    file->hunks = hunks->len ? valid_text(arena, hunks->str, hunks->len) : NULL;
    return hunks->len;
}

/* The patch goes through a file, as it may be far larger than what is kept of it. */
static bool add_patches(const Git *mirror, GitCall call, FileDiffList files, size_t bytes_left,
                        GError **error)
{
    g_auto(Descriptor) fd = call.output_fd = mirror_scratch_file(mirror, error);
    if (fd < 0 || !git_call(mirror, &call, NULL, error))
        return false;
    PatchReader reader = {.patch = lseek(fd, 0, SEEK_SET) == 0 ? fdopen(dup(fd), "r") : NULL};
    if (!reader.patch)
        return fail_errno(error, ERROR_FAILED, "cannot read git's patch");
    read_line(&reader);
    LIST_EACH (file, files)
        if (reader.size > 0)
            bytes_left -=
                read_file_patch(&reader, MIN(bytes_left, LIMIT_DIFF_FILE_BYTES), file, mirror->arena);
    free(reader.line);
    fclose(reader.patch);
    return true;
}

bool diff_append(const Git *mirror, const char *from, const char *to, int64_t task,
                 const DiffOptions *options, Diff *diff, GError **error)
{
    Arena *arena = mirror->arena;
    const char *listing[] = {"-z", "--raw", "--numstat"};
    GitCall list_call =
        diff_call(from, to, (TextList){listing, G_N_ELEMENTS(listing), 0}, options->paths, arena);
    TextList records;
    if (!git_call_records(mirror, &list_call, &records, error))
        return false;
    FileDiffList files = parse_files(records, arena);
    LIST_EACH (file, files) {
        file->task = task;
        diff->added += file->added;
        diff->removed += file->removed;
    }
    size_t listed = MIN(files.len, LIMIT_DIFF_FILES - diff->files.len), bytes_left = LIMIT_DIFF_BYTES;
    diff->more_files += (int64_t)(files.len - listed);
    files.len = listed;
    LIST_EACH (file, diff->files)
        bytes_left -= file->hunks ? MIN(strlen(file->hunks), bytes_left) : 0;
    if (files.len && !options->stat &&
        !add_patches(mirror, diff_call(from, to, ONE_TEXT("--patch"), options->paths, arena), files,
                     bytes_left, error))
        return false;
    LIST_EACH (file, files)
        *LIST_PUSH(arena, &diff->files) = *file;
    return true;
}

static bool append_merge(const MirrorSync *sync, const DiffJob *job, Diff *diff, GError **error)
{
    Merged merged;
    const char *base = sync->code->base;
    if (!sync_merge(sync, job->parcels, 0, &merged, &base, error))
        return false;
    if (merged.conflicted.len)
        *LIST_PUSH(sync->arena, &diff->notes) =
            "Some of this work conflicts, so the diff has conflict markers.";
    return diff_append(&sync->mirror, base, merged.commit, 0, &job->options, diff, error);
}

static bool append_each_parcel(const MirrorSync *sync, const DiffJob *job, Diff *diff, GError **error)
{
    ParcelList parcels;
    if (!sync_fetch(sync, job->parcels, &parcels, error))
        return false;
    LIST_EACH (parcel, parcels) {
        /* A starting commit with conflict markers is in no bundle, so it is made again by merging. */
        Merged start = {.commit = parcel->since};
        if ((!git_has_commit(&sync->mirror, start.commit) &&
             !sync_merge(sync, parcel->needs, 0, &start, &(const char *){NULL}, error)) ||
            !diff_append(&sync->mirror, start.commit, parcel->commit, parcel->task, &job->options, diff,
                         error))
            return false;
    }
    return true;
}

bool code_diff(const CodeStep *step, GError **error)
{
    const DiffJob *job = step->job.diff;
    MirrorSync sync;
    Diff diff = {0};
    if (!sync_open(&sync, step->client, step->job.code, true, step->arena, error) ||
        !sync_fetch_base(&sync, error) ||
        !(job->merged ? append_merge : append_each_parcel)(&sync, job, &diff, error))
        return false;
    g_autofree char *text = json_print_record(&DIFF_TYPE, &diff);
    return puts(text) >= 0;
}
