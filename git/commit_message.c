#include "git/commit_message.h"

#include "base/text.h"

enum {
    SUBJECT_CHARACTERS = 72,
    READ_BYTES = 8000,
    BODY_BYTES = 1500,
};

/* Markdown's marks, and labels such as "Summary:", with which models begin a line. */
#define DECORATION                                                                                           \
    "(?:[ \\t*]|[#>-]+ |(?:summary|subject|result|commit(?: message| subject)?)\\**:|(?:all )?done[.!:,])*+"
/* Such a line says nothing about the change: a fence, a single word, or a stock phrase. */
#define FILLER                                                                                               \
    "(?:```.*|[!-~]+|(?:the )?task(?: \\d+)? (?:is )?(?:done|completed?)|summary of changes|"                \
    "changes made|what (?:i )?(?:changed|did))?[.!:* \\t]*$"
/* A full stop before a capital ends a sentence, unless it ends an abbreviation. */
#define SENTENCE_END "(?<!\\.\\w|\\betc|\\bvs)\\.\\**[ \\t]+(?=(?-i)\\p{Lu})"
#define LINE_END "[.:* \\t]*$"
/* The groups are the first sentence, and the text after it. */
#define SUMMARY "^" DECORATION "(?!" FILLER ")(.+?)(?:" SENTENCE_END "|" LINE_END ")((?s).*)"

static GMatchInfo *match_summary(const char *text, Arena *arena)
{
    g_autofree char *start = text_clip(text ? text + text_bom_size(text, SIZE_MAX) : "", READ_BYTES);
    g_autoptr(GString) lines = g_string_new(start);
    g_string_replace(lines, "\r\n", "\n", 0);
    g_autoptr(GRegex) summary = g_regex_new(SUMMARY, G_REGEX_MULTILINE | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(summary, arena_take(arena, text_for_terminal(lines->str)), 0, &match)
               ? g_steal_pointer(&match)
               : NULL;
}

static const char *shorten(const char *sentence, Arena *arena)
{
    char *line = arena_take(arena, text_for_line(sentence));
    if (g_utf8_strlen(line, -1) <= SUBJECT_CHARACTERS)
        return line;
    *g_utf8_offset_to_pointer(line, SUBJECT_CHARACTERS - strlen("...")) = '\0';
    char *space = strrchr(line, ' ');
    if (space && space - line > SUBJECT_CHARACTERS / 2)
        *space = '\0';
    return arena_printf(arena, "%s...", line);
}

const char *commit_subject_from(const char *text, Arena *arena)
{
    g_autoptr(GMatchInfo) match = match_summary(text, arena);
    return match ? shorten(arena_take(arena, g_match_info_fetch(match, 1)), arena) : NULL;
}

const char *commit_message_from(const char *text, Arena *arena)
{
    g_autoptr(GMatchInfo) match = match_summary(text, arena);
    if (!match)
        return NULL;
    const char *sentence = arena_take(arena, g_match_info_fetch(match, 1)),
               *subject = shorten(sentence, arena);
    char *rest = g_strstrip(arena_take(arena, g_match_info_fetch(match, 2))), *end = strstr(rest, "\n\n");
    /* Later paragraphs are the agent's hand-over to its teammates, such as the commands that it ran. */
    if (end)
        *end = '\0';
    if (g_str_has_suffix(subject, "..."))
        rest = g_strchomp(arena_printf(arena, "%s.\n%s", sentence, rest));
    return *rest ? arena_printf(arena, "%s\n\n%s", subject, arena_take(arena, text_clip(rest, BODY_BYTES)))
                 : subject;
}
