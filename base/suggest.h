/* Finding the name that someone meant to type. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *typed;
    const char *best; /* NULL until a candidate is near enough */
    size_t distance;
} Suggestion;

/* Start from `(Suggestion){.typed = ...}`. The candidate must outlive the suggestion. */
void suggestion_consider(Suggestion *suggestion, const char *candidate);
/* Returns "; did you mean 'x'?", or "" if nothing was near enough. The caller frees the result. */
char *suggestion_phrase(const Suggestion *suggestion);
