#include "broker/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "broker/store/checksum.h"
#include "broker/store/internal.h"

#define JOURNAL_FILE "journal"
/* The file's first line holds a random salt. The salt is written twice, so that damage to it is noticed. */
#define FIRST_LINE "squadbus journal %016" PRIx64 " %016" PRIx64 "\n"

enum {
    FIRST_LINE_BYTES = 51,
    SALT_OFFSET = 17,
    GROWTH_BYTES = 128 << 10,
    /*
     * With less free space than this, the journal could confirm a write that a checkpoint then has no room
     * for.
     */
    MIN_FREE_BYTES = 128 << 20,
};

/* The header of an entry. The entry's changes follow it. */
typedef struct {
    /*
     * The salt XOR the transaction's number. The salt keeps a client's text in an old entry from passing for
     * a new entry.
     */
    uint64_t mark;
    uint32_t size, checksum;
} EntryHeader;

struct Journal {
    int folder_fd, fd;
    /* These paths go through `folder_fd`, because a removed home's path may be reused by another broker. */
    char *folder, *path;
    uint64_t salt, transaction;
    size_t end, size; /* where this transaction's entries end, and the size of the file */
};

struct JournalCopy {
    char *folder;
    GBytes *first_read, *second_read; /* the file as read twice in a row, or NULL if there is no file */
};

/* The header of a change. The key and the value follow it. */
typedef struct {
    uint32_t key, value;
} ChangeHeader;

void changes_add(GByteArray *changes, Row change)
{
    ChangeHeader header = {(uint32_t)change.key.size, (uint32_t)change.value.size};
    g_byte_array_append(changes, (const guint8 *)&header, sizeof header);
    g_byte_array_append(changes, change.key.data, header.key);
    g_byte_array_append(changes, change.value.data, header.value);
}

bool changes_take(Bytes *changes, Row *change)
{
    ChangeHeader header;
    if (changes->size < sizeof header)
        return false;
    memcpy(&header, changes->data, sizeof header);
    size_t total_size = sizeof header + header.key + header.value;
    if (changes->size < total_size)
        return false;
    const uint8_t *key = (const uint8_t *)changes->data + sizeof header;
    *change = (Row){{key, header.key}, {key + header.key, header.value}};
    *changes = (Bytes){(const uint8_t *)changes->data + total_size, changes->size - total_size};
    return true;
}

Journal *journal_new(const char *folder)
{
    int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){fd, -1, short_path(fd, "."), .path = short_path(fd, JOURNAL_FILE)};
    return journal;
}

void journal_free(Journal *journal)
{
    descriptor_close(journal->fd);
    descriptor_close(journal->folder_fd);
    g_free(journal->path);
    g_free(journal->folder);
    g_free(journal);
}

void journal_remove(Journal *journal)
{
    descriptor_close(g_steal_fd(&journal->fd));
    unlink(journal->path);
}

bool journal_sync(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, JOURNAL_FILE, NULL);
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CLOEXEC);
    return (fd >= 0 && fdatasync(fd) == 0) || fail_errno(error, ERROR_STORAGE, "cannot sync %s", path);
}

