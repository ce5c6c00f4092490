#include "lead/forge/pull_form.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "client/user_input.h"
#include "schemas/codec/yaml_tree.h"

#define FORM_FILE ".forgejo/ISSUE_TEMPLATE/sub-plan-pr.yml"
#define NO_ANSWER "_No response_"

static const Node *map_get(const Node *map, const char *key)
{
    for (const Node *name = map && map->kind == NODE_MAP ? map->children : NULL; name && name->next;
         name = name->next->next)
        if (name->text && !g_ascii_strcasecmp(name->text, key))
            return name->next;
    return NULL;
}

static const char *map_get_text(const Node *map, const char *key)
{
    const Node *value = map_get(map, key);
    return value && value->kind == NODE_TEXT ? value->text : "";
}

static PullAnswer *find_answer(PullAnswerList answers, const char *question)
{
    LIST_EACH (answer, answers)
        if (answer->field_pattern &&
            g_regex_match_simple(answer->field_pattern, question, G_REGEX_CASELESS, 0))
            return answer;
    return NULL;
}

/* Check boxes stay empty, because only a person may tick them. */
static void add_check_boxes(const Node *options, GString *body)
{
    for (const Node *option = options ? options->children : NULL; option; option = option->next) {
        g_autofree char *label =
            text_for_line(option->kind == NODE_TEXT ? option->text : map_get_text(option, "label"));
        g_string_append_printf(body, "- [ ] %s\n", label);
    }
    g_string_append_c(body, '\n');
}

static void add_field(const Node *field, PullAnswerList answers, GString *body)
{
    const Node *attributes = map_get(field, "attributes");
    const char *type = map_get_text(field, "type"), *id = map_get_text(field, "id");
    g_autofree char *label =
        text_for_line(*map_get_text(attributes, "label") ? map_get_text(attributes, "label") : id);
    if (!g_ascii_strcasecmp(type, "markdown") || !*label)
        return;
    g_string_append_printf(body, "### %s\n\n", label);
    if (!g_ascii_strcasecmp(type, "checkboxes")) {
        add_check_boxes(map_get(attributes, "options"), body);
        return;
    }
    PullAnswer *answer = find_answer(answers, label);
    answer = answer ? answer : find_answer(answers, id);
    g_string_append_printf(body, "%s\n\n", answer && *answer->markdown ? answer->markdown : NO_ANSWER);
    if (answer)
        answer->is_placed = true;
}

bool pull_form_fill(const char *root, PullAnswerList answers, GString *body, const char **title_start,
                    Arena *arena, GError **error)
{
    const char *path = arena_printf(arena, "%s/" FORM_FILE, root);
    Bytes text;
    *title_start = "";
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (!user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error))
        return false;
    const Node *form = yaml_tree_read(path, text.data, text.size, arena, error);
    if (!form)
        return false;
    const Node *fields = map_get(form, "body");
    if (!fields || fields->kind != NODE_LIST)
        return fail(error, ERROR_INVALID, "%s:%d: a form needs `body`, with a list of its fields", path,
                    MAX(fields ? fields->line : form->line, 1));
    for (const Node *field = fields->children; field; field = field->next)
        add_field(field, answers, body);
    /* What follows a tag such as "[sub-plan]" is a pattern for people to fill in. */
    const char *title = map_get_text(form, "title");
    if (*title == '[' && strchr(title, ']'))
        *title_start = arena_printf(arena, "%.*s ", (int)(strchr(title, ']') + 1 - title), title);
    return true;
}
