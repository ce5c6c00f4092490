/* A line that the user edits, with the usual keys of a shell. */
#pragma once

#include "lead/console/keyboard.h"
#include "lead/console/paint.h"

typedef struct Input Input;

Input *input_new(void);
void input_free(Input *input);

const char *input_text(const Input *input);
bool input_is_blank(const Input *input);
void input_set(Input *input, const char *text);
/* Empties the line. The caller frees the text. */
char *input_take(Input *input);

/* Returns whether the key edits the line. Text that would exceed the size of a message is refused. */
bool input_edit(Input *input, const KeyPress *press);
/* `placeholder` is shown while the line is empty. */
void input_draw(const Input *input, Pen pen, const char *placeholder, bool has_focus);
