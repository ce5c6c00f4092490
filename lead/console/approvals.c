/* The tab of open approvals. A key can answer only an approval that the user has selected and seen. */
#include "lead/console/internal.h"
#include "schemas/names.h"

static const GridColumn COLUMNS[] = {
    {"ID", .right = true},   {.title = "KIND"}, {"FROM", .max_width = 24},
    {"TASK", .right = true}, {.title = "TEXT"}, {0},
};

const char *approval_caption(const Approval *approval, Arena *arena)
{
    GString *caption = g_string_new(enum_name(&APPROVAL_KIND_TYPE, approval->kind));
    if (approval->from && !g_str_equal(approval->from, LEAD_NAME))
        g_string_append_printf(caption, " from %s", approval->from);
    if (approval->task)
        g_string_append_printf(caption, " for task %" PRId64, approval->task);
    if (approval->revision.value > 1)
        g_string_append_printf(caption, ", revision %" PRId64, approval->revision.value);
    return arena_take(arena, g_string_free(caption, FALSE));
}

static const Approval *selected_approval(const Console *console)
{
    return tab_item(&console->tabs[TAB_APPROVALS]);
}

const Approval *approvals_of_task(const Console *console, int64_t task)
{
    LIST_EACH (approval, console->team->approvals)
        if (approval->task == task)
            return approval;
    return NULL;
}

/*
 * When the selected approval disappears, nothing is selected. Otherwise a key that was meant for that
 * approval would answer the next one.
 */
static void filter_rows(Console *console)
{
    Tab *tab = &console->tabs[TAB_APPROVALS];
    g_ptr_array_set_size(tab->shown, 0);
    LIST_EACH (approval, console->team->approvals)
        if (!tab->query || text_matches_query(approval->text, tab->query) ||
            text_matches_query(approval->from, tab->query))
            g_ptr_array_add(tab->shown, approval);
    bool had_selection = tab->selected != 0;
    tab_select(console, TAB_APPROVALS, tab_find_selected(tab, -1));
    if (had_selection && console->current == TAB_APPROVALS && !console->team->approvals.len)
        console_show(console, TAB_MEMBERS);
}

void approvals_read_next(Console *console)
{
    Tab *tab = &console->tabs[TAB_APPROVALS];
    if (!console->team || !console->team->approvals.len) {
        console_notify(console, STYLE_GOOD, "Nothing waits for your approval.");
        return;
    }
    bool is_reading = console->current == TAB_APPROVALS && console->is_zoomed;
    g_clear_pointer(&tab->query, g_free);
    filter_rows(console);
    tab_select(console, TAB_APPROVALS, is_reading ? (tab->cursor.row + 1) % tab->shown->len : 0);
    console_show(console, TAB_APPROVALS);
    console->is_zoomed = true;
}

static void fill_rows(Console *console, Grid *grid, int64_t first, int64_t end)
{
    grid->columns = COLUMNS;
    for (int64_t row = first; row < end; row++) {
        const Approval *approval = console->tabs[TAB_APPROVALS].shown->pdata[row];
        grid_add(grid, STYLE_PLAIN, label_number(approval->id, grid->arena));
        grid_add(grid, STYLE_WARNING, enum_name(&APPROVAL_KIND_TYPE, approval->kind));
        grid_add(grid, STYLE_STRONG, approval->from);
        grid_add(grid, STYLE_PLAIN, label_number(approval->task, grid->arena));
        grid_end_row(grid, STYLE_PLAIN, approval->text, NULL);
    }
}

static const char *update_detail(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_APPROVALS];
    const Approval *approval = selected_approval(console);
    if (!approval)
        return NULL;
    if (approval->id != tab->detail_id) {
        document_clear(tab->document, false);
        document_add(tab->document, document_quote_mark(), STYLE_PLAIN, approval->text);
        document_add_gap(tab->document);
        for (size_t i = 0; i < approval->options.len; i++)
            document_add_field(tab->document, arena_printf(arena, "Option %zu", i + 1), STYLE_PLAIN,
                               approval->options.items[i]);
        bool is_question = approval->kind == APPROVAL_KIND_QUESTION;
        document_add_field(tab->document, is_question ? "If answered" : "If approved", STYLE_GOOD,
                           approval->on_approve);
        document_add_field(tab->document, is_question ? "If not" : "If rejected", STYLE_WARNING,
                           approval->on_reject);
        tab->detail_id = approval->id;
    }
    const Task *task = row_cache_get(console->team->tasks, approval->task);
    return arena_printf(arena, "Approval %" PRId64 ": %s%s%s", approval->id,
                        approval_caption(approval, arena), task ? ": " : "", task ? task->spec.subject : "");
}

/*
 * Opens a prompt about the selected approval; its label is followed by the approval's id and `label_suffix`.
 * With no `label_suffix`, the prompt is only a confirmation, which is skipped if the user has seen the whole
 * text.
 */
