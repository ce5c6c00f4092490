/* The questions that wait for the lead. No key answers one that the user has not chosen and been shown. */
#include "lead/console/state.h"
#include "schemas/names.h"

static const Heading HEADINGS[] = {
    {"ID", .right = true},   {.title = "KIND"}, {"FROM", .most = 24},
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

static const Approval *chosen(const Console *console)
{
    return tab_item(&console->tabs[TAB_APPROVALS]);
}

const Approval *approvals_of_task(const Console *console, int64_t task)
{
    for (size_t i = 0; i < catalog_count(console->board->approvals); i++) {
        const Approval *approval = catalog_item(console->board->approvals, i);
        if (approval->task == task)
            return approval;
    }
    return NULL;
}

static int64_t count_rows(const Console *console)
{
    return console->tabs[TAB_APPROVALS].shown->len;
}

static void moved(Console *console)
{
    const Approval *approval = chosen(console);
    console->tabs[TAB_APPROVALS].chosen = approval ? approval->id : 0;
}

/* The cursor does not slide to another, where a key meant for the one that has gone would answer it. */
static void sift(Console *console)
{
    Tab *tab = &console->tabs[TAB_APPROVALS];
    const Catalog *approvals = console->board->approvals;
    g_ptr_array_set_size(tab->shown, 0);
    tab->cursor.row = -1;
    for (size_t i = 0; i < catalog_count(approvals); i++) {
        const Approval *approval = catalog_item(approvals, i);
        if (tab->sought && !text_mentions(approval->text, tab->sought) &&
            !text_mentions(approval->from, tab->sought))
            continue;
        if (approval->id == tab->chosen)
            tab->cursor.row = tab->shown->len;
        g_ptr_array_add(tab->shown, (void *)approval);
    }
    bool has_gone = tab->chosen && tab->cursor.row < 0;
    moved(console);
    if (has_gone && console->current == TAB_APPROVALS && !catalog_count(approvals))
        console_show(console, TAB_MEMBERS);
}

void approvals_read_next(Console *console)
{
    Tab *tab = &console->tabs[TAB_APPROVALS];
    if (!console->board || !catalog_count(console->board->approvals)) {
        console_tell(console, STYLE_GOOD, "Nothing waits for your approval.");
        return;
    }
    bool is_reading = console->current == TAB_APPROVALS && console->zoomed;
    g_clear_pointer(&tab->sought, g_free);
    sift(console);
    tab->cursor.row = is_reading ? (tab->cursor.row + 1) % count_rows(console) : 0;
    moved(console);
    console_show(console, TAB_APPROVALS);
    console->zoomed = true;
}

static void fill(Console *console, Grid *grid, int64_t first, int64_t end)
{
    grid->headings = HEADINGS;
    for (int64_t row = first; row < end; row++) {
        const Approval *approval = console->tabs[TAB_APPROVALS].shown->pdata[row];
        grid_add(grid, STYLE_PLAIN, figure_number(approval->id, grid->arena));
        grid_add(grid, STYLE_WARNING, enum_name(&APPROVAL_KIND_TYPE, approval->kind));
        grid_add(grid, STYLE_STRONG, approval->from);
        grid_add(grid, STYLE_PLAIN, figure_number(approval->task, grid->arena));
        grid_end_row(grid, STYLE_PLAIN, approval->text, NULL);
    }
}

static const char *describe(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_APPROVALS];
    const Approval *approval = chosen(console);
    if (!approval)
        return NULL;
    if (approval->id != tab->described) {
        document_clear(tab->document, false);
        document_add(tab->document, document_quote_mark(), STYLE_PLAIN, approval->text);
        document_gap(tab->document);
        document_fact(tab->document, "If approved", STYLE_GOOD, approval->on_approve);
        document_fact(tab->document, "If rejected", STYLE_WARNING, approval->on_reject);
        tab->described = approval->id;
    }
    const Task *task = ledger_item(console->board->tasks, approval->task);
    return arena_printf(arena, "Approval %" PRId64 ": %s%s%s", approval->id,
                        approval_caption(approval, arena), task ? ": " : "", task ? task->spec.subject : "");
}

