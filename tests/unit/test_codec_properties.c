/* Seeded random records of every request, reply and tool, and damaged copies of their encodings. */
#include "base/clock.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/json.h"
#include "schemas/codec/msgpack.h"
#include "schemas/types.h"
#include "tests/unit/unit.h"

enum {
    SEED = 3,
    ROUNDS = 20,
    MUTATIONS = 10,
};

typedef struct {
    GRand *random;
    Arena *arena;
    bool for_json; /* which leaves out hidden fields, and does not read bytes */
} Maker;

static void fill_record(Maker *maker, const RecordType *type, void *record);

static int64_t below(Maker *maker, int64_t bound)
{
    return (int64_t)(((uint64_t)g_rand_int(maker->random) << 32 | g_rand_int(maker->random)) %
                     (uint64_t)bound);
}

static const char *random_text(Maker *maker, bool required)
{
    static const char *const PIECES[] = {"a",  "é",    "語",       "😀", "\"",  "\\",
                                         "\n", "\x1b", "\xc2\x9b", " ", "null"};
    const char *text = "";
    for (int64_t count = required + below(maker, 4); count; count--)
        text = arena_printf(
            maker->arena, "%s%s", text,
            repeated(maker->arena, PIECES[below(maker, G_N_ELEMENTS(PIECES))], below(maker, 10) ? 1 : 70));
    return text;
}

/* Of any width, within the field's range. */
static int64_t random_number(Maker *maker, const Field *field, int widest)
{
    int64_t least = field->min ? field->min : field->required || field->kind == KIND_ID;
    int64_t number = least + below(maker, INT64_C(1) << below(maker, widest));
    return field->max ? MIN(number, field->max) : number;
}

static void fill_value(Maker *maker, const Field *field, void *slot)
{
    switch (field->kind) {
    case KIND_TEXT:
        *(const char **)slot = random_text(maker, field->required);
        break;
    case KIND_NAME:
        *(const char **)slot = arena_printf(maker->arena, "é%d", (int)below(maker, 1000));
        break;
    case KIND_JSON:
        *(const char **)slot = below(maker, 2) ? "{\"a\":[1,null]}" : "\"text\"";
        break;
    case KIND_BYTES:
        *(Bytes *)slot = (Bytes){"\0\xff\xc1", 1 + (size_t)below(maker, 3)};
        break;
    case KIND_BOOL:
        *(bool *)slot = true;
        break;
    case KIND_MAYBE_BOOL:
        *(Maybe *)slot = some(below(maker, 2));
        break;
    case KIND_MAYBE_INT:
        *(Maybe *)slot = some(random_number(maker, field, 63));
        break;
    case KIND_ENUM:
        *(int *)slot = 1 + (int)below(maker, field->choices->count - 1);
        break;
    case KIND_RECORD:
        fill_record(maker, field->record, slot);
        break;
    default:
        *(int64_t *)slot = random_number(maker, field, field->kind == KIND_INT ? 63 : 38);
    }
}

static void fill_record(Maker *maker, const RecordType *type, void *record)
{
    for (size_t i = 0; i < type->count; i++) {
        const Field *field = &type->fields[i];
        bool possible = !maker->for_json || (!field->hidden && field->kind != KIND_BYTES);
        if (!possible || (!field->required && below(maker, 2)))
            continue;
        for (int64_t count = field->list && !field->keyed ? 1 + below(maker, 3) : 1; count; count--)
            fill_value(maker, field, field_slot(field, record, maker->arena));
    }
}

static void assert_same_record(const RecordType *type, const void *left, const void *right);

static void assert_same_value(const Field *field, const void *left, const void *right)
{
    if (field_is_text(field)) {
        assert_string_equal(*(char *const *)left, *(char *const *)right);
    } else if (field->kind == KIND_RECORD) {
        assert_same_record(field->record, field->list ? left : *(void *const *)left,
                           field->list ? right : *(void *const *)right);
    } else if (field->kind == KIND_BYTES) {
        const Bytes *first = left, *second = right;
        assert_int_equal(first->size, second->size);
        assert_memory_equal(first->data, second->data, first->size);
    } else if (field->kind == KIND_MAYBE_BOOL || field->kind == KIND_MAYBE_INT) {
        assert_int_equal(((const Maybe *)left)->value, ((const Maybe *)right)->value);
    } else if (field->kind != KIND_BOOL) {
        assert_memory_equal(left, right, field->kind == KIND_ENUM ? sizeof(int) : sizeof(int64_t));
    }
}

static void assert_same_record(const RecordType *type, const void *left, const void *right)
{
    for (size_t i = 0; i < type->count; i++) {
        const Field *field = &type->fields[i];
        assert_int_equal(field_is_absent(field, left), field_is_absent(field, right));
        if (field->list) {
            AnyList first = field_list(field, left), second = field_list(field, right);
            assert_int_equal(first.len, second.len);
            for (size_t item = 0; item < first.len; item++)
                assert_same_value(field, field_item(field, &first, item), field_item(field, &second, item));
        } else if (!field_is_absent(field, left)) {
            assert_same_value(field, field_at(field, left), field_at(field, right));
        }
    }
}