int64_t journal_size(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, JOURNAL_FILE, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static bool disk_has_room(const Journal *journal)
{
    struct statvfs disk;
    return statvfs(journal->folder, &disk) == 0 && disk.f_bavail * disk.f_frsize >= MIN_FREE_BYTES;
}

static bool create_file(Journal *journal)
{
    journal->salt = (uint64_t)g_random_int() << 32 | g_random_int();
    journal->size = FIRST_LINE_BYTES;
    g_autofree char *line = g_strdup_printf(FIRST_LINE, journal->salt, journal->salt);
    if (file_save(journal->path, line, NULL) && folder_sync(journal->folder, NULL))
        journal->fd = open(journal->path, O_WRONLY | O_CLOEXEC);
    return journal->fd >= 0;
}

/*
 * Syncing is fastest for blocks that were written before, so the file is extended with many zeroed blocks at
 * a time.
 */
static bool grow_file(Journal *journal, size_t min_size)
{
    size_t size = (min_size + GROWTH_BYTES - 1) / GROWTH_BYTES * GROWTH_BYTES, added = size - journal->size;
    g_autofree void *zeroes = g_malloc0(added);
    if (pwrite(journal->fd, zeroes, added, (off_t)journal->size) != (ssize_t)added)
        return false;
    journal->size = size;
    return true;
}

/*
 * The checksum covers the mark. Otherwise a write that is torn just after the mark would revive the old entry
 * beneath it.
 */
static EntryHeader make_entry_header(uint64_t mark, size_t offset, Bytes changes)
{
    uint32_t sum = checksum_add((uint32_t)offset, &mark, sizeof mark);
    return (EntryHeader){mark, (uint32_t)changes.size, checksum_add(sum, changes.data, changes.size)};
}

AppendResult journal_append(Journal *journal, uint64_t transaction, Bytes changes)
{
    if (transaction != journal->transaction) {
        if (!disk_has_room(journal) || (journal->fd < 0 && !create_file(journal)))
            return APPEND_DECLINED;
        journal->transaction = transaction;
        journal->end = FIRST_LINE_BYTES;
    }
    size_t size = sizeof(EntryHeader) + changes.size, end = journal->end + size;
    if (end > JOURNAL_BYTES || (end > journal->size && !grow_file(journal, end)))
        return APPEND_DECLINED;

    EntryHeader entry = make_entry_header(journal->salt ^ transaction, journal->end, changes);
    g_assert(journal->end >= FIRST_LINE_BYTES && end <= journal->size);
    struct iovec parts[] = {{&entry, sizeof entry}, {(void *)changes.data, changes.size}};
    ssize_t written = pwritev(journal->fd, parts, G_N_ELEMENTS(parts), (off_t)journal->end);
    if (written < 0)
        return APPEND_DECLINED;
    errno = ENOSPC; /* a short write sets no errno */
    if ((size_t)written < size || fdatasync(journal->fd) != 0)
        return APPEND_IN_DOUBT;
    journal->end = end;
    return APPEND_DONE;
}

static bool read_file(const char *path, GBytes **bytes, GError **error)
{
    g_autoptr(GError) cause = NULL;
    char *data;
    gsize size;
    if (g_file_get_contents(path, &data, &size, &cause))
        *bytes = g_bytes_new_take(data, size);
    return !cause || cause->code == G_FILE_ERROR_NOENT || fail(error, ERROR_STORAGE, "%s", cause->message);
}

JournalCopy *journal_copy(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, JOURNAL_FILE, NULL);
    g_autoptr(JournalCopy) copy = g_new0(JournalCopy, 1);
    copy->folder = g_strdup(folder);
    bool done = read_file(path, &copy->first_read, error) && read_file(path, &copy->second_read, error);
    return done ? g_steal_pointer(&copy) : NULL;
}

void journal_copy_free(JournalCopy *copy)
{
    g_bytes_unref(copy->first_read);
    g_bytes_unref(copy->second_read);
    g_free(copy->folder);
    g_free(copy);
}

static bool read_salt(Bytes file, uint64_t *salt)
{
    if (file.size < FIRST_LINE_BYTES)
        return false;
    *salt = g_ascii_strtoull((const char *)file.data + SALT_OFFSET, NULL, 16);
    g_autofree char *line = g_strdup_printf(FIRST_LINE, *salt, *salt);
    return memcmp(file.data, line, FIRST_LINE_BYTES) == 0;
}

/* Returns false unless a complete entry with this mark begins at offset `at`. */
static bool read_entry(Bytes file, size_t at, uint64_t mark, Bytes *changes)
{
    EntryHeader entry;
    if (file.size - at < sizeof entry)
        return false;
    memcpy(&entry, (const char *)file.data + at, sizeof entry);
    *changes = (Bytes){(const char *)file.data + at + sizeof entry, entry.size};
    return entry.mark == mark && entry.size <= file.size - at - sizeof entry &&
           entry.checksum == make_entry_header(mark, at, *changes).checksum;
}

/* Appends the changes of all complete entries, and returns the offset at which those entries end. */
static size_t read_entries(Bytes file, uint64_t mark, GByteArray *changes)
{
    size_t at = FIRST_LINE_BYTES;
    for (Bytes entry_changes; read_entry(file, at, mark, &entry_changes);
         at += sizeof(EntryHeader) + entry_changes.size)
        g_byte_array_append(changes, entry_changes.data, (guint)entry_changes.size);
    return at;
}

/*
 * The whole entry is verified, because an old mark whose first byte was overwritten may look like the current
 * mark.
 */
static bool has_entry_after(Bytes file, size_t at, uint64_t mark)
{
    const char *start = file.data;
    while (++at < file.size) {
        const char *found = memmem(start + at, file.size - at, &mark, sizeof mark);
        if (!found)
            return false;
        at = (size_t)(found - start);
        if (read_entry(file, at, mark, &(Bytes){0}))
            return true;
    }
    return false;
}

static Bytes to_bytes(GBytes *bytes)
{
    return bytes ? (Bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)} : (Bytes){0};
}

bool journal_recover(const JournalCopy *copy, uint64_t transaction, GByteArray *changes, GError **error)
{
    uint64_t salt;
    if (!copy->second_read)
        return true;
    if (!read_salt(to_bytes(copy->second_read), &salt))
        return fail_damaged(error, copy->folder, "its journal does not begin as one does");
    uint64_t mark = salt ^ transaction;
    size_t end = read_entries(to_bytes(copy->second_read), mark, changes);
    /*
     * An entry is written only after all earlier ones are synced. So if the first read has a later entry, the
     * one that failed in the second read was complete once, and is damaged.
     */
    return !has_entry_after(to_bytes(copy->first_read), end, mark) ||
           fail_damaged(error, copy->folder, "an entry in its journal does not match its checksum");
}
