#include "schemas/codec/json.h"
#include "schemas/codec/json_schema.h"
#include "schemas/types.h"
#include "tests/unit/unit.h"

static bool decode(const RecordType *type, const char *text, void *record, Arena *arena, GError **error)
{
    g_autoptr(json_t) json = json_parse(text, strlen(text), error);
    return json && json_decode(type, json, record, arena, error);
}

static void assert_refused(const char *text, ErrorCode code, const char *words, Arena *arena)
{
    GError *error = NULL;
    TaskSpec task;
    assert_false(decode(&TASK_SPEC_TYPE, text, &task, arena, &error));
    assert_error(&error, code, words);
}

static void decode_valid(const RecordType *type, const char *text, void *record, Arena *arena)
{
    g_autoptr(json_t) json = json_parse(text, strlen(text), NULL);
    assert_non_null(json);
    assert_true(json_decode(type, json, record, arena, NULL));
}

static char *printed(const RecordType *type, const void *record)
{
    g_autoptr(json_t) json = json_encode(type, record);
    return json_print(json, false);
}

TEST(what_people_and_models_write_is_understood)
{
    TaskSpec task;
    const char *text =
        "\uFEFF{\"subject\": 12, \"description\": 0.1, \"priority\": \"-3\", \"retries\": 2.0,\r\n"
        "\"plan\": \"Yes\", \"paths\": \"a\", \"role\": null, \"timeout\": \"2s\",\r\n"
        "\"metadata\": {\"a\": [1]}, \"env\": {\"A\": 1, \"B\": null}}\r\n";
    decode_valid(&TASK_SPEC_TYPE, text, &task, arena);
    assert_string_equal(task.subject, "12");
    assert_string_equal(task.description, "0.1");
    assert_true(task.priority == -3 && task.retries == 2 && task.plan && !task.role && task.timeout == 2000);
    assert_true(task.paths.len == 1 && task.env.len == 2);
    assert_string_equal(task.paths.items[0], "a");
    assert_string_equal(task.metadata, "{\"a\":[1]}");
    assert_string_equal(task.env.items[0].value, "1");
    assert_null(task.env.items[1].value);
}

TEST(an_id_may_be_a_number_or_text)
{
    TaskUpdateTool update;
    const char *text = "{\"taskId\": 7, \"addBlocks\": [\"8\", \"#9\"], \"status\": \"COMPLETED\"}";
    decode_valid(&TASK_UPDATE_TOOL_TYPE, text, &update, arena);
    assert_true(update.task_id == 7 && update.status == WANTED_COMPLETED);
    assert_memory_equal(update.add_blocks.items, ((int64_t[]){8, 9}), 2 * sizeof(int64_t));
}

TEST(a_refusal_names_the_field_and_the_cause)
{
    assert_refused("{}", ERROR_INVALID, "'subject' is missing", arena);
    assert_refused("7", ERROR_INVALID, "must be a JSON object", arena);
    assert_refused("{\"subjcet\": 1}", ERROR_INVALID, "did you mean 'subject'?", arena);
    assert_refused("{\"subject\": \"\"}", ERROR_INVALID, "subject: it is empty", arena);
    assert_refused("{\"subject\": []}", ERROR_INVALID, "subject: it must be text", arena);
    assert_refused("{\"retries\": 1.5}", ERROR_INVALID, "retries: '1.5' is not a whole number", arena);
    assert_refused("{\"subject\": 1, \"retries\": 1001}", ERROR_INVALID, "at most 1000", arena);
    assert_refused("{\"follow_up\": {\"when\": 1}}", ERROR_INVALID, "when: '1' is not one of request,",
                   arena);
    assert_refused(arena_printf(arena, "{\"subject\": \"%s\"}", repeated(arena, "x", 4097)), ERROR_LIMIT,
                   "4097 bytes is over the limit of 4096", arena);
    assert_refused(arena_printf(arena, "{\"%s\": 1}", repeated(arena, "語", 40)), ERROR_INVALID,
                   "unknown key", arena);
}

TEST(malformed_json_is_an_error_and_never_fatal)
{
    const char *texts[] = {
        "",    "{\"a\": 1, \"a\": 2}", "\"\xff\"", "\"\\ud83d\"",
        "NaN", "9223372036854775808",  "{} {}",    repeated(arena, "[", 100000),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_refused(texts[i], ERROR_INVALID, "not valid JSON", arena);
    assert_refused("\"\\u0000\"", ERROR_INVALID, "may not hold \\u0000", arena);
}

TEST(absent_fields_are_printed_and_ids_are_texts)
{
    assert_made(printed(&EDGE_TYPE, &(Edge){.task = 3}), "{\"kind\":null,\"task\":\"3\",\"index\":0}");
}

TEST(foreign_bytes_neither_vanish_nor_steer_a_terminal)
{
    assert_made(printed(&PAIR_TYPE, &(Pair){"\x1b\x7f\xc2\x9b©", "a\xff"}),
                "{\"name\":\"\\u001B\\u007f\\u009b©\",\"value\":\"a\uFFFD\"}");
}

TEST(a_schema_lists_the_arguments_and_which_are_required)
{
    g_autoptr(json_t) schema = json_schema_of(&TASK_UPDATE_TOOL_TYPE);
    const json_t *properties = json_object_get(schema, "properties");
    assert_int_equal(json_object_size(properties), TASK_UPDATE_TOOL_TYPE.count);
    assert_made(json_print(json_object_get(schema, "required"), false), "[\"taskId\"]");
    assert_made(json_print(json_object_get(json_object_get(properties, "addBlocks"), "items"), false),
                "{\"type\":\"string\"}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_people_and_models_write_is_understood),
        cmocka_unit_test(an_id_may_be_a_number_or_text),
        cmocka_unit_test(a_refusal_names_the_field_and_the_cause),
        cmocka_unit_test(malformed_json_is_an_error_and_never_fatal),
        cmocka_unit_test(absent_fields_are_printed_and_ids_are_texts),
        cmocka_unit_test(foreign_bytes_neither_vanish_nor_steer_a_terminal),
        cmocka_unit_test(a_schema_lists_the_arguments_and_which_are_required),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
