/* Questions on the terminal. They are asked on standard error. */
#pragma once

#include <stdbool.h>

/* Whether standard input and standard error are both a terminal. */
bool question_is_possible(void);
/* Returns true only if the user types "y" or "yes". */
bool question_confirm(const char *question);

/* Returns the typed line, stripped of blanks, or NULL at the end of input. The caller frees it. */
char *question_ask(const char *question);

/*
 * Either the key or the word may be typed, in upper or lower case. A list of choices ends with a zeroed
 * element.
 */
typedef struct {
    const char *key, *word;
} Choice;

/* Asks until one of the choices is typed. An empty line, or the end of input, means the last choice. */
const Choice *question_choose(const char *question, const Choice *choices);
