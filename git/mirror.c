#include "git/mirror.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

enum {
    SHA1_CHARS = 40,
};

static const char *path_in(const Git *git, const char *name)
{
    return arena_printf(git->arena, "%s/%s", git->directory, name);
}

static const char *ref_of(const Git *mirror, const char *commit)
{
    return arena_printf(mirror->arena, "refs/squadbus/%s", commit);
}

static const char *object_format_option(const char *sample_commit)
{
    return strlen(sample_commit) == SHA1_CHARS ? "--object-format=sha1" : "--object-format=sha256";
}

bool mirror_open(const char *path, const char *sample_commit, TextList shallow, Git *mirror, Arena *arena,
                 GError **error)
{
    *mirror = git_in(path, arena);
    /* The same merge must give the same commit on every host. */
    git_set_variable(mirror, "GIT_CONFIG_GLOBAL", "/dev/null");
    git_set_variable(mirror, "GIT_CONFIG_NOSYSTEM", "1");
    git_set_variable(mirror, "GIT_ATTR_NOSYSTEM", "1");
    git_set_variable(mirror, "XDG_CONFIG_HOME", "/dev/null");
    git_set_variable(mirror, "GIT_DEFAULT_REF_FORMAT", "files");
    git_set_variable(mirror, "GIT_DIR", path);
    const char *ready_marker = path_in(mirror, "made");
    if (access(ready_marker, F_OK) == 0)
        return true;
    g_auto(Descriptor) lock =
        folder_make(path, error) ? file_lock_waiting(path_in(mirror, "lock"), error) : -1;
    /* Worktrees borrow objects that no ref here names, so nothing may ever be pruned. */
    return lock >= 0 &&
           GIT(mirror, error, "init", "--quiet", "--bare",
               "--template=", object_format_option(sample_commit)) &&
           GIT(mirror, error, "config", "gc.auto", "0") &&
           (!shallow.len || file_save(path_in(mirror, "shallow"), git_input(shallow, "", arena), error)) &&
           file_save(ready_marker, "", error);
}

/* The refs are read without git, as every step asks this many times. Git packs a ref before it unlinks it. */
bool mirror_has(const Git *mirror, const char *commit)
{
    if (!git_is_object_name(commit))
        return false;
    const char *ref = ref_of(mirror, commit);
    g_autofree char *packed = NULL;
    return folder_has(mirror->directory, ref) ||
           (g_file_get_contents(path_in(mirror, "packed-refs"), &packed, NULL, NULL) && strstr(packed, ref));
}

static bool write_ref(const Git *mirror, const char *commit, GError **error)
{
    /* The lock time-out is for another worker that adds the same ref at the same time. */
    return GIT(mirror, error, "-c", "core.filesRefLockTimeout=10000", "update-ref", ref_of(mirror, commit),
               commit) != NULL;
}

bool mirror_add_ref(const Git *mirror, const char *commit, GError **error)
{
    if (mirror_has(mirror, commit))
        return true;
    g_autoptr(GError) cause = NULL;
    if (git_is_object_name(commit) &&
        GIT(mirror, &cause, "rev-list", "--objects", "--quiet",
            arena_printf(mirror->arena, "%s^{commit}", commit), "--not", "--all"))
        return write_ref(mirror, commit, error);
    return cause && git_has_commit(mirror, commit)
               ? fail(error, ERROR_FAILED, "%s", cause->message)
               : fail(error, ERROR_FAILED, "the mirror did not receive the commit %.80s", commit);
}

int mirror_scratch_file(const Git *mirror, GError **error)
{
    char *path = arena_text(mirror->arena, path_in(mirror, "scratch-XXXXXX"));
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        error_set_errno(error, ERROR_FAILED, "cannot write in %s", mirror->directory);
    unlink(path);
    return fd;
}

bool pack_import(const Git *git, int fd, bool strict, GError **error)
{
    GitCall call = {GIT_WORDS("index-pack", "--stdin", "--fix-thin", strict ? "--strict" : NULL),
                    .input_fd = fd};
    return git_call(git, &call, NULL, error);
}

bool mirror_import_pack(const Git *mirror, int fd, const char *commit, bool strict, GError **error)
{
    return pack_import(mirror, fd, strict, error) && mirror_add_ref(mirror, commit, error);
}

static const char *revision_range_input(const char *tip, TextList known, Arena *arena)
{
    return arena_printf(arena, "%s\n%s", tip, git_input(known, "^", arena));
}

