/* Reading the tasks of a tracker from JSON or JSON Lines, with the names of their fields as data. */
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "lead/plans/entries.h"
#include "schemas/codec/json.h"
#include "schemas/protocol.h"

typedef struct {
    PlanReader *reader;
    const TrackerDialect *dialect;
    GHashTable *by_id;
} Tracker;

bool tracker_is_json(Bytes text)
{
    const char *start = (const char *)text.data + text_bom_size(text.data, text.size);
    return g_regex_match_simple("\\s*+(?:\\[\\s*+)?\\{\\s*+[\"}]", start, G_REGEX_RAW | G_REGEX_ANCHORED, 0);
}

/* Returns the documents of the text, one after another, and the line of each. */
static json_t *parse_documents(const PlanReader *reader, Bytes text, IntList *lines, GError **error)
{
    g_autoptr(json_t) documents = json_array();
    const char *at = (const char *)text.data + text_bom_size(text.data, text.size);
    const char *end = (const char *)text.data + text.size;
    for (int line = 1; at < end;) {
        if (g_ascii_isspace(*at)) {
            line += *at++ == '\n';
            continue;
        }
        json_error_t mistake;
        json_t *document = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &mistake);
        if (!document) {
            g_autofree char *cause = g_utf8_make_valid(mistake.text, -1);
            error_set(error, ERROR_INVALID, "%s:%d: this is not JSON: %s", reader->file,
                      line + MAX(mistake.line, 1) - 1, cause);
            return NULL;
        }
        json_array_append_new(documents, document);
        *LIST_PUSH(reader->arena, lines) = line;
        for (const char *next = at + mistake.position; at < next; at++)
            line += *at == '\n';
    }
    return g_steal_pointer(&documents);
}

/* An id may be a number or a text. Anything else gives "". */
static const char *text_of(const json_t *value, Arena *arena)
{
    if (json_is_number(value))
        return arena_printf(arena, "%.15g", json_number_value(value));
    return json_is_string(value) ? arena_text(arena, json_string_value(value)) : "";
}

static const char *field(const Tracker *tracker, const json_t *task, const char *name)
{
    return text_of(name ? json_object_get(task, name) : NULL, tracker->reader->arena);
}

/* A field that holds one of a few words, in any letter case. */
static const char *word(const Tracker *tracker, const json_t *task, const char *name)
{
    return arena_take(tracker->reader->arena, g_strstrip(g_ascii_strdown(field(tracker, task, name), -1)));
}

static void describe(const Tracker *tracker, const json_t *task, GString *body)
{
    LIST_EACH (name, tracker->dialect->body) {
        const char *text = field(tracker, task, *name);
        if (*text)
            g_string_append_printf(body, "\n\n%s: %s", *name, text);
    }
}

static const char *body_of(const Tracker *tracker, const json_t *task)
{
    const TrackerDialect *dialect = tracker->dialect;
    GString *body = g_string_new(field(tracker, task, dialect->title));
    describe(tracker, task, body);
    const json_t *parts = dialect->parts ? json_object_get(task, dialect->parts) : NULL;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        PlanState state = plan_reader_state(tracker->reader, field(tracker, part, dialect->status));
        g_string_append_printf(body, "\n\n- [%c] %s", state == PLAN_STATE_DONE ? 'x' : ' ',
                               field(tracker, part, dialect->title));
        if (state != PLAN_STATE_DONE)
            describe(tracker, part, body);
    }
    return arena_take(tracker->reader->arena, g_string_free(body, FALSE));
}

static PlanEntry *add_task(Tracker *tracker, const json_t *task, int line)
{
    PlanReader *reader = tracker->reader;
    const char *id = field(tracker, task, tracker->dialect->id);
    const char *title = field(tracker, task, tracker->dialect->title);
    if (!*title) {
        plan_reader_note(reader, line, "a record with no %s is left out", tracker->dialect->title);
        return NULL;
    }
    PlanEntry *entry =
        plan_reader_add(reader, *id ? arena_printf(reader->arena, "%s: %s", id, title) : title, line);
    entry->identity = *id ? id : title;
    entry->body = body_of(tracker, task);
    entry->status = field(tracker, task, tracker->dialect->status);
    entry->state = plan_reader_state(reader, entry->status);
    entry->is_free = true;
    if (!entry->state && *entry->status)
        plan_reader_note(reader, line, "'%s' has an unknown status, and is taken as open", entry->title);
    if (g_hash_table_contains(tracker->by_id, id))
        plan_reader_note(reader, line, "'%s' has the id of an earlier task", entry->title);
    else if (*id)
        g_hash_table_insert(tracker->by_id, (void *)id, entry);
    return entry;
}

/* A file may make its groups contain each other, or nest them very deeply. */
static bool can_contain(const PlanEntry *group, const PlanEntry *entry)
{
    for (int depth = 0; group && group != entry && depth < LIMIT_FILE_DEPTH; depth++)
        group = group->parent;
    return !group;
}

