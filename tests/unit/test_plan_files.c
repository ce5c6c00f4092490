/* The two parsers and write-back's edits, on texts in memory. */
#include "base/template.h"
#include "lead/plans/aama_agenda.h"
#include "lead/plans/aama_edit.h"
#include "lead/plans/master.h"
#include "schemas/protocol.h"
#include "tests/unit/unit.h"

#define SECTIONS "## A. Why\nTo sell.\n## B. What\n## F. Where\n"
#define ACTIVE "## Milestone 1: M\n- Status: ACTIVE\n"

static Bytes bytes_of(const char *text)
{
    return (Bytes){text, strlen(text)};
}

/* "sp1(title) path needs>sp2 [open] {done}; ...", or the error. */
static const char *sliced(const char *text, Arena *arena)
{
    MasterPlan plan;
    g_autoptr(GError) error = NULL;
    if (!master_parse("p.md", bytes_of(text), &plan, arena, &error))
        return arena_text(arena, error->message);
    GString *out = g_string_new(NULL);
    LIST_EACH (each, plan.sub_plans) {
        const SubPlan *sub_plan = *each;
        g_string_append_printf(out, "%s%s", out->len ? "; " : "", sub_plan->id);
        const char *facts[] = {sub_plan->title, sub_plan->wave, sub_plan->gate_score};
        for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
            if (facts[i])
                g_string_append_printf(out, "(%s)", facts[i]);
        LIST_EACH (path, sub_plan->paths)
            g_string_append_printf(out, " %s", path->text);
        LIST_EACH (need, sub_plan->needs)
            g_string_append_printf(out, " >%s", need->text);
        LIST_EACH (phase, sub_plan->phases)
            g_string_append_printf(out, phase->done ? " {%s}%s" : " [%s]%s", phase->title,
                                   phase->model ? phase->model : "");
    }
    return arena_take(arena, g_string_free(out, FALSE));
}

TEST(sub_plans_are_known_by_heading_label_row_or_tag)
{
    assert_string_equal(sliced(SECTIONS "### SP-03: Api\n- `a.py` adds `run()`\n- ./b/__init__.py (new)\n"
                                        "### Page (sp30)\n```\nc.tsx\n```\n"
                                        "## N. When\n**Sub-plan 3**\n- [ ] One\n\nsp30 - Other\n1. [X] Two\n",
                               arena),
                        "sp3(Api) a.py b/__init__.py [One]; sp30(Page (sp30)) c.tsx {Two}");
    assert_string_equal(sliced(SECTIONS "Intro\n| File | Sub-plan |\n|---|---|\n| a.c, b.c | sp1, sp2 |\n"
                                        "| `Makefile` | 2 |\n\n- sp1: `sp2/c.c:12`\n- `d.c` (sp2)\n"
                                        "## N. When\n- sp1 - Api\n  - [ ] One\n- [ ] sp2: Two\n",
                               arena),
                        "sp1(Api) a.c b.c sp2/c.c [One]; sp2 a.c b.c Makefile d.c [Two]");
}

TEST(phases_may_be_boxes_rows_headings_or_plain_items)
{
    assert_string_equal(
        sliced(SECTIONS
               "## N. When\n### sp1\n- [ ] Mark it [x] (model: opus)\n  - [ ] a detail\n- A remark\n"
               "### sp2\n| Phase | Work | Status |\n|---|---|---|\n| 1 | Old | Done |\n| 2 | New | |\n"
               "### sp3\n#### Phase 1: Old\n- [x] a\n#### Phase 2: New\n- [x] a\n- [ ] b\n"
               "### sp4\n- Wave: 2\n- First\n- Second\n<!--\n- Third\n-->\n",
               arena),
        "sp1 [Mark it [x] (model: opus)]opus; sp2 {Phase 1: Old} [Phase 2: New]; "
        "sp3 {Phase 1: Old} [Phase 2: New]; sp4(2) [First] [Second]");
}

TEST(facts_come_from_any_section)
{
    assert_string_equal(
        sliced(SECTIONS
               "## H. Waves\n| Id | Wave | Gate score | Depends on |\n|-|-|-|-|\n| sp1 | 1 | 14/15 | - |\n"
               "## N. When\n### sp1\n### sp2\n**Depends on:** SP-01, redis, **Wave:** 2\nGate score: 9\n",
               arena),
        "sp1(1)(14/15); sp2(2)(9) >sp1");
}