bool mirror_copy(const Git *mirror, const Git *from, const Git *to, const char *commit, TextList known,
                 GError **error)
{
    g_auto(Descriptor) pack = mirror_scratch_file(mirror, error);
    TextList shared = {0};
    /* The user may have amended a known commit and pruned it. */
    LIST_EACH (other, known)
        if (git_has_commit(to == mirror ? from : to, *other))
            *LIST_PUSH(mirror->arena, &shared) = *other;
    GitCall pack_call = {GIT_WORDS("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"),
                         .input = revision_range_input(commit, shared, mirror->arena), .output_fd = pack};
    return pack >= 0 && git_call(from, &pack_call, NULL, error) && lseek(pack, 0, SEEK_SET) == 0 &&
           pack_import(to, pack, false, error) && (to != mirror || mirror_add_ref(mirror, commit, error));
}

/* Runs `pack_call` on the objects that are reachable from `tips` and not from `known`, if there are any. */
static bool pack_objects(const Git *mirror, const Git *from, TextList tips, TextList known, bool with_history,
                         GitCall pack_call, GError **error)
{
    Arena *arena = mirror->arena;
    g_auto(Descriptor) objects = pack_call.input_fd = mirror_scratch_file(mirror, error);
    GitCall list_call = {
        GIT_WORDS("rev-list", "--objects", "--ignore-missing", "--stdin", with_history ? NULL : "--no-walk"),
        .input = arena_printf(arena, "%s%s", git_input(tips, "", arena), git_input(known, "^", arena)),
        .output_fd = objects};
    if (objects < 0 || !git_call(from, &list_call, NULL, error))
        return false;
    return lseek(objects, 0, SEEK_END) == 0 ||
           (lseek(objects, 0, SEEK_SET) == 0 && git_call(from, &pack_call, NULL, error));
}

bool pack_write(const Git *mirror, const Git *from, TextList tips, TextList known, bool with_history, int fd,
                GError **error)
{
    GitCall call = {GIT_WORDS("pack-objects", "--stdout", "--quiet", "--delta-base-offset"), .output_fd = fd};
    return pack_objects(mirror, from, tips, known, with_history, call, error);
}

/* The pack is written in place, so git need not unpack and hash each object again to make its index. */
bool mirror_copy_history(const Git *mirror, const char *objects, TextList tips, TextList known,
                         GError **error)
{
    Git both = git_with_objects(mirror, objects);
    GitCall call = {.words =
                        GIT_WORDS("pack-objects", "--quiet", "--delta-base-offset", "objects/pack/pack")};
    return pack_objects(mirror, &both, tips, known, true, call, error) &&
           (mirror_has(mirror, tips.items[0]) || write_ref(mirror, tips.items[0], error));
}

bool bundle_is_needed(const Git *mirror, const char *commit, TextList known)
{
    GitOutput first;
    GitCall call = {GIT_WORDS("rev-list", "-1", "--stdin"),
                    .input = revision_range_input(commit, known, mirror->arena)};
    return !git_call(mirror, &call, &first, NULL) || first.size;
}

bool bundle_write(const Git *mirror, const char *path, const char *commit, TextList known, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    GitCall call = {GIT_WORDS("bundle", "create", "--quiet", "-", "--stdin"),
                    .input = revision_range_input(ref_of(mirror, commit), known, mirror->arena),
                    .output_fd = fd};
    return fd >= 0 ? git_call(mirror, &call, NULL, error)
                   : fail_errno(error, ERROR_FAILED, "cannot write %s", path);
}

/*
 * Before git 2.46, `git fetch` does not check a bundle's objects, so the bundle's pack is imported directly.
 */
bool bundle_import(const Git *mirror, const char *path, const char *commit, bool strict, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, ERROR_FAILED, "cannot read %s", path);
    /* Skips the bundle's header, which ends with an empty line. */
    for (char byte = 0, last = 0; read(fd, &byte, 1) == 1 && (byte != '\n' || last != '\n');)
        last = byte;
    return mirror_import_pack(mirror, fd, commit, strict, error);
}

/*
 * `git clone --shared` would copy a shallow repository instead of borrowing from it, and would copy all refs.
 */
bool mirror_clone(const Git *mirror, const char *path, const char *sample_commit, GError **error)
{
    Git clone = git_in(path, mirror->arena);
    g_autofree char *shallow = NULL;
    g_file_get_contents(path_in(mirror, "shallow"), &shallow, NULL, NULL);
    return folder_make(path, error) &&
           GIT(&clone, error, "init", "--quiet", "--template=", object_format_option(sample_commit)) &&
           folder_make(path_in(&clone, ".git/hooks"), error) &&
           folder_make(path_in(&clone, ".git/info"), error) &&
           file_save(path_in(&clone, ".git/objects/info/alternates"), path_in(mirror, "objects\n"), error) &&
           (!shallow || file_save(path_in(&clone, ".git/shallow"), shallow, error));
}
