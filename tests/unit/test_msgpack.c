#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"
#include "schemas/types.h"
#include "tests/unit/unit.h"

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})
#define SUBJECT "\xa7subject"
#define PRIORITY "\xa8priority"

static void assert_refused(Bytes input, const char *words, Arena *arena)
{
    GError *error = NULL;
    NewTask task;
    assert_false(msgpack_decode(&NEW_TASK_TYPE, input, &task, arena, &error));
    assert_error(&error, ERROR_INVALID, words);
}

TEST(a_record_is_a_map_of_the_fields_that_it_has)
{
    Bytes encoded =
        msgpack_encode_in(&NEW_TASK_TYPE, &(NewTask){.spec = {.subject = "x", .priority = -1}}, arena);
    Bytes expected = BYTES("\x82" SUBJECT "\xa1x" PRIORITY "\xff");
    assert_int_equal(encoded.size, expected.size);
    assert_memory_equal(encoded.data, expected.data, expected.size);
}

TEST(unknown_fields_and_nil_are_ignored_in_any_order)
{
    NewTask task;
    Bytes input = BYTES("\x84" PRIORITY "\x05\xa3new\x92\x80\xd4\x01\x02\xa3key\xc0" SUBJECT "\xa1x");
    assert_true(msgpack_decode(&NEW_TASK_TYPE, input, &task, arena, NULL));
    assert_string_equal(task.spec.subject, "x");
    assert_int_equal(task.spec.priority, 5);
    assert_null(task.spec.key);
}

TEST(bad_text_a_repeated_field_and_a_wrong_length_are_refused)
{
    assert_refused(BYTES("\x81" SUBJECT "\xa1\xff"), "subject: it is not UTF-8", arena);
    assert_refused(BYTES("\x81" SUBJECT "\xa2x\0"), "NUL", arena);
    assert_refused(BYTES("\x82" SUBJECT "\xa1x" SUBJECT "\xa1y"), "given twice", arena);
    assert_refused(BYTES("\x80\x80"), "not one whole", arena);
    assert_refused(BYTES("\x81" SUBJECT "\xa2x"), "not one whole", arena);
}

TEST(a_value_of_the_wrong_type_is_refused)
{
    assert_refused(BYTES("\x90"), "must be a map", arena);
    assert_refused(BYTES("\x81\x01\x01"), "keys of a map", arena);
    assert_refused(BYTES("\x81" SUBJECT "\x01"), "subject: it must be text", arena);
    assert_refused(BYTES("\x81" PRIORITY "\xcf\x80\0\0\0\0\0\0\0"), "whole number", arena);
    assert_refused(BYTES("\x81\xa5paths\xa1x"), "must be a list", arena);
}

TEST(a_count_beyond_the_input_is_refused)
{
    assert_refused(BYTES("\x81\xa5paths\xdd\x15\x55\x55\x55"), "not one whole", arena);
    assert_refused(BYTES("\xdf\xff\xff\xff\xff"), "not one whole", arena);
    assert_refused(BYTES("\x81\xa3new\xdd\x00\x10\x00\x00\x01"), "not one whole", arena);
    assert_refused(BYTES("\x81" SUBJECT "\xdb\xff\xff\xff\xff"), "not one whole", arena);
    assert_refused(BYTES("\x81" PRIORITY "\xd1\xff"), "not one whole", arena);
    assert_true(msgpack_decode(&NEW_TASK_TYPE, BYTES("\x81\xa3new\xdd\x00\x00\x00\x01\x01"), &(NewTask){0},
                               arena, NULL));
}

TEST(every_form_of_a_number_is_read_and_every_other_value_is_skipped)
{
    const struct {
        Bytes input;
        int64_t priority;
    } cases[] = {
        {BYTES("\x81" PRIORITY "\xe0"), -32},
        {BYTES("\x81" PRIORITY "\xcc\xff"), 255},
        {BYTES("\x81" PRIORITY "\xd0\x80"), -128},
        {BYTES("\x81" PRIORITY "\xd1\x7f\xff"), 32767},
        {BYTES("\x81" PRIORITY "\xd2\xff\xff\xff\xfe"), -2},
        {BYTES("\x81" PRIORITY "\xd3\x80\0\0\0\0\0\0\0"), INT64_MIN},
        {BYTES("\x81" PRIORITY "\xcf\x7f\xff\xff\xff\xff\xff\xff\xff"), INT64_MAX},
        {BYTES("\x82\xa1x\x96\xc3\xca....\xcb........\xc7\x01..\xd5...\xc5\0\x01." PRIORITY "\x07"), 7},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        NewTask task;
        assert_true(msgpack_decode(&NEW_TASK_TYPE, cases[i].input, &task, arena, NULL));
        assert_int_equal(task.spec.priority, cases[i].priority);
    }
}

TEST(deep_nesting_is_a_bad_request)
{
    const char *input = arena_printf(arena, "%s\x01", repeated(arena, "\x91", 100000));
    assert_refused((Bytes){input, strlen(input)}, "nested too deeply", arena);
}

TEST(empty_items_cannot_blow_up_in_memory_while_the_smallest_real_ones_pass)
{
    enum {
        COUNT = 100000
    };
    TaskAdd add = {.tasks = {arena_alloc(arena, COUNT * sizeof(NewTask)), COUNT, COUNT}}, decoded;
    GError *error = NULL;
    Bytes empty = msgpack_encode_in(&TASK_ADD_TYPE, &add, arena);
    assert_false(msgpack_decode(&TASK_ADD_TYPE, empty, &decoded, arena, &error));
    assert_error(&error, ERROR_LIMIT, "too many empty items");

    LIST_EACH (task, add.tasks)
        task->spec.subject = "x";
    Bytes smallest = msgpack_encode_in(&TASK_ADD_TYPE, &add, arena);
    assert_true(msgpack_decode(&TASK_ADD_TYPE, smallest, &decoded, arena, NULL));
    assert_int_equal(decoded.tasks.len, COUNT);
}

TEST(bytes_that_are_not_utf8_are_replaced_so_that_the_record_reads_back)
{
    Reply reply;
    Bytes encoded = msgpack_encode_in(&REPLY_TYPE, &(Reply){.message = "caf\xe9"}, arena);
    assert_true(msgpack_decode(&REPLY_TYPE, encoded, &reply, arena, NULL));
    assert_string_equal(reply.message, "caf\uFFFD");
}

TEST(a_duration_that_would_overflow_a_deadline_is_refused)
{
    GError *error = NULL;
    assert_false(record_check(&TASK_SPEC_TYPE, &(TaskSpec){.subject = "x", .timeout = INT64_MAX}, &error));
    assert_error(&error, ERROR_INVALID, "timeout: it is longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_is_a_map_of_the_fields_that_it_has),
        cmocka_unit_test(unknown_fields_and_nil_are_ignored_in_any_order),
        cmocka_unit_test(bad_text_a_repeated_field_and_a_wrong_length_are_refused),
        cmocka_unit_test(a_value_of_the_wrong_type_is_refused),
        cmocka_unit_test(a_count_beyond_the_input_is_refused),
        cmocka_unit_test(every_form_of_a_number_is_read_and_every_other_value_is_skipped),
        cmocka_unit_test(deep_nesting_is_a_bad_request),
        cmocka_unit_test(empty_items_cannot_blow_up_in_memory_while_the_smallest_real_ones_pass),
        cmocka_unit_test(bytes_that_are_not_utf8_are_replaced_so_that_the_record_reads_back),
        cmocka_unit_test(a_duration_that_would_overflow_a_deadline_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