TEST(a_heading_or_label_for_several_gives_none_what_is_anothers)
{
    static const char *const SCHEDULES[] = {
        "### Wave 1 (sp1, sp2)\n#### sp1\n- [ ] One\n#### sp2\n- [ ] Two\n",
        "### sp1 & sp2\n- [ ] sp1: One\n- [ ] sp2: Two\n",
        "### sp1\n- [ ] One\n### Later (after sp1)\n#### sp2\n- [ ] Two\n",
        "### sp1\n- [ ] One\n## sp2\n- [ ] Two\n",
        ("| Sub-plans | Task | Reviewed | Status |\n|-|-|-|-|\n"
         "| sp1 (API) | One | ✅ | todo |\n| sp2 | Two |\n"),
    };
    g_autoptr(GRegex) facts = g_regex_new("\\(.\\)", 0, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(SCHEDULES); i++) {
        const char *plan = sliced(arena_printf(arena, SECTIONS "## N. When\n%s", SCHEDULES[i]), arena);
        assert_made(g_regex_replace_literal(facts, plan, -1, 0, "", 0, NULL), "sp1 [One]; sp2 [Two]");
    }
    assert_string_equal(
        sliced(SECTIONS
               "sp1 goes first.\n\n- `a.c` (sp1, sp2)\n- `b.c` calls sp1 (sp2)\n\n"
               "**sp3**\n- NEW: c.c\n- `d.c` (sp1 reads it)\n\n**Shared:**\n- `e.c`\n## N. When\n### sp1\n",
               arena),
        "sp1 a.c; sp2 a.c b.c; sp3 c.c d.c");
}

TEST(a_phase_is_done_if_its_title_or_a_heading_above_says_so)
{
    assert_string_equal(sliced(SECTIONS "## N. When\n### Phase 1 ✅\n- sp1: A\n### Phase 2\n- sp1: B — DONE\n"
                                        "- sp1: Auto-complete (done when fast)\n### sp2 ✅\n- [ ] C\n",
                               arena),
                        "sp1 {A} {B — DONE} [Auto-complete (done when fast)]; sp2(✅) [C]");
}

TEST(no_sub_plan_in_a_list_of_dependencies_is_missed)
{
    assert_string_equal(sliced(SECTIONS "## N. When\n### sp1\n### sp2\n### sp3\nDepends on: sp1 / sp2\n"
                                        "### sp4\nDepends on: sp1-sp3\n",
                               arena),
                        "sp1; sp2; sp3 >sp1 >sp2; sp4 >sp1 >sp2 >sp3");
}

TEST(a_mistake_in_a_master_plan_has_its_line)
{
    assert_string_equal(sliced(SECTIONS "## N. x\n### sp1\n\nDepends on: sp7\n", arena),
                        "p.md:8: sp1 depends on 'sp7', which is not a sub-plan of this plan");
    assert_non_null(strstr(sliced(SECTIONS "caf\xe9\n", arena), "p.md:5: this is not UTF-8"));
}

TEST(a_master_plan_needs_only_sub_plans_in_section_n)
{
    assert_string_equal(sliced("## A. x\n## N. x\n### sp1\n- [ ] One\n", arena), "sp1 [One]");
    assert_string_equal(sliced(SECTIONS "- `a.c` (sp1)\n## N. x\n- [ ] Whose?\n", arena), "");
}

static const char *nested(const char *level, int depth, Arena *arena)
{
    const char *text = "";
    for (int i = 0; i < depth; i++)
        text = arena_printf(arena, "%s%s- x\n", text, repeated(arena, level, (size_t)i));
    return text;
}

TEST(size_and_depth_are_limited)
{
    Markdown markdown;
    GError *error = NULL;
    assert_true(
        markdown_read("p.md", bytes_of(nested("  ", LIMIT_FILE_DEPTH, arena)), &markdown, arena, NULL));
    assert_false(
        markdown_read("p.md", bytes_of(nested("  ", LIMIT_FILE_DEPTH + 1, arena)), &markdown, arena, &error));
    assert_error(&error, ERROR_LIMIT, "p.md:33: this is nested deeper than the limit of 32");
    assert_false(markdown_read("p.md", bytes_of(repeated(arena, ">", 100000)), &markdown, arena, &error));
    assert_error(&error, ERROR_LIMIT, "p.md:1: this is nested deeper");
    assert_false(
        markdown_read("p.md", bytes_of(repeated(arena, "![[]()", 100000)), &markdown, arena, &error));
    assert_error(&error, ERROR_LIMIT, "p.md:1: this paragraph has too many");
    assert_true(
        markdown_read("p.md", bytes_of(repeated(arena, "x", LIMIT_FILE_BYTES)), &markdown, arena, NULL));
    assert_false(markdown_read("p.md", bytes_of(repeated(arena, "x", LIMIT_FILE_BYTES + 1)), &markdown, arena,
                               &error));
    assert_error(&error, ERROR_LIMIT, "p.md is over the limit of 8 MiB");
}

