#include "base/arena.h"

#include "base/text.h"

#include <string.h>

enum {
    BLOCK_BYTES = 8192,
    ALIGNMENT = 8,
};

typedef struct Block {
    struct Block *next;
    char bytes[];
} Block;

struct Arena {
    Block *blocks;
    char *next_free;
    size_t free_bytes, size;
    bool is_in_space;
};

Arena *arena_new(void)
{
    return g_new0(Arena, 1);
}

Arena *arena_new_in(ArenaSpace *space)
{
    Arena *arena = (Arena *)space;
    *arena = (Arena){
        .next_free = (char *)(arena + 1), .free_bytes = sizeof *space - sizeof *arena, .is_in_space = true};
    return arena;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    for (Block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        g_free(block);
    }
    if (!arena->is_in_space)
        g_free(arena);
}

size_t arena_size(const Arena *arena)
{
    return arena->size;
}

static char *add_block(Arena *arena, size_t size)
{
    Block *block = g_malloc(sizeof(Block) + size);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    return block->bytes;
}

static inline void *allocate_uninitialized(Arena *arena, size_t size)
{
#ifdef SQUADBUS_FUZZ
    /* ASan sees an overrun only at the end of a block. */
    return add_block(arena, size);
#endif
    size = (MAX(size, 1) + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    /* A large piece gets its own block, so that the rest of the current block is not wasted. */
    if (size > BLOCK_BYTES / 4)
        return add_block(arena, size);
    if (size > arena->free_bytes) {
        arena->next_free = add_block(arena, BLOCK_BYTES);
        arena->free_bytes = BLOCK_BYTES;
    }
    void *piece = arena->next_free;
    arena->next_free += size;
    arena->free_bytes -= size;
    return piece;
}

void *arena_alloc(Arena *arena, size_t size)
{
    return memset(allocate_uninitialized(arena, size), 0, size);
}

char *arena_copy(Arena *arena, const void *data, size_t size)
{
    char *copy = allocate_uninitialized(arena, size + 1);
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_text(Arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_take(Arena *arena, char *text)
{
    char *copy = arena_text(arena, text);
    g_free(text);
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    return arena_take(arena, FORMAT_VARARGS(format));
}

void *arena_push(Arena *arena, void *list, size_t item_size)
{
    AnyList any;
    memcpy(&any, list, sizeof any);
    if (any.len >= any.capacity) {
        any.capacity = MAX(2 * any.len, 2);
        void *items = allocate_uninitialized(arena, any.capacity * item_size);
        any.items = any.len ? memcpy(items, any.items, any.len * item_size) : items;
    }
    void *item = (char *)any.items + any.len++ * item_size;
    memcpy(list, &any, sizeof any);
    return memset(item, 0, item_size);
}
