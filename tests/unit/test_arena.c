#include "tests/unit/unit.h"

TEST(pieces_are_zeroed_aligned_and_apart)
{
    unsigned char *pieces[300];
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        size_t size = i * i / 7;
        pieces[i] = arena_alloc(arena, size);
        assert_int_equal((uintptr_t)pieces[i] % sizeof(int64_t), 0);
        for (size_t at = 0; at < size; at++)
            assert_int_equal(pieces[i][at], 0);
        memset(pieces[i], (int)(i % 255 + 1), size);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
        for (size_t at = 0; at < i * i / 7; at++)
            assert_int_equal(pieces[i][at], i % 255 + 1);
}

TEST(copies_are_terminated_and_null_stays_null)
{
    assert_string_equal(arena_copy(arena, "abcdefghij", 8), "abcdefgh");
    assert_string_equal(arena_copy(arena, NULL, 0), "");
    assert_string_equal(arena_printf(arena, "%s-%d", "a", 1), "a-1");
    assert_null(arena_text(arena, NULL));
    assert_null(arena_take(arena, NULL));
}

TEST(a_list_keeps_its_items_as_it_grows)
{
    IntList list = {0};
    int64_t count = 0;
    LIST_EACH (item, list)
        count++;
    assert_int_equal(count, 0);
    for (int64_t i = 0; i < 100000; i++)
        *LIST_PUSH(arena, &list) += i;
    LIST_EACH (item, list)
        assert_int_equal(*item, count++);
    assert_int_equal(count, 100000);
}

TEST(pushing_on_borrowed_items_leaves_them_alone)
{
    int64_t borrowed[] = {1, 2, 3};
    IntList list = {.items = borrowed, .len = 2};
    *LIST_PUSH(arena, &list) = 9;
    assert_memory_equal(list.items, ((int64_t[]){1, 2, 9}), sizeof borrowed);
    assert_int_equal(borrowed[2], 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_are_zeroed_aligned_and_apart),
        cmocka_unit_test(copies_are_terminated_and_null_stays_null),
        cmocka_unit_test(a_list_keeps_its_items_as_it_grows),
        cmocka_unit_test(pushing_on_borrowed_items_leaves_them_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
