#include "broker/rules/core/context.h"

#include <string.h>

#include "base/clock.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"

typedef struct {
    Bytes key;
    const RecordType *type;
    bool changed, absent;
    int64_t record[];
} LoadedRecord;

void context_init(Context *ctx, Store *store, const Command *command, Applied *applied, Arena *result_arena)
{
    memset(ctx, 0, offsetof(Context, on_damage));
    ctx->store = store;
    ctx->arena = arena_new_in(&ctx->space);
    ctx->command = command;
    ctx->applied = applied;
    ctx->result_arena = result_arena;
}

void context_clear(Context *ctx)
{
    LIST_EACH (set, ctx->sets)
        g_hash_table_unref(*set);
    arena_free(ctx->arena);
}

void context_save(Context *ctx)
{
    LIST_EACH (entry, ctx->changed) {
        const LoadedRecord *loaded = *entry;
        if (loaded->absent)
            row_delete(ctx->store, loaded->key);
        else
            row_put(ctx->store, loaded->key, loaded->type, loaded->record, true);
    }
}

static LoadedRecord *add_record(Context *ctx, Bytes key, const RecordType *type)
{
    LoadedRecord *loaded = key_table_add(&ctx->records, key, sizeof *loaded + type->size, ctx->arena);
    loaded->type = type;
    loaded->absent = true;
    return loaded;
}

/* The texts stay those of the store's cache, which outlives the command. */
static bool copy_stored(Context *ctx, Bytes key, const RecordType *type, void *record)
{
    const void *stored = row_peek(ctx->store, key, type, ctx->arena);
    if (stored)
        record_unshare(type, memcpy(record, stored, type->size), ctx->arena);
    else if (store_has_failed(ctx->store))
        longjmp(ctx->on_damage, 1);
    return stored != NULL;
}

void abandon_command(Context *ctx, const char *damage)
{
    store_report_damage(ctx->store, damage);
    longjmp(ctx->on_damage, 1);
}

void *record_load(Context *ctx, Bytes key, const RecordType *type, IfAbsent if_absent)
{
    LoadedRecord *loaded = key_table_find(&ctx->records, key);
    if (!loaded) {
        loaded = add_record(ctx, key, type);
        loaded->absent = if_absent == ABSENT_FOR_SURE || !copy_stored(ctx, key, type, loaded->record);
    }
    g_assert(loaded->type == type);
    if (loaded->absent && if_absent == ABSENT_IS_DAMAGE)
        abandon_command(ctx, NULL);
    return loaded->absent && if_absent == ABSENT_IS_NULL ? NULL : loaded->record;
}

void record_read(Context *ctx, Key key, const RecordType *type, void *record)
{
    if (!copy_stored(ctx, key_bytes(&key), type, record))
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
    *LIST_PUSH(ctx->arena, &ctx->sets) = set;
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
    if (!ctx->pending.team_changed) {
        notify(ctx, TOPIC_TEAM, 0);
        notify(ctx, TOPIC_ACTIVITY, 0);
    }
    ctx->pending.team_changed = true;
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
    for (size_t at = 0; at < type->pointers; at++) {
        const Field *field = &type->fields[type->pointer_fields[at]];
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