/* "1.1(title) >1.0 85% hard; ...", or the error. */
static const char *planned(const char *text, Arena *arena)
{
    TasksFile tasks;
    Agenda agenda;
    g_autoptr(GError) error = NULL;
    if (!aama_parse("t.md", bytes_of(text), &tasks, arena, &error) ||
        !agenda_make(&tasks, &agenda, arena, &error))
        return arena_text(arena, error->message);
    GString *out = g_string_new(agenda.gated ? "hard" : "");
    LIST_EACH (item, agenda.items) {
        g_string_append_printf(out, "%s%s(%s)", out->len ? "; " : "", item->step->number, item->step->title);
        LIST_EACH (other, item->after)
            g_string_append_printf(out, " >%s", (*other)->number);
        if (item->complexity)
            g_string_append_printf(out, " %d%%", item->complexity);
        g_string_append_printf(out, "%s%s", item->gated ? " hard" : "", item->left_out ? " out" : "");
    }
    return arena_take(arena, g_string_free(out, FALSE));
}

TEST(steps_are_read_in_each_spelling)
{
    assert_string_equal(
        planned("## M1 — Go\n**Status**: `active`\n**Gate:** hard\n---\n"
                "### TASK 1.01 - A\n* __complexity__: 0.9 | Gate: HARD\n"
                "### Step 2: B\nStatus: 🔄 In progress\nOwner: me\nDepends on: Task 1.1\n"
                "### **Substep 1.3.** Été\n- Dependencies:\n  - Steps 1.1-1.2 (both)\n"
                "### 1.4 D\n- Status: Done\n<!-- ### Step 1.5: E -->\n### Notes\n- Status: odd\n",
                arena),
        "hard; 1.1(A) 90% hard; 1.2(B) >1.1; 1.3(Été) >1.1 >1.2");
}

TEST(steps_with_any_number_or_none_run_in_order)
{
    assert_string_equal(planned("## Milestone 2a\nStatus: ACTIVE\n### Step M2a.1: A\n### Step M2a.1.bis: B\n"
                                "### Step M2a.2: C\nDependencies: M2a.1.bis, M3.5\n## Milestone M3.5 ✅\n",
                                arena),
                        "2a.1(A); 2a.1.bis(B); 2a.2(C) >2a.1.bis");
    assert_string_equal(
        planned(ACTIVE "### Sub-steps\n### Sub-step: A\n#### Task: a part\n### B\n- Status: DEFERRED\n"
                       "### C\n- Status: PENDING\n### Notes\nStatus: active\n",
                arena),
        "1.1(A); 1.2(B) out; 1.3(C) >1.1");
    assert_string_equal(planned(ACTIVE "### Step: A\nStatus: BLOCKED\n### Step 1.1: B\nDependencies: None\n"
                                       "### Step 1.2: C\n",
                                arena),
                        "1.1u(A) out; 1.1(B); 1.2(C) >1.1u >1.1 out");
}

TEST(a_hard_gate_is_found_wherever_it_stands)
{
    static const char *const LINES[] = {
        "- Gate: 🔒 HARD",
        "#### Gate: HARD",
        "- Mode: HITL | Gate: HARD",
        "- Complexity: low, Gate: HARD",
        "**Complexity:** low **Gate:** HARD",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(LINES); i++)
        assert_string_equal(planned(arena_printf(arena, ACTIVE "%s\n", LINES[i]), arena), "hard");
}

TEST(a_step_that_is_done_is_not_done_again)
{
    assert_string_equal(planned(ACTIVE
                                "### Step 1.1: A ✅\n### Step 1.2: B\n- Mode: AFK | Status: COMPLETE\n"
                                "### Step 1.3: C\n- ✅ Status: COMPLETE\n### Step 1.4: ✅\n- Status: PENDING\n"
                                "### Step 1.5: E\n- Returns: 200, status: done\n",
                                arena),
                        "1.4(✅); 1.5(E) >1.4");
}

