#include "schemas/selector.h"

#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "schemas/names.h"

#define ALL_HOSTS "all"
#define BLANKS " \t\r\n"

enum {
    MAX_DEPTH = 32,
};

/* An item is evaluated while it is parsed, and `test` gives the value of each term. */
typedef bool (*TermTest)(const char *term, bool is_negated, void *data);

typedef struct {
    const char *at;
    TermTest test;
    void *data;
    int depth;
    const char *syntax_error;
} Parser;

static bool accept_symbol(Parser *parser, char symbol)
{
    parser->at += strspn(parser->at, BLANKS);
    bool is_next = !parser->syntax_error && *parser->at == symbol;
    parser->at += is_next;
    return is_next;
}

static bool record_syntax_error(Parser *parser, const char *syntax_error)
{
    parser->syntax_error = parser->syntax_error ? parser->syntax_error : syntax_error;
    return false;
}

static bool parse_term(Parser *parser, bool is_negated)
{
    size_t size = strcspn(parser->at, "&|()");
    g_autofree char *term = g_strchomp(g_strndup(parser->at, size));
    parser->at += size;
    if (!*term)
        return record_syntax_error(parser, "a host or label is missing");
    if (strstr(term, "!="))
        return record_syntax_error(parser, "write `!` before the label, as in !env=prod");
    return parser->test(term, is_negated, parser->data);
}

static bool parse_item(Parser *parser, bool is_negated);

static bool parse_factor(Parser *parser, bool is_negated)
{
    bool negates = false;
    while (accept_symbol(parser, '!'))
        negates = !negates;
    if (!accept_symbol(parser, '('))
        return parse_term(parser, is_negated != negates) != negates;
    if (++parser->depth > MAX_DEPTH)
        return record_syntax_error(parser, "its parentheses are nested too deeply");
    bool value = parse_item(parser, is_negated != negates) != negates;
    parser->depth--;
    return accept_symbol(parser, ')')
               ? value
               : record_syntax_error(parser, "a `)` is missing; between parentheses, write `|` for a comma");
}

static bool parse_item(Parser *parser, bool is_negated)
{
    bool any_matches = false;
    do {
        bool all_match = true;
        do
            all_match &= parse_factor(parser, is_negated);
        while (accept_symbol(parser, '&'));
        any_matches |= all_match;
    } while (accept_symbol(parser, '|'));
    return any_matches;
}

/* An item with a syntax error matches nothing. `syntax_error` may be NULL. */
static bool evaluate(const char *item, TermTest test, void *data, const char **syntax_error)
{
    Parser parser = {.at = item, .test = test, .data = data};
    bool value = parse_item(&parser, false);
    if (*parser.at)
        record_syntax_error(&parser, "it has a parenthesis too many, or lacks an `&` or `|`");
    if (syntax_error)
        *syntax_error = parser.syntax_error;
    return value && !parser.syntax_error;
}

typedef struct {
    Arena *arena;
    TextList terms;
} TermList;

static bool collect_term(const char *term, G_GNUC_UNUSED bool is_negated, void *data)
{
    TermList *list = data;
    *LIST_PUSH(list->arena, &list->terms) = arena_text(list->arena, term);
    return false;
}

TextList selector_terms(TextList selector, Arena *arena)
{
    TermList list = {.arena = arena};
    LIST_EACH (item, selector)
        evaluate(*item, collect_term, &list, NULL);
    return list.terms;
}

/* Returns the keys of the terms' labels, in lower case and in order, or "" if there is no label. */
static const char *label_keys(TextList terms, Arena *arena)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    LIST_EACH (term, terms)
        if (strchr(*term, '='))
            g_string_append_len(keys, *term, (gssize)strcspn(*term, "=") + 1);
    return arena_text(arena, g_string_ascii_down(keys)->str);
}

bool selector_check(TextList selector, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *labelled_item = NULL, *labelled_keys = NULL;
    LIST_EACH (item, selector) {
        TermList list = {.arena = arena};
        const char *syntax_error;
        evaluate(*item, collect_term, &list, &syntax_error);
        if (syntax_error)
            return fail(error, ERROR_INVALID, "'%.200s' is not a selector of hosts: %s", *item, syntax_error);
        if (**item == '!' && selector.len > 1)
            return fail(
                error, ERROR_INVALID,
                "a comma with '%.80s' would add all the other hosts; to leave hosts out, write '%.80s&%.80s'",
                *item, selector.items[item == selector.items], *item);
        const char *keys = label_keys(list.terms, arena);
        if (*keys && labelled_item && !g_str_equal(keys, labelled_keys))
            return fail(
                error, ERROR_INVALID,
                "a comma between labels with different keys is ambiguous: write '%.80s&%.80s' for the "
                "hosts that have both, or '%.80s|%.80s' for those that have either",
                labelled_item, *item, labelled_item, *item);
        if (*keys) {
            labelled_item = *item;
            labelled_keys = keys;
        }
    }
    return true;
}

bool selector_is_name(const char *item)
{
    return !strpbrk(item, SELECTOR_SYMBOLS "=") && !name_equal(item, ALL_HOSTS);
}

/* A label from an earlier release may hold the symbols of a glob, so the text is also compared as it is. */
static bool matches_glob(const char *glob, const char *text)
{
    g_autofree char *folded_glob = name_fold(glob), *folded = name_fold(text ? text : "");
    return g_str_equal(folded_glob, folded) || fnmatch(folded_glob, folded, FNM_NOESCAPE) == 0;
}

static bool term_matches_joined_host(const char *term, G_GNUC_UNUSED bool is_negated, void *data)
{
    const Host *host = data;
    size_t key_size = strcspn(term, "=");
    if (!term[key_size])
        return name_equal(term, ALL_HOSTS) || matches_glob(term, host->name);
    LIST_EACH (label, host->labels)
        if (strlen(label->name) == key_size && g_ascii_strncasecmp(label->name, term, key_size) == 0 &&
            matches_glob(term + key_size + 1, label->value))
            return true;
    return false;
}

bool selector_matches(TextList selector, const Host *host)
{
    LIST_EACH (item, selector)
        if (evaluate(*item, term_matches_joined_host, (void *)host, NULL))
            return true;
    return false;
}

typedef struct {
    const char *name;
    bool is_selected_by_name;
} LocalMachine;

static bool term_matches_local(const char *term, bool is_negated, void *data)
{
    LocalMachine *machine = data;
    bool matches = name_equal(term, LOCAL_HOST) || name_equal(term, machine->name);
    machine->is_selected_by_name |= matches && !is_negated;
    return matches;
}

bool selector_matches_local(TextList selector, const char *machine_name)
{
    LIST_EACH (item, selector) {
        LocalMachine machine = {.name = machine_name};
        if (evaluate(*item, term_matches_local, &machine, NULL) && machine.is_selected_by_name)
            return true;
    }
    return false;
}
