#include "lead/ops/code/squash.h"

#include "base/text.h"
#include "base/text_list.h"
#include "git/commit_message.h"
#include "git/history.h"

#define MAX_COMMITS "--max-count=100"

static const char *first_line(const char *message, Arena *arena)
{
    return arena_take(arena, text_for_line(arena_copy(arena, message, strcspn(message, "\n"))));
}

ChangeSummary change_summarise(const Project *project, const char *goal, const char *tip, TextList others)
{
    Arena *arena = project->git.arena;
    const char *trailer = project->code.trailer;
    GitCall call = {GIT_WORDS("log", "-z", "--no-merges", "--reverse", "--topo-order", "--no-show-signature",
                              MAX_COMMITS, "--format=%B", "--ignore-missing", tip, "--stdin", "--"),
                    .input = git_input(others, "^", arena)};
    TextList messages = {0};
    ChangeSummary summary = {commit_subject_from(goal, arena), .messages = {0}};
    git_call_records(&project->git, &call, &messages, NULL);
    LIST_EACH (message, messages) {
        char *text = g_strstrip(without_closing_words(*message, arena));
        if (trailer && g_str_has_suffix(text, trailer))
            text[strlen(text) - strlen(trailer)] = '\0';
        if (*g_strchomp(text) && !text_list_has(summary.messages, text))
            *LIST_PUSH(arena, &summary.messages) = text;
    }
    /* A goal that had to be cut is a worse title than the subject of the only commit. */
    if (summary.messages.len &&
        (!summary.title || (summary.messages.len == 1 && g_str_has_suffix(summary.title, "..."))))
        summary.title = first_line(summary.messages.items[0], arena);
    return summary;
}

static const char *default_message(const Project *project, const Squash *squash)
{
    Arena *arena = project->git.arena;
    ChangeSummary summary = change_summarise(project, squash->goal, squash->tip, ONE_TEXT(squash->parent));
    if (summary.messages.len == 1)
        return summary.messages.items[0];
    g_autoptr(GString) text = g_string_new(summary.title ? summary.title : "Merge the team's work");
    g_string_append_c(text, '\n');
    LIST_EACH (message, summary.messages)
        g_string_append_printf(text, "\n- %s", first_line(*message, arena));
    return arena_text(arena, text->str);
}

const char *sign_as_user(const Project *project, const char *tip, TextList others, bool may_be_unsigned,
                         GError **error)
{
    if (!git_signs_commits(&project->git))
        return tip;
    const char *copy = history_sign(&project->git, tip, others, may_be_unsigned ? NULL : error);
    if (!copy && !may_be_unsigned)
        g_prefix_error(error, "commit.gpgSign is set, and the commit could not be signed: ");
    return copy || !may_be_unsigned ? copy : tip;
}

const char *squash_commit(const Project *project, const Squash *squash, GError **error)
{
    const Git *git = &project->git;
    const Codebase *code = &project->code;
    if (GIT(git, NULL, "diff-tree", "--quiet", "--ignore-submodules=none", squash->parent, squash->tip, "--"))
        return squash->parent;
    CommitAuthor author = {code->author, code->email, .trailer = code->trailer};
    const char *message = squash->message ? squash->message : default_message(project, squash);
    if (squash->footer)
        message = arena_printf(git->arena, "%s\n\n%s", message, squash->footer);
    TextList parents = ONE_TEXT(squash->parent);
    const char *commit = history_commit(git, &author, squash->tip, parents, message, error);
    return commit ? sign_as_user(project, commit, parents, squash->may_be_unsigned, error) : NULL;
}