TEST(no_step_in_a_list_of_dependencies_is_missed)
{
    static const char *const LISTS[] = {"Step 1.1 / Step 1.2", "1.1 1.2", "1.1 → 1.2",
                                        "Steps 1.1–1.2 complete", "1.1 — its schema, for the tests, 1.2"};
    const char *steps = ACTIVE "### Step 1.1: A\n- Dependencies: None — first, and alone\n### Step 1.2: B\n"
                               "### Step 1.3: C\n- Dependencies: ";
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++)
        assert_string_equal(planned(arena_printf(arena, "%s%s\n", steps, LISTS[i]), arena),
                            "1.1(A); 1.2(B); 1.3(C) >1.1 >1.2");
}

TEST(what_waits_for_a_step_that_cannot_run_is_left_out)
{
    assert_string_equal(planned(ACTIVE
                                "### Step 1.1: A\n- Dependencies: 1.2\n### Step 1.2: B\n- Status: BLOCKED\n"
                                "### Step 1.3: C\n- Dependencies: M2\n### Step 1.4: D\n- Dependencies: None\n"
                                "## Milestone 2: N\n",
                                arena),
                        "1.1(A) >1.2 out; 1.2(B) out; 1.3(C) out; 1.4(D)");
}

TEST(a_mistake_in_a_tasks_file_has_its_line)
{
    static const char *const CASES[][2] = {
        {ACTIVE "### Step 1.1: A\n\n- Dependencies: Step 1.7\n",
         "t.md:5: 'Step 1.7' is an unknown dependency"},
        {ACTIVE "### Step 1.1: A\n- Status: PENDNG\n", "t.md:4: 'PENDNG' is not a status"},
        {ACTIVE "- Gate: HRAD\n", "t.md:3: 'HRAD' is not a gate"},
        {ACTIVE "### Step 1.1: A\n### Step 1.1: B\n", "t.md:4: there is a step 1.1 already"},
        {ACTIVE "## M2\nStatus: ACTIVE\n", "t.md:3: milestones 1 and 2 are both ACTIVE"},
        {ACTIVE "- Dependencies: M2\n## M2\n",
         "t.md:3: milestone 1 depends on milestone 2, which is PENDING"},
        {ACTIVE "### Step 1.1: A\n```sh\nmake\n### Step 1.2: B\n", "t.md:4: this code fence is not closed"},
        {ACTIVE "### Step 1.1: A\n<details>\n<summary>More</summary>\n### Step 1.2: B\n",
         "t.md:4: this HTML hides the heading on line 6"},
        {ACTIVE "### Step 1.1: A\r\n\r\n</details>\r\n# M2\r\n",
         "t.md:5: this HTML hides the heading on line 6"},
        {ACTIVE "### Step 1.1: A\n<PRE>\nmake\n\n### Step 1.2: B\n", "t.md:4: this HTML is not closed"},
        {ACTIVE "### Step 1.1: A\n<pre>\n# run it\n</pre>\n<!--\n### Step 1.3: C\n-->\n"
                "<details>\n```sh\n# run it\n```\n#5 is its number\n\n### Step 1.2: B\n",
         "1.1(A); 1.2(B) >1.1"},
        {ACTIVE "### Step 1.1: A\n| a | b |\n|-|-|\n| Status | DONE |\n", "t.md:6: a field in a table"},
        {"# Tasks\n## M1\n", "t.md:2: no milestone is ACTIVE"},
        {"### Step 1.1: A\n", "t.md:1: this step is in no milestone"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const char *message = planned(CASES[i][0], arena);
        assert_string_equal(g_str_has_prefix(message, CASES[i][1]) ? CASES[i][1] : message, CASES[i][1]);
    }
}

static void assert_settles(const char *before, const char *after, Arena *arena)
{
    const char *heading = "\xef\xbb\xbf## M1\r\n### Step 1.1: A";
    TasksFile tasks;
    assert_true(
        aama_parse("t.md", bytes_of(arena_printf(arena, "%s%s", heading, before)), &tasks, arena, NULL));
    assert_false(aama_is_settled(aama_find(&tasks, "1.1", false), STEP_COMPLETE, "Fine."));
    Span text = aama_settle(&tasks, aama_find(&tasks, "1.1", false), STEP_COMPLETE, "Fine.", arena);
    assert_string_equal(text.data, arena_printf(arena, "%s%s", heading, after));
    assert_true(aama_parse("t.md", bytes_of(text.data), &tasks, arena, NULL));
    assert_true(aama_is_settled(aama_find(&tasks, "1.1", false), STEP_COMPLETE, "Fine."));
}

TEST(settling_a_step_changes_its_status_and_log_alone)
{
    assert_settles("\r\n- **Status:** pending <!-- c -->  \n- **Result Log:**\r\n\r\nText",
                   "\r\n- **Status:** COMPLETE <!-- c -->  \n- **Result Log:** Fine.\r\n\r\nText", arena);
    assert_settles("\nMode: AFK · Status: PENDING, Gate: SOFT\nResult Log:",
                   "\nMode: AFK · Status: COMPLETE, Gate: SOFT\nResult Log: Fine.", arena);
    assert_settles("\nResult Log: _TBD_\nStatus: **PENDING**", "\nResult Log: Fine.\nStatus: **COMPLETE**",
                   arena);
    assert_settles("\n- Status:\n- Result Log: Tried\n  twice.\n",
                   "\n- Status: COMPLETE\n- Result Log: Tried\n  twice. Then: Fine.\n", arena);
    assert_settles("\n- Status: ACTIVE\n- Result Log:\n  - Status: 500\n",
                   "\n- Status: COMPLETE\n- Result Log:\n  - Status: 500\r\n  - Then: Fine.\n", arena);
}

TEST(a_missing_field_is_added_in_the_style_of_the_others)
{
    assert_settles("", "\r\n- Status: COMPLETE\r\n- Result Log: Fine.", arena);
    assert_settles("\r\n\r\n* **Gate:** SOFT\r\n",
                   "\r\n\r\n* **Status:** COMPLETE\r\n* **Gate:** SOFT\r\n* **Result Log:** Fine.\r\n",
                   arena);
}

TEST(a_log_gets_each_entry_once)
{
    Span text = log_append((Span){"a\r\nb", strlen("a\r\nb")}, "## c\nd", true, arena);
    assert_string_equal(text.data, "a\r\nb\r\n\r\n## c\r\nd\r\n");
    assert_string_equal(log_append(text, "## c\nd", true, arena).data, text.data);
    assert_string_equal(log_append((Span){"", 0}, "e", true, arena).data, "e\n");
    assert_string_equal(log_words("x\n### Step 9.9 <!-- y", arena), "x ### Step 9.9 &lt;!-- y");
    assert_string_equal(log_words("a <details> b `Vec<T>` 1 < 2", arena), "a &lt;details> b `Vec<T>` 1 < 2");
}

TEST(an_escaped_template_renders_as_its_text)
{
    const char *text = "{{goal}} {{{a}}} {{{{ b }} {";
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    assert_made(template_render(arena_take(arena, template_escape(text)), values, NULL), text);
}

int main(void)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sub_plans_are_known_by_heading_label_row_or_tag),
        cmocka_unit_test(phases_may_be_boxes_rows_headings_or_plain_items),
        cmocka_unit_test(facts_come_from_any_section),
        cmocka_unit_test(a_heading_or_label_for_several_gives_none_what_is_anothers),
        cmocka_unit_test(a_phase_is_done_if_its_title_or_a_heading_above_says_so),
        cmocka_unit_test(no_sub_plan_in_a_list_of_dependencies_is_missed),
        cmocka_unit_test(a_mistake_in_a_master_plan_has_its_line),
        cmocka_unit_test(a_master_plan_needs_only_sub_plans_in_section_n),
        cmocka_unit_test(steps_with_any_number_or_none_run_in_order),
        cmocka_unit_test(size_and_depth_are_limited),
        cmocka_unit_test(steps_are_read_in_each_spelling),
        cmocka_unit_test(a_hard_gate_is_found_wherever_it_stands),
        cmocka_unit_test(a_step_that_is_done_is_not_done_again),
        cmocka_unit_test(no_step_in_a_list_of_dependencies_is_missed),
        cmocka_unit_test(what_waits_for_a_step_that_cannot_run_is_left_out),
        cmocka_unit_test(a_mistake_in_a_tasks_file_has_its_line),
        cmocka_unit_test(settling_a_step_changes_its_status_and_log_alone),
        cmocka_unit_test(a_missing_field_is_added_in_the_style_of_the_others),
        cmocka_unit_test(a_log_gets_each_entry_once),
        cmocka_unit_test(an_escaped_template_renders_as_its_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
