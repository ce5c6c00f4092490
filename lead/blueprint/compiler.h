/* What the parts of the compiler share. */
#pragma once

#include "base/error.h"
#include "lead/blueprint/compile.h"
#include "lead/blueprint/items.h"

/* A member of the blueprint, with its flags and settings applied. */
typedef struct {
    const BlueprintMember *written;
    BlueprintMember member;
    size_t size; /* more than one makes it a pool */
} Post;

typedef struct {
    Commission job;
    TeamCreate *request;
    TextList *notes;
    GHashTable *values; /* of the vars and the goal, for templates */
    LIST_OF(Post) posts;
    GHashTable *posts_by_name; /* folded */
    PairList added_checks;
    Arena *arena;
} Compiler;

/* Puts the line of `value`, else that of `owner`, before the error. Returns false. */
static inline bool blame(const Compiler *compiler, const void *value, const void *owner, GError **error)
{
    if (compiler->job.source)
        source_blame(compiler->job.source, value, owner, error);
    return false;
}

#define refuse_at(compiler, value, owner, error, ...)                                                        \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), blame(compiler, value, owner, error))

bool vars_compile(Compiler *compiler, GError **error);
/* Refuses a name that a command could not read as a variable of its own. */
bool var_name_check(const char *name, GError **error);
/* `*template` is a field of the blueprint, for its line. NULL stays NULL. */
bool vars_render(const Compiler *compiler, const char *const *template, const char **text, GError **error);
/* The items of a task that has `for_each`. */
bool vars_items(const Compiler *compiler, const BlueprintTask *task, ItemList *items, GError **error);

bool members_compile(Compiler *compiler, GError **error);
/* The agent of --lead. It comes after the tasks, none of which it takes. */
bool members_add_lead(Compiler *compiler, GError **error);
/* `*name` is a field of the blueprint, for its line. */
Post *members_find(const Compiler *compiler, const char *const *name, GError **error);

bool tasks_compile(Compiler *compiler, GError **error);
