/* Puts users' and agents' text into Markdown, so that a forge notifies nobody and closes no issue for it. */
#pragma once

#include <stdio.h>

/*
 * Escapes text for the inside of a line. It does not escape what would start a block at the beginning of a
 * line.
 */
void markdown_put_text(FILE *out, const char *text);
/* Writes a code span, with more backticks than any run of them in the text. */
void markdown_put_code(FILE *out, const char *text);
/* Writes one line of an agent's own Markdown. Its code spans stay, and the rest becomes text. */
void markdown_put_line(FILE *out, const char *markdown);
/* Writes an agent's Markdown, each line after `indent`. Lists and code stay, and the rest becomes text. */
void markdown_put_lines(FILE *out, const char *markdown, const char *indent);
