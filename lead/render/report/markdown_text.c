#include "lead/render/report/markdown_text.h"

#include "base/regex.h"
#include "base/text.h"
#include "git/commit_message.h"

#define WORD_JOINER "&#8288;"
#define FENCE "```"
/* A code span must begin a word, because a forge reads a backtick after a URL as part of the URL. */
#define CODE_SPAN_PATTERN "(?<=^| |^\\(| \\()`([^`]+)`(?!`)"
/* A horizontal rule has only these, and so has the line below a heading or a table's header. */
#define RULE_CHARACTERS "-=:| "

static void put_escaped(FILE *out, const char *text)
{
    g_autoptr(Arena) arena = arena_new();
    const char *line = without_closing_words(text, arena);
    for (const char *at = line; *at; at++) {
        bool inside_word = *at == '_' && at > line && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        if (strchr("\\`*_[]<>|&~#$", *at) && !inside_word)
            fputc('\\', out);
        fputc(*at, out);
        /* GitHub would notify the user with that name, and a backslash does not prevent it. */
        if (*at == '@' && g_ascii_isalnum(at[1]) && (at == line || !g_ascii_isalnum(at[-1])))
            fprintf(out, WORD_JOINER);
    }
}

void markdown_put_text(FILE *out, const char *text)
{
    g_autofree char *line = text_for_line(text);
    put_escaped(out, line);
}

static size_t longest_backtick_run(const char *text)
{
    size_t longest = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = MAX(longest, strspn(at, "`"));
    return longest;
}

void markdown_put_code(FILE *out, const char *text)
{
    g_autofree char *line = text_for_line(text);
    size_t longest = longest_backtick_run(line);
    g_autofree char *ticks = g_strnfill(longest + 1, '`');
    fprintf(out, "%s%s%s%s%s", ticks, longest ? " " : "", line, longest ? " " : "", ticks);
}

void markdown_put_line(FILE *out, const char *markdown)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *line = text_for_line(without_bold(markdown, arena));
    g_autoptr(GRegex) code_span = regex_cached(CODE_SPAN_PATTERN, 0);
    g_auto(GStrv) parts = g_regex_split(code_span, line, 0);
    for (size_t i = 0; parts[i]; i++)
        if (i % 2)
            fprintf(out, "`%s`", parts[i]);
        else
            put_escaped(out, parts[i]);
}

/* A heading loses its marks, and a list loses its nesting. */
static void put_prose(FILE *out, const char *line)
{
    size_t level = strspn(line, "#");
    if (g_str_has_prefix(line, "* ")) {
        fprintf(out, "- ");
        line++;
    } else if (line[level] == ' ') {
        line += level;
    }
    markdown_put_line(out, line);
}

void markdown_put_lines(FILE *out, const char *markdown, const char *indent)
{
    g_autofree char *text = text_for_terminal(markdown);
    g_autofree char *fence = g_strnfill(MAX(longest_backtick_run(text), strlen(FENCE) - 1) + 1, '`');
    bool is_code = false;
    for (char *rest = g_strchomp(text), *line; (line = strsep(&rest, "\n"));) {
        const char *start = line + strspn(line, " \t");
        bool is_fence = g_str_has_prefix(start, FENCE) && !strchr(start + strspn(start, "`"), '`');
        fputs(*start ? indent : "", out);
        if (is_fence || is_code)
            fputs(is_fence ? fence : line, out);
        else if (!*start || start[strspn(start, RULE_CHARACTERS)])
            put_prose(out, start);
        fputc('\n', out);
        is_code ^= is_fence;
    }
    if (is_code)
        fprintf(out, "%s%s\n", indent, fence);
}
