/* The store against a plain array, through undone steps, aborted batches, a full cache, checkpoints and
 * crashes. */
#include <zlib.h>

#include "base/files.h"
#include "broker/store/checksum.h"
#include "broker/store/snapshot.h"
#include "schemas/codec/msgpack.h"
#include "schemas/types.h"
#include "tests/unit/unit.h"

enum {
    TABLES = 3,
    ROWS_OF_TABLE = 400,
    ROWS = TABLES * ROWS_OF_TABLE,
    LONG_TEXT_BYTES = 20000,
};

/* The size of each row's text, plus one; 0 for no row. */
typedef struct {
    size_t rows[ROWS];
} Model;

typedef struct {
    Store *store;
    GRand *chance;
    const char *text;
    Model model;
} Trial;

static Key key_for(int row)
{
    return KEY(1, 1 + row / ROWS_OF_TABLE, row);
}

static void check_row(Trial *trial, int row)
{
    g_autoptr(Arena) arena = arena_new();
    Pair pair;
    bool found = store_get(trial->store, key_for(row), &PAIR_TYPE, &pair, arena);
    assert_int_equal(found ? strlen(pair.value) + 1 : 0, trial->model.rows[row]);
}

static void check_scan(Trial *trial, int after)
{
    int next = after + 1;
    while (next < ROWS && !trial->model.rows[next])
        next++;
    Scan scan = scan_after(KEY(1), key_for(after));
    assert_int_equal(scan_next(trial->store, &scan) ? key_last_number(&scan.key) : ROWS, next);
}

static void move(Trial *trial, int longest)
{
    int row = g_rand_int_range(trial->chance, 0, ROWS), kind = g_rand_int_range(trial->chance, 0, 4);
    size_t size = (size_t)g_rand_int_range(trial->chance, 0, longest);
    if (kind == 0) {
        store_put(trial->store, key_for(row), &PAIR_TYPE, &(Pair){"n", trial->text + LONG_TEXT_BYTES - size});
        trial->model.rows[row] = size + 1;
    } else if (kind == 1) {
        assert_int_equal(store_delete(trial->store, key_for(row)), trial->model.rows[row] != 0);
        trial->model.rows[row] = 0;
    } else {
        (kind == 2 ? check_row : check_scan)(trial, row);
    }
}

static void step(Trial *trial, int moves, int longest)
{
    Model before = trial->model;
    store_step_begin(trial->store);
    for (int left = g_rand_int_range(trial->chance, 0, moves); left; left--)
        move(trial, longest);
    bool keep = g_rand_boolean(trial->chance);
    store_step_end(trial->store, keep);
    if (!keep)
        trial->model = before;
}

static void batch(Trial *trial, int moves, int longest)
{
    Model before = trial->model;
    store_begin(trial->store);
    for (int i = 0; i < 10; i++)
        step(trial, moves, longest);
    if (g_rand_int_range(trial->chance, 0, 5)) {
        assert_int_equal(store_commit(trial->store, NULL), COMMIT_DONE);
    } else {
        store_abort(trial->store);
        trial->model = before;
    }
    if (!g_rand_int_range(trial->chance, 0, 15))
        assert_int_equal(store_checkpoint(trial->store, NULL), COMMIT_DONE);
}

typedef struct {
    Model model;
    int64_t last;
} Reading;

static bool note_row(void *data, Row row, GError **error)
{
    Reading *reading = data;
    g_autoptr(Arena) arena = arena_new();
    Key key = {row.key.size, {0}};
    memcpy(key.bytes, row.key.data, row.key.size);
    if (key.size != key_for(0).size)
        return true;
    Pair pair;
    assert_true(row_is_valid(row) && key_last_number(&key) > reading->last);
    row.value.size -= sizeof(uint32_t);
    assert_true(msgpack_decode(&PAIR_TYPE, row.value, &pair, arena, error));
    reading->last = key_last_number(&key);
    reading->model.rows[reading->last] = strlen(pair.value) + 1;
    return true;
}

static void check_snapshot(const char *folder, const Model *model)
{
    Reading reading = {.last = -1};
    assert_true(snapshot_read(folder, NULL, note_row, &reading, NULL));
    assert_memory_equal(&reading.model, model, sizeof *model);
}

static void try_store(Arena *arena, int batches, int moves, int longest)
{
    const char *parent = arena_take(arena, g_dir_make_tmp("squadbus-store-XXXXXX", NULL));
    const char *folder = arena_printf(arena, "%s/store", parent);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    Trial trial = {.chance = chance, .text = repeated(arena, "x", LONG_TEXT_BYTES)};
    for (int opening = 0; opening < 4; opening++) {
        Store *store = trial.store = store_open(folder, NULL);
        store_begin(store);
        for (int row = 0; row < ROWS; row++)
            check_row(&trial, row);
        store_abort(store);
        for (int i = 0; i < batches; i++)
            batch(&trial, moves, longest);
        /* This makes no checkpoint, so it leaves what a crash would. */
        store_close(store);
        check_snapshot(folder, &trial.model);
    }
    assert_true(tree_remove(parent, NULL));
}

TEST(small_steps_are_kept_or_undone_whole)
{
    try_store(arena, 40, 200, 600);
}

TEST(steps_too_large_to_note_or_cache_are_kept_or_undone_whole)
{
    try_store(arena, 2, 1500, LONG_TEXT_BYTES);
}

TEST(the_pages_of_undone_steps_do_not_pile_up)
{
    const char *parent = arena_take(arena, g_dir_make_tmp("squadbus-store-XXXXXX", NULL));
    Pair large = {"n", repeated(arena, "x", LONG_TEXT_BYTES)};
    Store *store = store_open(arena_printf(arena, "%s/store", parent), NULL);
    for (int left = ROWS; left >= 0; left--) {
        store_begin(store);
        store_step_begin(store);
        store_put(store, key_for(0), &PAIR_TYPE, &large);
        store_step_end(store, !left);
        assert_int_equal(store_commit(store, NULL), COMMIT_DONE);
        assert_int_equal(store_checkpoint(store, NULL), COMMIT_DONE);
    }
    assert_in_range(store_size(store), LONG_TEXT_BYTES, 20 * LONG_TEXT_BYTES);
    store_close(store);
    assert_true(tree_remove(parent, NULL));
}

TEST(the_checksum_is_zlibs_for_every_size_and_alignment)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (size_t size = 1; size < 600; size++) {
        g_autofree uint8_t *bytes = g_malloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)g_rand_int(chance);
        for (size_t start = 0; start <= MIN(size, 16); start++) {
            uint32_t earlier = start ? g_rand_int(chance) : 0;
            assert_int_equal(checksum_add(earlier, bytes + start, size - start),
                             crc32_z(earlier, bytes + start, size - start));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_steps_are_kept_or_undone_whole),
        cmocka_unit_test(steps_too_large_to_note_or_cache_are_kept_or_undone_whole),
        cmocka_unit_test(the_pages_of_undone_steps_do_not_pile_up),
        cmocka_unit_test(the_checksum_is_zlibs_for_every_size_and_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