static void prompt_about_selected(Console *console, Prompt prompt, const char *label_suffix)
{
    const Approval *approval = selected_approval(console);
    if (!approval) {
        console_notify(console, STYLE_WARNING, "No approval is selected. Press a to open the next one.");
        return;
    }
    if ((approval->kind == APPROVAL_KIND_QUESTION) != (prompt.field == INPUT_ANSWER)) {
        console_notify(console, STYLE_WARNING,
                       prompt.field == INPUT_ANSWER ? "This takes yes or no. Press y or n."
                                                    : "This is a question. Press r to answer it.");
        return;
    }
    const Tab *tab = &console->tabs[TAB_APPROVALS];
    bool was_read = tab->detail_id == approval->id && document_shows_end(tab->document);
    const char *warning = was_read ? "?" : ", unread to its end?";
    g_autofree char *label = g_strdup_printf("%s %" PRId64 "%s ", prompt.label, approval->id,
                                             label_suffix ? label_suffix : warning);
    prompt.label = label;
    prompt.id = approval->id;
    /* Typing "okay" outside the input line presses `a` and `y`, which must not approve anything. */
    if (!label_suffix && was_read && !keys_look_like_a_word(console))
        prompt.answered(console, &prompt, "");
    else
        prompt_open(console, &prompt);
}

/* The prompt's field says what the text is: a budget, an answer, or feedback with a yes or a no. */
static void on_answered(Console *console, const Prompt *prompt, const char *text)
{
    const char *typed = prompt->yes_or_no ? NULL : text;
    ApprovalDecide request = {.id = prompt->id,
                              .approve = prompt->field != INPUT_REJECT_FEEDBACK,
                              .is_answer = prompt->field == INPUT_ANSWER};
    *(prompt->field == INPUT_BUDGET ? &request.budget : &request.feedback) = typed;
    console_act(console, (Action){.job.decide = &request, .typed = typed, .typed_field = prompt->field});
}

static void approve(Console *console)
{
    prompt_about_selected(console, (Prompt){"Approve", .yes_or_no = true, .answered = on_answered}, NULL);
}

static void on_always(Console *console, const Prompt *prompt, G_GNUC_UNUSED const char *answer)
{
    ApprovalDecide request = {.id = prompt->id, .approve = true, .always = true};
    console_act(console, (Action){.job.decide = &request});
}

static void approve_always(Console *console)
{
    prompt_about_selected(console, (Prompt){"Allow permission", .yes_or_no = true, .answered = on_always},
                          " for the whole team from now on?");
}

static void approve_with_budget(Console *console)
{
    prompt_about_selected(
        console, (Prompt){"Approve", "2Mtok or 5usd", .field = INPUT_BUDGET, .answered = on_answered},
        " with a budget of:");
}

static void approve_with_feedback(Console *console)
{
    prompt_about_selected(
        console,
        (Prompt){"Approve", "what to bear in mind", .field = INPUT_APPROVE_FEEDBACK, .answered = on_answered},
        ", with feedback:");
}

static void reject(Console *console)
{
    prompt_about_selected(
        console,
        (Prompt){"Reject", "what should change", .field = INPUT_REJECT_FEEDBACK, .answered = on_answered},
        ", with feedback:");
}

static void answer_question(Console *console)
{
    prompt_about_selected(console,
                          (Prompt){"Answer question", "your words, or an option's number",
                                   .field = INPUT_ANSWER, .answered = on_answered},
                          ":");
}

static bool key_applies(const Console *console, int key)
{
    const Approval *approval = selected_approval(console);
    if (key == 'a')
        return !approval || !console->is_zoomed || tab_rows(console, TAB_APPROVALS) > 1;
    if (!approval)
        return false;
    if (key == 'r' || approval->kind == APPROVAL_KIND_QUESTION)
        return key == 'r' && approval->kind == APPROVAL_KIND_QUESTION;
    if (key == '$')
        return approval->question == QUESTION_PLAN || approval->question == QUESTION_BUDGET;
    bool is_permission = approval->kind == APPROVAL_KIND_PERMISSION;
    return key == 'Y' ? is_permission : key != 'F' || !is_permission;
}

const TabKind APPROVALS_TAB = {
    .title = "Approvals",
    .if_empty = "Nothing waits for your approval.",
    .bindings =
        (const Binding[]){
            {{'y'}, "y", "approve", "Approve; it asks again if you have not seen the end", approve},
            {{'n'}, "n", "reject", "Reject, with feedback", reject},
            {{'F'}, "F", "yes, and...", "Approve, with feedback", approve_with_feedback},
            {{'r'}, "r", "answer", "Answer an agent's question", answer_question},
            {{'a'}, "a", "next", "Read the next one", approvals_read_next},
            {{'$'}, "$", "budget", "Approve, with a budget", approve_with_budget},
            {{'Y'}, "Y", "always", "Allow a permission for the whole team from now on", approve_always},
            {.label = NULL},
        },
    .id_offset = offsetof(Approval, id),
    .fill_rows = fill_rows,
    .update_detail = update_detail,
    .filter_rows = filter_rows,
    .key_applies = key_applies,
};
