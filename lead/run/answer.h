/* A question with a few answers, on the terminal. */
#pragma once

/* Either may be typed, in any case. A list ends with a zeroed one. */
typedef struct {
    const char *key, *word;
} Choice;

/* Asks on standard error until it gets one. An empty line, or the end of input, is the last. */
const Choice *answer_choose(const char *question, const Choice *choices);
