#include "worker-shim/code/extras_archive.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "git/lfs.h"
#include "git/mirror.h"
#include "schemas/codec/json.h"

enum {
    SIZE_LINE_BYTES = 20,
};

static TextList without(TextList texts, TextList others, Arena *arena)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    TextList rest = {0};
    LIST_EACH (other, others)
        g_hash_table_add(seen, (void *)*other);
    LIST_EACH (text, texts)
        if (g_hash_table_add(seen, (void *)*text))
            *LIST_PUSH(arena, &rest) = *text;
    return rest;
}

/* False with errno set. */
static bool append_file(int archive, int file)
{
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
           dprintf(archive, "%*jd\n", SIZE_LINE_BYTES - 1, (intmax_t)status.st_size) > 0 &&
           copy_all(archive, file, status.st_size);
}

static bool append_pack(const Git *mirror, int archive, TextList tips, TextList known, bool with_history,
                        GError **error)
{
    g_auto(Descriptor) pack = mirror_scratch_file(mirror, error);
    return pack >= 0 && (!tips.len || pack_write(mirror, mirror, tips, known, with_history, pack, error)) &&
           (append_file(archive, pack) ||
            fail_errno(error, ERROR_FAILED, "cannot write in %s", mirror->directory));
}

bool extras_write(const Git *mirror, const char *path, const Extras *extras, const char *base,
                  const Extras *earlier, GError **error)
{
    Arena *arena = mirror->arena;
    Extras sent = {extras->refs, without(extras->submodules, earlier->submodules, arena),
                   without(extras->lfs, earlier->lfs, arena)};
    g_autofree char *list = json_print_record(&EXTRAS_TYPE, &sent);
    g_auto(Descriptor) archive = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = archive >= 0 && dprintf(archive, "%s\n", list) > 0;
    LIST_EACH (hash, sent.lfs) {
        g_auto(Descriptor) file = file_open_below(extras_lfs_store(mirror), lfs_path(*hash, arena));
        written = written && append_file(archive, file);
    }
    if (!written)
        return fail_errno(error, ERROR_FAILED, "cannot write %s", path);
    return append_pack(mirror, archive, sent.submodules, (TextList){0}, false, error) &&
           append_pack(mirror, archive, extras_objects(NULL, sent.refs, arena),
                       extras_objects(base, earlier->refs, arena), true, error);
}

/* The size of the entry that follows, or -1. */
static off_t read_size(int archive)
{
    char line[SIZE_LINE_BYTES + 1] = "";
    return read(archive, line, SIZE_LINE_BYTES) == SIZE_LINE_BYTES ? g_ascii_strtoll(line, NULL, 10) : -1;
}

bool extras_take(const Git *mirror, const char *path, bool checked, Extras *extras, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    const char *text = file ? g_mapped_file_get_contents(file) : NULL;
    const char *end = text ? memchr(text, '\n', g_mapped_file_get_length(file)) : NULL;
    g_auto(Descriptor) archive = open(path, O_RDONLY | O_CLOEXEC);
    if (!file || !json_parse_record(&EXTRAS_TYPE, text ? text : "", end ? (size_t)(end - text) : 0, extras,
                                    mirror->arena, error))
        return false;
    lseek(archive, end - text + 1, SEEK_SET);
    LIST_EACH (hash, extras->lfs)
        if (!lfs_add(extras_lfs_store(mirror), *hash, archive, read_size(archive), mirror->arena, error))
            return false;
    for (off_t size; !checked && (size = read_size(archive)) >= 0;) {
        g_auto(Descriptor) pack = mirror_scratch_file(mirror, error);
        if (pack < 0 ||
            (!copy_all(pack, archive, size) && !fail_errno(error, ERROR_FAILED, "cannot unpack %s", path)) ||
            (size && (lseek(pack, 0, SEEK_SET) != 0 || !pack_take(mirror, pack, false, error))))
            return false;
    }
    return true;
}
