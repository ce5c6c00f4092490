#include "broker/rules/core/context.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"

enum {
    EVENT_TEXT_BYTES = 300,
};

typedef struct {
    Bytes key;
    const RecordType *type;
    bool changed, absent;
    int64_t record[];
} LoadedRecord;

Context *context_new(Store *store, const Command *command, Applied *applied, Arena *result_arena)
{
    Arena *arena = arena_new();
    Context *ctx = ARENA_NEW(arena, Context);
    ctx->store = store;
    ctx->arena = arena;
    ctx->command = command;
    ctx->applied = applied;
    ctx->result_arena = result_arena;
    ctx->records = key_table_new();
    ctx->sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    return ctx;
}

void context_free(Context *ctx)
{
    g_hash_table_destroy(ctx->records);
    g_ptr_array_unref(ctx->sets);
    arena_free(ctx->arena);
}

void context_save(Context *ctx)
{
    LIST_EACH (entry, ctx->changed) {
        const LoadedRecord *loaded = *entry;
        Key key;
        key.size = loaded->key.size;
        memcpy(key.bytes, loaded->key.data, key.size);
        if (loaded->absent)
            store_delete(ctx->store, key);
        else
            store_put(ctx->store, key, loaded->type, loaded->record);
    }
}

static LoadedRecord *load_record(Context *ctx, const Key *key, const RecordType *type)
{
    LoadedRecord *loaded = g_hash_table_lookup(ctx->records, &(Bytes){key->bytes, key->size});
    g_assert(!loaded || loaded->type == type);
    if (loaded)
        return loaded;
    loaded = arena_alloc(ctx->arena, sizeof *loaded + type->size);
    loaded->key = (Bytes){arena_copy(ctx->arena, key->bytes, key->size), key->size};
    loaded->type = type;
    loaded->absent = !store_get(ctx->store, *key, type, loaded->record, ctx->arena);
    if (store_has_failed(ctx->store))
        longjmp(ctx->on_damage, 1);
    g_hash_table_add(ctx->records, loaded);
    return loaded;
}

void abandon_command(Context *ctx, const char *damage)
{
    store_report_damage(ctx->store, damage);
    longjmp(ctx->on_damage, 1);
}

void *record_find(Context *ctx, Key key, const RecordType *type)
{
    LoadedRecord *loaded = load_record(ctx, &key, type);
    return loaded->absent ? NULL : loaded->record;
}

void *record_need(Context *ctx, Key key, const RecordType *type)
{
    void *record = record_find(ctx, key, type);
    if (!record)
        abandon_command(ctx, NULL);
    return record;
}

void *record_ensure(Context *ctx, Key key, const RecordType *type)
{
    return load_record(ctx, &key, type)->record;
}

void record_read(Context *ctx, Key key, const RecordType *type, void *record)
{
    if (!store_get(ctx->store, key, type, record, ctx->arena))
        abandon_command(ctx, NULL);
}

static void mark_for_saving(Context *ctx, void *record, bool absent)
{
    LoadedRecord *loaded = (LoadedRecord *)((char *)record - offsetof(LoadedRecord, record));
    if (!loaded->changed)
        *LIST_PUSH(ctx->arena, &ctx->changed) = loaded;
    loaded->changed = true;
    loaded->absent = absent;
}

void record_changed(Context *ctx, void *record)
{
    mark_for_saving(ctx, record, false);
}

void record_remove(Context *ctx, void *record)
{
    mark_for_saving(ctx, record, true);
}

Root *root_get(Context *ctx)
{
    return record_ensure(ctx, KEY(NO_TEAM, TABLE_ROOT), &ROOT_TYPE);
}

GHashTable *context_new_set(Context *ctx)
{
    GHashTable *set = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(ctx->sets, set);
    return set;
}

const char *context_fold_name(Context *ctx, const char *name)
{
    return arena_take(ctx->arena, name_fold(name));
}

const char *context_format_duration(Context *ctx, int64_t duration)
{
    return arena_take(ctx->arena, duration_format(duration));
}

static Topic topic_of(const Context *ctx, TopicKind kind, int64_t id)
{
    return (Topic){kind, kind == TOPIC_HOST || kind == TOPIC_BACKLOG ? NO_TEAM : ctx->team->id, id};
}

void notify(Context *ctx, TopicKind kind, int64_t id)
{
    *LIST_PUSH(ctx->result_arena, &ctx->applied->effects.topics) = topic_of(ctx, kind, id);
}

bool wait_for(Context *ctx, TopicKind kind, int64_t id)
{
    g_assert(kind != TOPIC_WHOLE_TEAM);
    ctx->applied->waits = true;
    ctx->applied->topic = topic_of(ctx, kind, id);
    return true;
}

void team_touch(Context *ctx)
{
    record_changed(ctx, ctx->team);
    if (!ctx->pending.team_changed)
        notify(ctx, TOPIC_TEAM, 0);
    ctx->pending.team_changed = true;
}

void event_add(Context *ctx, Event event)
{
    g_assert(ctx->team && event.type);
    g_autofree char *text = event.text ? text_clip(event.text, EVENT_TEXT_BYTES) : NULL;
    event.seq = ++ctx->team->events;
    event.at = ctx->command->now;
    event.text = text;
    event.actor = ctx->actor;
    store_put(ctx->store, TEAM_KEY(ctx, TABLE_EVENTS, event.seq), &EVENT_TYPE, &event);
    team_touch(ctx);
}

bool page_is_full(const Page *page)
{
    return page->items >= LIMIT_PAGE_ITEMS || page->bytes >= LIMIT_PAGE_BYTES ||
           (page->credit && page->items >= page->credit);
}

/* Adds up the lengths of the record's texts, as a cheap estimate of its encoded size. */
static int64_t text_bytes(const RecordType *type, const void *record)
{
    int64_t total = 0;
    for (const Field *field = type->fields; field < type->fields + type->count; field++) {
        if (field_is_absent(field, record))
            continue;
        AnyList values = field->list ? field_list(field, record) : (AnyList){field_at(field, record), 1, 1};
        for (size_t i = 0; i < values.len; i++) {
            const void *value = field_item(field, &values, i);
            if (field_is_text(field))
                total += (int64_t)strlen(*(const char *const *)value);
            else if (field->kind == KIND_RECORD)
                total += text_bytes(field->record, field->list ? value : *(void *const *)value);
        }
    }
    return total;
}

void page_add(Page *page, const RecordType *type, const void *record)
{
    page->items++;
    page->bytes += text_bytes(type, record);
}
