/* Questions on the terminal. They are asked on standard error. */
#pragma once

/* The line that is typed, without blanks around it, for g_free. NULL at the end of input. */
char *answer_read(const char *question);

/* Either may be typed, in any case. A list ends with a zeroed one. */
typedef struct {
    const char *key, *word;
} Choice;

/* Asks until it gets one. An empty line, or the end of input, is the last. */
const Choice *answer_choose(const char *question, const Choice *choices);
