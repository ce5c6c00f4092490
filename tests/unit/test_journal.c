/* What a crash, or damage, leaves of the journal. */
#include "base/files.h"
#include "broker/store/journal.h"
#include "tests/unit/unit.h"

#define TRANSACTION 7

typedef struct {
    Arena *arena;
    const char *folder, *path;
    Journal *journal;
} Site;

static Site site_new(Arena *arena)
{
    const char *folder = arena_take(arena, g_dir_make_tmp("squadbus-journal-XXXXXX", NULL));
    return (Site){arena, folder, arena_printf(arena, "%s/journal", folder), journal_new(folder)};
}

static void site_clear(Site *site)
{
    journal_free(site->journal);
    assert_true(tree_remove(site->folder, NULL));
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Site, site_clear)

static void append(Site *site, uint64_t transaction, const char *text)
{
    assert_int_equal(journal_append(site->journal, transaction, (Bytes){text, strlen(text)}), APPEND_DONE);
}

static const char *recovered(Site *site, uint64_t transaction)
{
    GError *error = NULL;
    g_autoptr(JournalCopy) copy = journal_copy(site->folder, NULL);
    g_autoptr(GByteArray) changes = g_byte_array_new();
    if (journal_recover(copy, transaction, changes, &error))
        return arena_printf(site->arena, "%.*s", (int)changes->len,
                            changes->len ? (char *)changes->data : "");
    assert_error(&error, ERROR_STORAGE, "is damaged");
    return "damaged";
}

/* Up to the end of the first place that has this text. */
static char *read_through(Site *site, const char *text, size_t *size)
{
    g_autofree char *data = NULL;
    assert_true(g_file_get_contents(site->path, &data, size, NULL));
    *size = (size_t)((char *)memmem(data, *size, text, strlen(text)) - data) + strlen(text);
    return arena_copy(site->arena, data, *size);
}

static void rewrite(Site *site, const char *data, size_t size)
{
    assert_true(g_file_set_contents(site->path, data, (gssize)size, NULL));
}

TEST(only_the_entries_since_the_last_checkpoint_count)
{
    g_auto(Site) site = site_new(arena);
    assert_string_equal(recovered(&site, TRANSACTION), "");
    append(&site, TRANSACTION, "one ");
    append(&site, TRANSACTION, "two ");
    assert_string_equal(recovered(&site, TRANSACTION), "one two ");
    assert_string_equal(recovered(&site, TRANSACTION + 1), "");
    append(&site, TRANSACTION + 1, "new ");
    assert_string_equal(recovered(&site, TRANSACTION + 1), "new ");
}

TEST(an_entry_that_is_cut_anywhere_is_left_out)
{
    g_auto(Site) site = site_new(arena);
    append(&site, TRANSACTION, "one ");
    append(&site, TRANSACTION, "two ");
    size_t first, both;
    read_through(&site, "one ", &first);
    const char *data = read_through(&site, "two ", &both);
    for (size_t size = first; size < both; size++) {
        rewrite(&site, data, size);
        assert_string_equal(recovered(&site, TRANSACTION), "one ");
    }
}

TEST(an_entry_that_is_torn_over_an_old_one_does_not_revive_that)
{
    g_auto(Site) site = site_new(arena);
    size_t first, both;
    append(&site, TRANSACTION - 1, "one ");
    append(&site, TRANSACTION - 1, "old");
    char *torn = read_through(&site, "old", &both);
    append(&site, TRANSACTION, "one ");
    append(&site, TRANSACTION, "new");
    read_through(&site, "one ", &first);
    const char *whole = read_through(&site, "new", &both);
    for (size_t written = first; written < both; written++) {
        rewrite(&site, memcpy(torn, whole, written), both);
        assert_string_equal(recovered(&site, TRANSACTION), "one ");
    }
}

/* Marks differ in their first byte, and that is all that an entry may have overwritten of an older one. */
TEST(the_remains_of_old_entries_are_not_taken_for_damage)
{
    g_auto(Site) site = site_new(arena);
    const char *padding = repeated(arena, "x", 100);
    size_t second;
    append(&site, TRANSACTION - 2, padding);
    append(&site, TRANSACTION - 2, "old");
    read_through(&site, padding, &second);
    char old_mark = read_through(&site, "old", &(size_t){0})[second];
    const char *longer = arena_printf(arena, "%s%c", padding, old_mark ^ (TRANSACTION - 2) ^ TRANSACTION);
    assert_int_equal(journal_append(site.journal, TRANSACTION - 1, (Bytes){longer, strlen(padding) + 1}),
                     APPEND_DONE);
    assert_string_equal(recovered(&site, TRANSACTION), "");
    append(&site, TRANSACTION, "one ");
    assert_string_equal(recovered(&site, TRANSACTION), "one ");
}

TEST(a_changed_byte_before_the_last_entry_is_refused)
{
    g_auto(Site) site = site_new(arena);
    append(&site, TRANSACTION, "one ");
    append(&site, TRANSACTION, "two ");
    append(&site, TRANSACTION, "three");
    size_t confirmed, size;
    read_through(&site, "two ", &confirmed);
    char *data = read_through(&site, "three", &size);
    for (size_t at = 0; at < size; at++) {
        data[at] ^= 1;
        rewrite(&site, data, size);
        assert_string_equal(recovered(&site, TRANSACTION), at < confirmed ? "damaged" : "one two ");
        data[at] ^= 1;
    }
}

TEST(another_journals_entry_in_an_old_one_does_not_count)
{
    g_auto(Site) other = site_new(arena), site = site_new(arena);
    append(&other, TRANSACTION, "one ");
    append(&other, TRANSACTION, "planted");
    size_t start, end;
    read_through(&other, "one ", &start);
    char *planted = read_through(&other, "planted", &end);
    Bytes old = {planted + start - strlen("one "), end - start + strlen("one ")};
    assert_int_equal(journal_append(site.journal, TRANSACTION - 1, old), APPEND_DONE);
    append(&site, TRANSACTION, "one ");
    assert_string_equal(recovered(&site, TRANSACTION), "one ");
}

TEST(a_full_journal_declines_until_the_next_checkpoint)
{
    g_auto(Site) site = site_new(arena);
    const char *half = repeated(arena, "x", JOURNAL_BYTES / 2);
    append(&site, TRANSACTION, half);
    assert_int_equal(journal_append(site.journal, TRANSACTION, (Bytes){half, strlen(half)}), APPEND_DECLINED);
    assert_string_equal(recovered(&site, TRANSACTION), half);
    append(&site, TRANSACTION + 1, half);
    assert_in_range(journal_size(site.folder), JOURNAL_BYTES / 2, JOURNAL_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_entries_since_the_last_checkpoint_count),
        cmocka_unit_test(an_entry_that_is_cut_anywhere_is_left_out),
        cmocka_unit_test(an_entry_that_is_torn_over_an_old_one_does_not_revive_that),
        cmocka_unit_test(the_remains_of_old_entries_are_not_taken_for_damage),
        cmocka_unit_test(a_changed_byte_before_the_last_entry_is_refused),
        cmocka_unit_test(another_journals_entry_in_an_old_one_does_not_count),
        cmocka_unit_test(a_full_journal_declines_until_the_next_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