static void add_links(const Tracker *tracker, const json_t *task, PlanEntry *entry, GHashTable *groups)
{
    const TrackerDialect *dialect = tracker->dialect;
    PlanReader *reader = tracker->reader;
    const json_t *links = json_object_get(task, dialect->links);
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        const char *type = word(tracker, link, dialect->link_type);
        const char *id =
            json_is_object(link) ? field(tracker, link, dialect->link_target) : text_of(link, reader->arena);
        PlanEntry *other = g_hash_table_lookup(tracker->by_id, id);
        /* The id of a part, as in 3.2, stands for its task. */
        if (!other && dialect->parts)
            other = g_hash_table_lookup(tracker->by_id, arena_copy(reader->arena, id, strcspn(id, ".")));
        if (other && !g_strcmp0(type, dialect->parent) && g_hash_table_contains(groups, other) &&
            can_contain(other, entry)) {
            entry->parent = other;
            other->is_group = true;
        }
        if (*type && !text_list_has(dialect->blocking, type))
            continue;
        if (other)
            *LIST_PUSH(reader->arena, &entry->needs) = other;
        else if (entry->state != PLAN_STATE_DONE)
            plan_reader_note(reader, entry->line, "'%s' depends on '%s', which the file lacks", entry->title,
                             arena_take(reader->arena, text_clip(id, MAX_STEP_TITLE_BYTES)));
    }
}

static void add_tasks(Tracker *tracker, const json_t *tasks, IntList lines)
{
    Arena *arena = tracker->reader->arena;
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    PlanEntryList entries = {0};
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        PlanEntry *entry = add_task(
            tracker, task, lines.items && lines.len == json_array_size(tasks) ? (int)lines.items[i] : 1);
        *LIST_PUSH(arena, &entries) = entry;
        const char *type = word(tracker, task, tracker->dialect->type);
        if (entry && text_list_has(tracker->dialect->records, type))
            entry->state = PLAN_STATE_DONE;
        if (entry && text_list_has(tracker->dialect->groups, type))
            g_hash_table_add(groups, entry);
    }
    for (size_t i = 0; i < entries.len; i++)
        if (entries.items[i])
            add_links(tracker, json_array_get(tasks, i), entries.items[i], groups);
    LIST_EACH (entry, tracker->reader->entries)
        if ((*entry)->parent)
            (*entry)->body = arena_printf(arena, "%s\n\nIt is part of: %s", (*entry)->body,
                                          plan_shared_text((*entry)->parent->body, arena));
}

static const json_t *tasks_of(const TrackerDialect *dialect, const json_t *tagged)
{
    return json_is_array(tagged) ? tagged : json_object_get(tagged, dialect->list);
}

/* The list is at the top of the document, or under a tag. `*tags` gets the tags that have tasks. */
static const json_t *find_list(const Tracker *tracker, json_t *document, const char **tag, TextList *tags)
{
    const TrackerDialect *dialect = tracker->dialect;
    const char *name;
    json_t *tagged;
    g_autoptr(json_t) all_tags = json_object();
    json_object_update(all_tags, document);
    json_object_update(all_tags, json_object_get(document, dialect->tags));
    json_object_foreach(all_tags, name, tagged)
    {
        if (!g_str_equal(name, dialect->list) &&
            json_object_get(json_array_get(tasks_of(dialect, tagged), 0), dialect->title))
            *LIST_PUSH(tracker->reader->arena, tags) = arena_text(tracker->reader->arena, name);
    }
    if (!*tag && tags->len && !json_array_size(json_object_get(document, dialect->list)))
        *tag = text_list_has(*tags, dialect->tag) ? dialect->tag : tags->items[0];
    return *tag ? tasks_of(dialect, json_object_get(all_tags, *tag))
                : json_object_get(document, dialect->list);
}

bool tracker_read(PlanReader *reader, Bytes text, const char *tag, GError **error)
{
    IntList lines = {0};
    TextList tags = {0};
    g_autoptr(json_t) documents = parse_documents(reader, text, &lines, error);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    if (!documents)
        return false;
    json_t *first = json_array_get(documents, 0);
    LIST_EACH (dialect, reader->dialects.trackers) {
        Tracker tracker = {reader, dialect, by_id};
        const json_t *tasks = dialect->list          ? find_list(&tracker, first, &tag, &tags)
                              : json_is_array(first) ? first
                                                     : documents;
        if (!json_is_array(tasks) ||
            (!dialect->list && !json_object_get(json_array_get(tasks, 0), dialect->title)))
            continue;
        reader->plan->dialect = dialect->name;
        reader->plan->context = "";
        if (tag && tags.len > 1)
            plan_reader_note(reader, 0, "of the tags %s, only %s is read; name another as FILE#TAG",
                             text_list_join(reader->arena, tags), tag);
        add_tasks(&tracker, tasks, lines);
        /* Each tag numbers its tasks from 1. */
        LIST_EACH (entry, reader->entries)
            if (tag && g_strcmp0(tag, dialect->tag))
                (*entry)->identity = arena_printf(reader->arena, "%s %s", tag, (*entry)->identity);
        return true;
    }
    if (tags.len)
        return fail(error, ERROR_INVALID, "%s has no tasks under the tag '%s'; its tags are %s", reader->file,
                    tag, text_list_join(reader->arena, tags));
    return fail(error, ERROR_INVALID, "%s: this JSON has no tasks, as Task Master or beads writes them",
                reader->file);
}