/* Opens the prompt about the chosen approval, whose id is added to the label. */
static void ask(Console *console, Prompt prompt, const char *ending)
{
    const Approval *approval = chosen(console);
    if (!approval) {
        console_tell(console, STYLE_WARNING, "No approval is chosen. a opens the next.");
        return;
    }
    const Tab *tab = &console->tabs[TAB_APPROVALS];
    g_autofree char *id = g_strdup_printf("%" PRId64, approval->id);
    bool was_read = tab->described == approval->id && document_shows_end(tab->document);
    const char *doubt = was_read ? "?" : ", unread to its end?";
    g_autofree char *label = g_strdup_printf("%s %s%s ", prompt.label, id, ending ? ending : doubt);
    prompt.label = label;
    prompt.about = id;
    /* An "okay" that is typed outside the input line presses `a` and `y`. */
    if (!ending && was_read && !keys_spell_a_word(console))
        prompt.answered(console, id, "");
    else
        prompt_open(console, &prompt);
}

static void on_approve(Console *console, const char *id, G_GNUC_UNUSED const char *answer)
{
    console_do(console, (Errand){.words = (const char *[]){"approve", id, NULL}});
}

static void approve(Console *console)
{
    ask(console, (Prompt){"Approve", .yes_or_no = true, .answered = on_approve}, NULL);
}

static void on_always(Console *console, const char *id, G_GNUC_UNUSED const char *answer)
{
    console_do(console, (Errand){.words = (const char *[]){"approve", id, "--always", NULL}});
}

static void approve_always(Console *console)
{
    ask(console, (Prompt){"Allow permission", .yes_or_no = true, .answered = on_always},
        " for the whole team from now on?");
}

static void on_budget(Console *console, const char *id, const char *budget)
{
    const char *words[] = {"approve", id, "--budget", budget, NULL};
    console_do(console, (Errand){.words = words, .typed = budget, DRAFT_BUDGET});
}

static void approve_with_budget(Console *console)
{
    ask(console, (Prompt){"Approve", "2Mtok or 5usd", .draft = DRAFT_BUDGET, .answered = on_budget},
        " with a budget of:");
}

static void on_advice(Console *console, const char *id, const char *feedback)
{
    const char *words[] = {"approve", id, "-", NULL};
    console_do(console, (Errand){.words = words, .input = feedback, .typed = feedback, DRAFT_ADVICE});
}

static void approve_with_feedback(Console *console)
{
    ask(console, (Prompt){"Approve", "what to bear in mind", .draft = DRAFT_ADVICE, .answered = on_advice},
        ", with feedback:");
}

static void on_feedback(Console *console, const char *id, const char *feedback)
{
    const char *words[] = {"reject", id, "-", NULL};
    console_do(console, (Errand){.words = words, .input = feedback, .typed = feedback, DRAFT_FEEDBACK});
}

static void reject(Console *console)
{
    ask(console, (Prompt){"Reject", "what should change", .draft = DRAFT_FEEDBACK, .answered = on_feedback},
        ", with feedback:");
}

static bool offers(const Console *console, int key)
{
    const Approval *approval = chosen(console);
    if (key == 'a')
        return !approval || !console->zoomed || count_rows(console) > 1;
    if (!approval)
        return false;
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
            {{'a'}, "a", "next", "Read the next one", approvals_read_next},
            {{'$'}, "$", "budget", "Approve, with a budget", approve_with_budget},
            {{'Y'}, "Y", "always", "Allow a permission for the whole team from now on", approve_always},
            {.label = NULL},
        },
    .rows = count_rows,
    .fill = fill,
    .describe = describe,
    .sift = sift,
    .moved = moved,
    .offers = offers,
};
