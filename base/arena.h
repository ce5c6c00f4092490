/* Memory that is handed out piece by piece and freed all at once, and lists that live in it. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Arena Arena;

Arena *arena_new(void);
/* The room for an arena and its first pieces, so that a short-lived arena need not use the heap. */
typedef struct {
    int64_t words[2048];
} ArenaSpace;
Arena *arena_new_in(ArenaSpace *space);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)
/* The number of bytes that the arena has taken from the heap. */
size_t arena_size(const Arena *arena);

/* Returns zeroed memory that is aligned for pointers and 64-bit integers. */
void *arena_alloc(Arena *arena, size_t size) G_GNUC_MALLOC __attribute__((returns_nonnull));
#define ARENA_NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))

/* Copies the bytes, and puts a NUL after them. */
char *arena_copy(Arena *arena, const void *data, size_t size);
/* Copies a text. Returns NULL if `text` is NULL. */
char *arena_text(Arena *arena, const char *text);
/* Moves a g_malloc'd text into the arena. */
char *arena_take(Arena *arena, char *text);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define LIST_OF(Type)                                                                                        \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        size_t len;                                                                                          \
        size_t capacity;                                                                                     \
    }

typedef LIST_OF(void) AnyList;
typedef LIST_OF(const char *) TextList;
typedef LIST_OF(int64_t) IntList;

/* Appends a zeroed item and returns it. Earlier items may move. */
void *arena_push(Arena *arena, void *list, size_t item_size) __attribute__((returns_nonnull));
#define LIST_PUSH(arena, list)                                                                               \
    ((__typeof__((list)->items))arena_push(arena, list, sizeof(__typeof__(*(list)->items))))

#define LIST_EACH(item, list)                                                                                \
    for (__typeof__(*(list).items) *(item) = (list).items; (list).len && (item) < (list).items + (list).len; \
         (item)++)
