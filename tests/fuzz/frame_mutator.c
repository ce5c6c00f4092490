/* Mutating bytes seldom leaves a valid request, so most mutations change one field of the decoded frame. */
#include "base/clock.h"
#include "broker/rules/apply.h"
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

enum {
    GROWTH_BYTES = 32,
    SMALL_NUMBERS = 8,
};

typedef struct {
    GRand *rand;
    Arena *arena;
} Mutator;

static size_t below(Mutator *mutator, size_t count)
{
    return (size_t)g_rand_int_range(mutator->rand, 0, (gint32)count);
}

static Bytes mutate_bytes(Mutator *mutator, Bytes old)
{
    uint8_t *data = arena_alloc(mutator->arena, old.size + GROWTH_BYTES + 1);
    if (old.size)
        memcpy(data, old.data, old.size);
    size_t size = LLVMFuzzerMutate(data, old.size, old.size + GROWTH_BYTES);
    data[size] = '\0';
    return (Bytes){data, size};
}

static const char *mutate_text(Mutator *mutator, const char *old)
{
    static const char *const KNOWN[] = {"ann",
                                        "bob",
                                        "cold",
                                        "lead",
                                        "far",
                                        "team",
                                        "local",
                                        "all",
                                        "*",
                                        "new",
                                        "",
                                        "{}",
                                        "a/**",
                                        "a/b.md",
                                        "1",
                                        "2",
                                        "a=b",
                                        "1111111111111111111111111111111111111111",
                                        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"};
    if (!old || below(mutator, 2))
        return KNOWN[below(mutator, G_N_ELEMENTS(KNOWN))];
    return mutate_bytes(mutator, (Bytes){old, strlen(old)}).data;
}

static int64_t mutate_number(Mutator *mutator, int64_t number)
{
    static const int64_t EDGES[] = {-1, INT64_MIN, INT64_MAX, INT64_MAX / 2, INT32_MAX, SECOND, HOUR};
    if (below(mutator, 3))
        return (int64_t)below(mutator, SMALL_NUMBERS);
    if (below(mutator, 2))
        return EDGES[below(mutator, G_N_ELEMENTS(EDGES))];
    LLVMFuzzerMutate((uint8_t *)&number, sizeof number, sizeof number);
    return number;
}

static void mutate_record(Mutator *mutator, const RecordType *type, void *record);

static void mutate_value(Mutator *mutator, const Field *field, void *value)
{
    if (field_is_text(field))
        *(const char **)value = mutate_text(mutator, *(const char **)value);
    else if (field->kind == KIND_BYTES)
        *(Bytes *)value = mutate_bytes(mutator, *(Bytes *)value);
    else if (field->kind == KIND_BOOL)
        *(bool *)value = !*(bool *)value;
    else if (field->kind == KIND_MAYBE_BOOL)
        *(Maybe *)value = some((int64_t)below(mutator, 2));
    else if (field->kind == KIND_MAYBE_INT)
        *(Maybe *)value = some(mutate_number(mutator, ((Maybe *)value)->value));
    else if (field->kind == KIND_ENUM)
        *(int *)value = 1 + (int)below(mutator, (size_t)field->choices->count - 1);
    else if (field->kind == KIND_RECORD)
        mutate_record(mutator, field->record, value);
    else
        *(int64_t *)value = mutate_number(mutator, *(int64_t *)value);
}

static void mutate_field(Mutator *mutator, const Field *field, void *record)
{
    bool is_there = !field_is_absent(field, record);
    void *value;
    if (field->list && is_there && below(mutator, 4)) {
        AnyList list = field_list(field, record);
        value = field_item(field, &list, below(mutator, list.len));
    } else if (!field->list && is_there && field->kind == KIND_RECORD) {
        value = *(void **)field_at(field, record);
    } else {
        value = field_slot(field, record, mutator->arena);
    }
    mutate_value(mutator, field, value);
}

/* Mutates one field of the record, and fills in any required fields that it lacks. */
static void mutate_record(Mutator *mutator, const RecordType *type, void *record)
{
    size_t chosen = type->count ? below(mutator, type->count) : 0;
    for (size_t i = 0; i < type->count; i++)
        if (i == chosen || (type->fields[i].required && field_is_absent(&type->fields[i], record)))
            mutate_field(mutator, &type->fields[i], record);
}

static void mutate_body(Mutator *mutator, Request *request)
{
    const RecordType *type = OPS[op_named(request->op)].request;
    void *body = arena_alloc(mutator->arena, type->size);
    if (!msgpack_decode(type, request->body, body, mutator->arena, NULL))
        memset(body, 0, type->size);
    mutate_record(mutator, type, body);
    request->body = msgpack_encode_in(type, body, mutator->arena);
}

static void mutate_frame(Mutator *mutator, RequestFrame *frame)
{
    enum {
        ADD,
        REMOVE,
        ENVELOPE,
        BODY_BYTES,
        CHOICES = 12
    };
    size_t choice = frame->requests.len ? below(mutator, CHOICES) : ADD;
    if (choice == ADD) {
        Request *request = LIST_PUSH(mutator->arena, &frame->requests);
        *request = (Request){.id = below(mutator, 2) ? (int64_t)below(mutator, SMALL_NUMBERS) : 0,
                             .op = OPS[below(mutator, OP_COUNT)].name,
                             .choice.team_id = 1};
        mutate_body(mutator, request);
        return;
    }
    Request *request = &frame->requests.items[below(mutator, frame->requests.len)];
    if (choice == REMOVE || op_named(request->op) == OP_COUNT)
        *request = frame->requests.items[--frame->requests.len];
    else if (choice == ENVELOPE)
        mutate_record(mutator, &REQUEST_TYPE, request);
    else if (choice == BODY_BYTES)
        request->body = mutate_bytes(mutator, request->body);
    else
        mutate_body(mutator, request);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    Mutator mutator = {rand, arena};
    RequestFrame frame = {0};
    if (!below(&mutator, 8) || !msgpack_decode(&REQUEST_FRAME_TYPE, (Bytes){data, size}, &frame, arena, NULL))
        return LLVMFuzzerMutate(data, size, max_size);
    mutate_frame(&mutator, &frame);
    Bytes changed = msgpack_encode_in(&REQUEST_FRAME_TYPE, &frame, arena);
    if (changed.size > max_size)
        return size;
    memcpy(data, changed.data, changed.size);
    return changed.size;
}