typedef void (*Property)(Maker *maker, const RecordType *type, const void *record);

static void hold_for_type(Property property, const RecordType *type, GRand *random, bool for_json)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        Maker maker = {random, arena, for_json};
        void *record = arena_alloc(arena, type->size);
        fill_record(&maker, type, record);
        property(&maker, type, record);
    }
}

static void hold_for_all(Property property, bool for_json)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t op = 0; op < OP_COUNT; op++) {
        hold_for_type(property, OPS[op].request, random, for_json);
        hold_for_type(property, OPS[op].reply, random, for_json);
    }
    for (size_t tool = 0; tool < TOOL_COUNT; tool++)
        hold_for_type(property, TOOLS[tool].arguments, random, for_json);
    const RecordType *others[] = {&REQUEST_FRAME_TYPE, &REPLY_FRAME_TYPE, &CHECK_JOB_TYPE, &SHIM_JOB_TYPE};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        hold_for_type(property, others[i], random, for_json);
}

static void survives_msgpack(Maker *maker, const RecordType *type, const void *record)
{
    void *copy = arena_alloc(maker->arena, type->size);
    Arena *brief = arena_new();
    assert_true(msgpack_decode(type, msgpack_encode_in(type, record, brief), copy, brief, NULL));
    record_detach(type, copy, maker->arena);
    arena_free(brief);
    assert_same_record(type, record, copy);
}

TEST(every_record_survives_msgpack_and_outlives_its_input_once_detached)
{
    hold_for_all(survives_msgpack, false);
}

static const char *json_text(const RecordType *type, const void *record, Arena *arena)
{
    g_autoptr(json_t) json = json_encode(type, record);
    return arena_take(arena, json_print(json, false));
}

static void survives_json(Maker *maker, const RecordType *type, const void *record)
{
    const char *text = json_text(type, record, maker->arena);
    g_autoptr(json_t) json = json_parse(text, strlen(text), NULL);
    void *copy = arena_alloc(maker->arena, type->size);
    bool valid = record_check(type, record, NULL);
    assert_int_equal(json_decode(type, json, copy, maker->arena, NULL), valid);
    assert_same_record(type, record, copy);
}

TEST(every_record_survives_json)
{
    hold_for_all(survives_json, true);
}

/* In a block of its exact size, so that a sanitizer sees any read past its end. */
static GBytes *damage(Maker *maker, Bytes whole)
{
    size_t size = below(maker, 4) ? whole.size : 1 + (size_t)below(maker, (int64_t)whole.size);
    unsigned char *bytes = g_memdup2(whole.data, size);
    for (int64_t changes = below(maker, 8) ? 1 + below(maker, 3) : (int64_t)size; changes; changes--)
        bytes[below(maker, (int64_t)size)] = (unsigned char)below(maker, 256);
    return g_bytes_new_take(bytes, size);
}

/* What was accepted is a sound record, and what was refused has a reason that can be sent back. */
static void assert_sound(Maker *maker, const RecordType *type, const void *record, bool accepted,
                         GError *error)
{
    assert_int_equal(accepted, !error);
    if (accepted && record_check(type, record, &error))
        survives_msgpack(maker, type, record);
    else
        assert_true(error && g_utf8_validate(error->message, -1, NULL));
    g_clear_error(&error);
}

static void withstands_damage(Maker *maker, const RecordType *type, const void *record)
{
    const char *text = json_text(type, record, maker->arena);
    Bytes whole =
        maker->for_json ? (Bytes){text, strlen(text)} : msgpack_encode_in(type, record, maker->arena);
    void *copy = arena_alloc(maker->arena, type->size);
    for (int i = 0; i < MUTATIONS; i++) {
        g_autoptr(GBytes) damaged = damage(maker, whole);
        Bytes input = {g_bytes_get_data(damaged, NULL), g_bytes_get_size(damaged)};
        GError *error = NULL;
        g_autoptr(json_t) json = maker->for_json ? json_parse(input.data, input.size, &error) : NULL;
        bool accepted = maker->for_json ? json && json_decode(type, json, copy, maker->arena, &error)
                                        : msgpack_decode(type, input, copy, maker->arena, &error);
        assert_sound(maker, type, copy, accepted, error);
    }
}

TEST(damaged_msgpack_is_refused_or_read_soundly)
{
    hold_for_all(withstands_damage, false);
}

TEST(damaged_json_is_refused_or_read_soundly)
{
    hold_for_all(withstands_damage, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_survives_msgpack_and_outlives_its_input_once_detached),
        cmocka_unit_test(every_record_survives_json),
        cmocka_unit_test(damaged_msgpack_is_refused_or_read_soundly),
        cmocka_unit_test(damaged_json_is_refused_or_read_soundly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
