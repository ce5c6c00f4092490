#include "git/commit_message.h"

#include "base/regex.h"
#include "base/text.h"

enum {
    SUBJECT_CHARACTERS = 72,
    SEARCHED_BYTES = 8000,
    BODY_BYTES = 1500,
};

/* Markdown's marks, emoji, and labels such as "Summary:", with which models begin a line. */
#define LEADING_MARKS                                                                                        \
    "[ \\t*\\p{So}\\x{fe0f}]|(?:[#>-]+|\\d+\\.) |(?:summary|subject|result|commit(?: message| "              \
    "subject)?)\\**:"
#define EXCLAMATION                                                                                          \
    "(?:(?:all )?done|perfect|great|excellent|good(?: catch| point)?|ok(?:ay)?|sure|thanks|success|"         \
    "you(?:['’]re| are) (?:absolutely )?right)(?:[.!:,]| [-—])"
#define FINISHED_WORD "(?:done|completed?|finished|ready|in place|works|working|looks good)"
/* These begin a sentence that is about the work's progress, or about the result's own text. */
#define PROGRESS_PHRASE                                                                                      \
    "(?:all |the |\\d+ |existing |new |unit )*(?:tests|checks|gates|(?:test )?suite|build) "                 \
    "(?:now |still |all |are |is )*(?:pass(?:es|ed|ing)?|green)|"                                            \
    "(?:all |the )*(?:task|work|implementation|changes?|fix|feature|everything)(?: \\d+)? "                  \
    "(?:(?:is|are|has been) (?:now )?" FINISHED_WORD "|(?:now )?" FINISHED_WORD "(?=[.!]|$| and | as ))|"    \
    "I(?:['’]ve| have)? (?:successfully )?(?:completed|finished|made) the (?:task|work|following)|"        \
    "here(?:['’]s| is| are)|(?:now )?let me"
#define PREAMBLE "(?:" LEADING_MARKS "|" EXCLAMATION "|(?:" PROGRESS_PHRASE ")\\b.*?(?:[.!:](?= )|$))*+"
/* Such a line says nothing about the change: a fence, a single word, or a stock heading. */
#define FILLER_LINE                                                                                          \
    "(?:```.*|[!-~]+|(?:all )?done|summary of (?:the )?changes|(?:changes|files) (?:made|changed|modified)|" \
    "\\w+ summary|what (?:i |was )?(?:changed|did|done))?[.!:* \\t]*$"
/* "I've added" becomes "Added". */
#define FIRST_PERSON_PREFIX                                                                                  \
    "I(?:['’]ve| have)? (?:now |successfully )*(?=\\w+ed |made |built |(?:re)?writ|(?:re)?wrote )"
/* A full stop before a capital ends a sentence, unless it ends an abbreviation. */
#define SENTENCE_END "(?<!\\.\\w|\\betc|\\bvs)[.!]\\**[ \\t]+(?=(?-i)\\p{Lu})"
#define LINE_END "[.!:* \\t]*$"
#define SUMMARY                                                                                              \
    "^" PREAMBLE "(?!" FILLER_LINE ")(?<speaker>" FIRST_PERSON_PREFIX "|)(?<sentence>.+?)(?:" SENTENCE_END   \
    "|" LINE_END ")"                                                                                         \
    "(?<rest>(?s).*)"
/* This matches a trailing reason or aside, without which the sentence is still true. */
#define ASIDE ",? (?:so that|because|instead of|in order to) .*|(?:, which|, so|;| [—–]) .*"
#define HEADING "^#+ .*\\n*"
#define BOLD "(?<![\\w`*])\\*\\*(?=[^\\s*])(.+?)(?<=\\S)\\*\\*(?![\\w*])"
/* With these words before a reference, a commit or a pull request closes the issue when it is merged. */
#define CLOSING_WORD                                                                                         \
    "\\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):?\\s+"                                     \
    "(?=[(\\[]?(?:[\\w.-]+/[\\w.-]+)?[#!]\\d|GH-\\d|https?://\\S+/(?:issues|pulls?)/\\d)"

static char *regex_replace(const char *text, const char *pattern, const char *replacement, Arena *arena)
{
    g_autoptr(GRegex) regex = regex_cached(pattern, G_REGEX_MULTILINE | G_REGEX_CASELESS);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char *replaced = g_regex_replace(regex, valid, -1, 0, replacement, 0, NULL);
    return replaced ? arena_take(arena, replaced) : arena_text(arena, "");
}

char *without_bold(const char *markdown, Arena *arena)
{
    return regex_replace(markdown, BOLD, "\\1", arena);
}

char *without_closing_words(const char *text, Arena *arena)
{
    return regex_replace(text, CLOSING_WORD, "\\0issue ", arena);
}

/* Returns the first sentence that says something, or NULL. Sets `rest` to the text after that sentence. */
static const char *find_summary(const char *text, char **rest, Arena *arena)
{
    g_autofree char *clipped = text_clip(text ? text + text_bom_size(text, SIZE_MAX) : "", SEARCHED_BYTES);
    g_autofree char *lines = text_for_terminal(clipped);
    g_autoptr(GRegex) summary = regex_cached(SUMMARY, G_REGEX_MULTILINE | G_REGEX_CASELESS);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(summary, without_closing_words(without_bold(lines, arena), arena), 0, &match))
        return NULL;
    g_autofree char *speaker = g_match_info_fetch_named(match, "speaker"),
                    *sentence = g_match_info_fetch_named(match, "sentence");
    if (*speaker)
        *sentence = g_ascii_toupper(*sentence);
    *rest = arena_take(arena, g_match_info_fetch_named(match, "rest"));
    return arena_take(arena, text_for_line(sentence));
}

static const char *shorten_to_subject(const char *sentence, Arena *arena)
{
    if (g_utf8_strlen(sentence, -1) <= SUBJECT_CHARACTERS)
        return sentence;
    const char *clause = regex_replace(sentence, ASIDE, "", arena);
    glong length = g_utf8_strlen(clause, -1);
    if (length >= SUBJECT_CHARACTERS / 4 && length <= SUBJECT_CHARACTERS)
        return clause;
    char *line = arena_text(arena, sentence);
    *g_utf8_offset_to_pointer(line, SUBJECT_CHARACTERS - strlen("...")) = '\0';
    char *space = strrchr(line, ' ');
    if (space && space - line > SUBJECT_CHARACTERS / 2)
        *space = '\0';
    return arena_printf(arena, "%s...", line);
}

const char *commit_subject_from(const char *text, Arena *arena)
{
    const char *sentence = find_summary(text, &(char *){NULL}, arena);
    return sentence ? shorten_to_subject(sentence, arena) : NULL;
}

const char *commit_message_from(const char *text, Arena *arena)
{
    char *rest;
    const char *sentence = find_summary(text, &rest, arena);
    if (!sentence)
        return NULL;
    const char *subject = shorten_to_subject(sentence, arena);
    rest = g_strstrip(regex_replace(rest, HEADING, "", arena));
    /* Later paragraphs are the agent's hand-over to its teammates, such as the commands that it ran. */
    rest = regex_replace(rest, "(?s)(?:\\n\\n|\\n?^```).*", "", arena);
    /* If the subject was shortened, the body begins with the whole sentence. */
    if (subject != sentence)
        rest = g_strchomp(arena_printf(arena, "%s.\n%s", sentence, rest));
    return *rest ? arena_printf(arena, "%s\n\n%s", subject, arena_take(arena, text_clip(rest, BODY_BYTES)))
                 : subject;
}
