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
    const char *flaw;
} Parser;

static bool take(Parser *parser, char symbol)
{
    parser->at += strspn(parser->at, BLANKS);
    bool is_next = !parser->flaw && *parser->at == symbol;
    parser->at += is_next;
    return is_next;
}

static bool reject(Parser *parser, const char *flaw)
{
    parser->flaw = parser->flaw ? parser->flaw : flaw;
    return false;
}

static bool parse_term(Parser *parser, bool is_negated)
{
    size_t size = strcspn(parser->at, "&|()");
    g_autofree char *term = g_strchomp(g_strndup(parser->at, size));
    parser->at += size;
    if (!*term)
        return reject(parser, "a host or label is missing");
    if (strstr(term, "!="))
        return reject(parser, "write `!` before the label, as in !env=prod");
    return parser->test(term, is_negated, parser->data);
}

static bool parse_item(Parser *parser, bool is_negated);

static bool parse_factor(Parser *parser, bool is_negated)
{
    bool negates = false;
    while (take(parser, '!'))
        negates = !negates;
    if (!take(parser, '('))
        return parse_term(parser, is_negated != negates) != negates;
    if (++parser->depth > MAX_DEPTH)
        return reject(parser, "its parentheses are nested too deeply");
    bool value = parse_item(parser, is_negated != negates) != negates;
    parser->depth--;
    return take(parser, ')') ? value
                             : reject(parser, "a `)` is missing; between parentheses, write `|` for a comma");
}

static bool parse_item(Parser *parser, bool is_negated)
{
    bool any = false;
    do {
        bool all = true;
        do
            all &= parse_factor(parser, is_negated);
        while (take(parser, '&'));
        any |= all;
    } while (take(parser, '|'));
    return any;
}

/* An item with a flaw matches nothing. `flaw` may be NULL. */
static bool evaluate(const char *item, TermTest test, void *data, const char **flaw)
{
    Parser parser = {.at = item, .test = test, .data = data};
    bool value = parse_item(&parser, false);
    if (*parser.at)
        reject(&parser, "it has a parenthesis too many, or lacks an `&` or `|`");
    if (flaw)
        *flaw = parser.flaw;
    return value && !parser.flaw;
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
    const char *labelled = NULL, *labelled_keys = NULL;
    LIST_EACH (item, selector) {
        TermList list = {.arena = arena};
        const char *flaw;
        evaluate(*item, collect_term, &list, &flaw);
        if (flaw)
            return fail(error, ERROR_INVALID, "'%.200s' is not a selector of hosts: %s", *item, flaw);
        if (**item == '!' && selector.len > 1)
            return fail(
                error, ERROR_INVALID,
                "a comma with '%.80s' would add all the other hosts; to leave hosts out, write '%.80s&%.80s'",
                *item, selector.items[item == selector.items], *item);
        const char *keys = label_keys(list.terms, arena);
        if (*keys && labelled && !g_str_equal(keys, labelled_keys))
            return fail(
                error, ERROR_INVALID,
                "a comma between labels with different keys is ambiguous: write '%.80s&%.80s' for the "
                "hosts that have both, or '%.80s|%.80s' for those that have either",
                labelled, *item, labelled, *item);
        if (*keys) {
            labelled = *item;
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

static bool test_joined(const char *term, G_GNUC_UNUSED bool is_negated, void *data)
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
        if (evaluate(*item, test_joined, (void *)host, NULL))
            return true;
    return false;
}

typedef struct {
    const char *name;
    bool is_asked_for;
} LocalMachine;

static bool test_local(const char *term, bool is_negated, void *data)
{
    LocalMachine *machine = data;
    bool matches = name_equal(term, LOCAL_HOST) || name_equal(term, machine->name);
    machine->is_asked_for |= matches && !is_negated;
    return matches;
}

bool selector_matches_local(TextList selector, const char *machine_name)
{
    LIST_EACH (item, selector) {
        LocalMachine machine = {.name = machine_name};
        if (evaluate(*item, test_local, &machine, NULL) && machine.is_asked_for)
            return true;
    }
    return false;
}
