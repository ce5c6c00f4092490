/* The reader of plans in any dialect, on texts in memory. */
#include "base/text_list.h"
#include "lead/plans/steps.h"
#include "tests/unit/unit.h"

static bool parse(const char *text, Plan *plan, Arena *arena, GError **error)
{
    return plan_parse("p", (Bytes){text, strlen(text)}, plan, arena, error);
}

/* "{done} (left-out) key>needed,needed", or the error. */
static const char *steps_of(const char *text, Arena *arena)
{
    Plan plan;
    g_autoptr(GError) error = NULL;
    if (!parse(text, &plan, arena, &error))
        return arena_text(arena, error->message);
    GString *out = g_string_new(NULL);
    LIST_EACH (step, plan.steps) {
        g_string_append_printf(out, step->done ? "{%s}" : step->left_out ? "(%s)" : "%s", step->key);
        LIST_EACH (key, step->after)
            g_string_append_printf(out, "%c%s", key == step->after.items ? '>' : ',', *key);
        g_string_append_c(out, ' ');
    }
    return g_strchomp(arena_take(arena, g_string_free(out, FALSE)));
}

static void assert_noted(const char *text, const char *note, Arena *arena)
{
    Plan plan;
    assert_true(parse(text, &plan, arena, NULL));
    const char *notes = text_list_join(arena, plan.notes);
    assert_string_equal(strstr(notes, note) ? note : notes, note);
}

TEST(each_dialect_gives_the_same_steps_and_keys)
{
    static const char *const PLANS[] = {
        "- [x] Name\n- [ ] Read\n  - [ ] a part\n- [ ] Sum\n",
        "# T\n## Phase 1: A\n- [X] T001 Name\n- [ ] T002 Read\n## Phase 2: B\n- [ ] **T003** [P] Sum\n",
        "- [x] 1. Name\n- [-] 2. All\n- [ ] 2.1 Read\n  - [ ] a part\n- [ ] 3. Sum\n",
        "## Phase 1\n### Task 1: Name ✅\n### Task 2: Read\n#### Step 1: Test\n## Phase 2: Sum\n",
        "# Phase 7\n## Phase 0 — Name\n- [x] a\n## Phase A: Read\n```\n# Phase 9\n```\n## Phase II. Sum\n",
        ("## Goals\n1. Be fast\n## Steps\n1. ~~Name~~\n2. Read\n   1. a part\n3. Sum\n## Verification\n- [ ] "
         "a\n"),
        "## Changes\n### 1. Name (done)\n### 2. Read\n### 3. Sum\n## Risks\n### 1. Delay\n",
        "**Step 1: Name**\nStatus: done\n\n**Step 2: Read**\n\n- [ ] a\n\n**Step 3: Sum**\n",
        ("| Sub-plan | Title | Status |\n|-|-|-|\n| SP1 | Name | Merged |\n| SP2 | Read | |\n| SP3 | Sum | "
         "todo |\n"),
        "- [x] Phase 1: Name\n## Phase 1: Name\n## Phase 2: Read\n## Phase 3: Sum\n## Tests\n### Phase 2\n",
        "## Phase 1: All\n## Phase 2: More\n## Task 1: Name — DONE\n## Task 2: Read\n## Task 3: Sum\n",
        ("| Phase | Name |\n|-|-|\n| 1 | Name |\n| 2 | Read |\n| 3 | Sum |\n\n"
         "| Phase | Days | Status |\n|-|-|-|\n| 1 | 2 | done |\n| Total | 9 | |\n"),
        "# Plan\nThese:\n0. Name (done)\n1. Read\n2. Sum\n",
        "## Phase 1: Name ✅\n## Phase 2: Read\n## Phase 3: Sum\n## Sprint 1: All\n",
        "# Fix plan\n## 1. Name [done]\n## 2. Read\n## 3. Sum\n",
        "## 1. Phase 0: Name ✅\n## 2. Phase 1: Read\n## 3. Phase 2: Sum\n",
        "## 阶段 1：Name（已完成）\n## 阶段 2：Read\n## 阶段 3：Sum\n",
        "## Fase 1 - Name\n| Ok | What |\n|-|-|\n| `[x]` | a |\n## Fase 2 - Read\n## Fase 3 - Sum\n",
        "## Phase 1: Name\n### a ✅\n### b ✅\n## Phase 2: Read\na\nb\nc\nd\n## Phase 2.5: Sum\n",
        "## Phase 0: Name ✅\n## ✅ Checklist\n### Phase 1: Read\n- [ ] a\n### Phase 2: Sum\n- [ ] a\n",
        "## Day 1: Name ✅\n## Day 2: Read\na\nb\nc\nd\n## Day 3: Sum\n## Ready?\n- [ ] a\n- [ ] b\n- [ ] c\n",
        "# Plan\n## A. Input\n### A1. Name (done)\n### A2. Read\n## B. Output\n### B1. Sum\n",
        ("## Problems\n### 1. Slow\n### 2. Old\n### 3. Big\n## Input\n### 1. Name\nStatus: done\n"
         "### 2. Read\nStatus: open\n## Output\n### 3. Sum\nStatus: open\n"),
        "| # | Title | Status |\n|-|-|-|\n| 01 | Name | done |\n| 02 | Read | |\n| 03 | Sum | |\n",
        "## Phase 1: Name ✅\n## Phase 2: Read\n## Phase 3: Sum\n## Log\n### Phase 2: How we read\n",
        "Soon\n===\n\n* ~~Name~~\n* Read\n  * a part\n\nThen\n===\n\n* Sum\n",
        "# Shop\n## Page 1: Name (done)\n## Page 2: Read\n## Page 3: Sum\n",
        "# Plan\n## F1 Name — ✅ tested\n## F2 Read — ⬜\n## F3 Sum — ⬜\n",
        "## Track A. Name (done)\n## Track B. Read\n## Track B checklist\n## Track C. Sum\n",
        "[x] Name\n[ ] Read\n\n[ ] Sum\n",
        "# Roadmap\n## v1.0 - Name (done)\n## v1.1 - Read\n## v2.0 - Sum\n",
        "## Part A: Name (done)\n## Part B: Read\n## Part C: Sum\n",
        "## Past\n### Phase 3: Name ✅\n## Now\n### Phase 1: Read\n### Phase 2: Sum\n",
        "## A. Name (done)\n## B. Read\n## C. Sum\n",
        ("## Rules\n### Phase 1 habits\n## Roadmap\n### Phase 0: Name ✅\n### Phase 1: Read\n"
         "### Phase 2: Sum\n"),
        ("## Work\n### Phase 1: Name ✅\n### Phase 2: Read\n### Phase 3: Sum\n## Rollout\n### Step 1: Pilot\n"
         "### Step 2: All\n"),
        "## Implemented changes\n### 1. Name\n## Changes\n### 2. Read\n### 3. Sum\n",
        "| Phase | Name | 状态 |\n|-|-|-|\n| 5.0-1 | Name | done |\n| 5.0-2 | Read | |\n| 5.0-3 | Sum | |\n",
        "## Phases\n### Name (done)\n### Read\n### Sum\n",
        "# TODO\n## Input\n- ~~Name~~\n- Read\n## Output\n- Sum\n",
        "## Epic 0: Name\n- [x] a\n## Phase 1: Read\n- [ ] a\n## Phase 2: Sum\n",
        "| Sub-plan | Status |\n|-|-|\n| [Name](a.md) | ✅ |\n| Read | |\n| Sum | |\n",
        "\xef\xbb\xbf## Done\r\n* Name\r\n## To do\r\n* Read\r\n* Sum\r\n",
        ("{\"id\":\"name\",\"title\":\"a\",\"status\":\"closed\"}\n\n{\"id\":\"sum\",\"title\":\"c\","
         "\"dependencies\":"
         "[{\"depends_on_id\":\"read\",\"type\":\"blocks\"}]}\r\n{\"id\":\"read\",\"title\":\"b\"}"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(PLANS); i++) {
        const char *steps = steps_of(PLANS[i], arena);
        assert_string_equal(g_str_equal(steps, "{name} read sum>read") ? PLANS[i] : steps, PLANS[i]);
    }
}

TEST(keys_tell_equal_long_and_foreign_titles_apart)
{
    Plan plan;
    const char *start = repeated(arena, "word ", 20);
    assert_true(
        parse(arena_printf(arena, "- [ ] Test\n- [ ] test!\n- [ ] %sa\n- [ ] %sb\n- [ ] 読む\n- [ ] 書く\n",
                           start, start),
              &plan, arena, NULL));
    TextList keys = {0};
    LIST_EACH (step, plan.steps) {
        assert_false(text_list_has(keys, step->key));
        *LIST_PUSH(arena, &keys) = step->key;
    }
    assert_int_equal(keys.len, 6);
}

TEST(marks_and_dependencies_change_the_order)
{
    static const char *const CASES[][2] = {
        {"## A\n- [ ] T01 a\n- [ ] T02 [P] b\n- [x] T03 [P] c\n- [ ] T04 [P] d\n## B\n- [ ] T05 [P] e\n",
         "a b>a {c} d>a e>b,d"},
        {"## Task 1: a\n## Task 2: b\nDepends on: none\n## Task 3: c\n**Depends on:** Task 1\n## Task 4: d\n",
         "a b c>a d>b,c"},
        {"- [ ] T01 [US1] a [deferred]\n- [ ] T02 b\n- [ ] T03 c — **DEFERRED: d**\n", "(us1-a) b (c-d)"},
        {"## Task 1: a\nDepends on: Tasks 2-3\n## Task 2: b\n## Task 3: c\n", "b c>b a>b,c"},
        {"Status: Steps 1–2 are complete.\n## Step 1: a\n## Step 2: b\n## Step 3: c\n", "{a} {b} c"},
        {"## Task: a ✅\n## Task: b\n## Task: c\n", "{task-a} task-b task-c>task-b"},
        {"Ship once steps 1–2 are complete.\n## Step 1: a\n## Step 2: b\n", "a b>a"},
        {"# Plan\n## 1. a\n### Tasks\n1. x\n2. y\n## 2. b\n### Tasks\n1. z\n", "a b>a"},
        {"- [ ] Stage 1: a\n- [ ] Stage 1: b\n- [ ] Stage 2: c\n- [ ] d\n",
         "stage-1-a stage-1-b>stage-1-a stage-2-c>stage-1-b d>stage-2-c"},
        {"- [x] 1. a\n- [-] 2. b\n  - [~] 2.1 c\n  - [x]* 2.2 d\n  - [ ]\\* 2.3 e\n- [ ] 3. (P) f\n- [ ] 4. "
         "(P) g\n",
         "{a} c {d} (e) f>c g>c"},
        {"- [ ] 1. All\n  - [ ] 1.1 a\n  - [ ] 1.2 b\n  - [ ]* 1.3 c\n- [ ] 2. Check\n- [ ] 3. More\n  - [ ] "
         "3.1 d\n"
         "  - [ ] 3.2 e\n- [ ] 4. f\n## Graph\n```json\n{\"waves\": [{\"tasks\": [\"1.1\", 3]}, "
         "{\"tasks\": [\"1.2\", \"9\"]},\n{\"tasks\": [\"1.3\"]}, {\"tasks\": [\"4\", \"1.1\"]}]}\n```\n",
         "a d e>d b>a,d,e (c) check>b f>check"},
        {"## Task 1: a\n## Task 2: b\n## Task 3: c\n## Order\n1. Task 3\n2. Task 2, after Task 3\n3. Task "
         "1\n",
         "c b>c a>b"},
        {"# P\nStatus: Complete\n## Task 1: a\n## Task 2: b\n", "{a} {b}"},
        {"# P\n## Status\nShipped in May.\n## Task 1: a\n## Task 2: b\n", "{a} {b}"},
        {"# P\nStatus: Design complete\n## Task 1: a\n## Task 2: b\n", "a b>a"},
        {"---\ntodos:\n- id: a\n  status: completed\n- id: b\n  status: pending\n---\n## Task 1: a\n## Task "
         "2: b\n",
         "a b>a"},
        {"Status: cancelled\n\n- [x] a\n- [ ] b\n", "{a} {b}"},
        {"- [🔄] a\n- [✅] b\n", "a {b}"},
        {"## Wiring\n- [ ] c\n- [ ] d\n- [ ] e\n## Implementation order\n1. a\n2. b\n", "a b>a"},
        {"## 0) Terms\n## 1) Milestone A: a\n## 2) Milestone B: b\n", "a b>a"},
        {"## Phase 1\n- [ ] c\n- [x] d\n- [ ] e\n- [ ] f\n- [ ] T001 a\n## Phase 2\n- [ ] T002 b\n", "a b>a"},
        {"- [ ] a - SKIPPED\n- [ ] b (done)\n", "{a} b"},
        {"## Sprint 10: a\nx\n## Sprint 11: b\n## Flow\n### Phase 1: c\n### Phase 2: d\n", "a b>a"},
        {"{\"id\":\"a\",\"title\":\"a\"}\n{\"id\":\"b\",\"title\":\"b\",\"issue_type\":\"event\"}\n",
         "a {b}"},
        {"Status: done\n\n- [ ] a\n- [ ] b\n", "a b>a"},
        {"## Steps\n### 1. a\n### 2. Verification\n## Verification\n### 3. Validation\n", "a verification>a"},
        {"## Task 1: a\n## Task 2: b\nDependencies: redis\n", "a b>a"},
        {"| Phase | Depends on |\n|-|-|\n| Phase 1: a | - |\n| Phase 2: b | |\n| Phase 3: c | 1, 2 |\n",
         "a b c>a,b"},
        {"- [ ] 1. a\n  - work\n  - [ ]* 1.1 b\n- [ ] 2. c\n  - [ ]* 2.1 d\n  - [ ] 2.2 e\n",
         "a (b) (d) e>a"},
        {"| # | Plan |\n|-|-|\n| 01 | Read |\n| 02 | Print |\n\n- [x] Plan 01: Read\n", "{read} print"},
        {"- [ ] 1. a\n- [ ]* 2. b\n- [ ] 3. c\n- [ ] 4. d (blocked)\n- [ ] 5. e\n", "a (b) c>a (d)>c (e)>d"},
        {"## N. Phases\n### sp1\n- [ ] a\n- [ ] b\n### sp2\nDepends on: sp1\n- [ ] c\n### sp3\n- [ ] d\n",
         "sp1-a sp1-b>sp1-a sp2-c>sp1-a,sp1-b sp3-d"},
        {"{\"tasks\":[{\"id\":1,\"title\":\"a\",\"status\":\"deferred\"},{\"id\":2,\"title\":\"b\","
         "\"dependencies\":[\"1.2\"]},"
         "{\"id\":3,\"title\":\"c\"}]}",
         "(1) (2)>1 3"},
        {"{\"id\":\"e\",\"title\":\"e\",\"issue_type\":\"epic\",\"dependencies\":[{\"depends_on_id\":\"a\","
         "\"type\":\"blocks\"}]}\n"
         "{\"id\":\"b\",\"title\":\"b\",\"dependencies\":[{\"depends_on_id\":\"e\",\"type\":\"parent-child\"}"
         "]}\n"
         "{\"id\":\"a\",\"title\":\"a\",\"dependencies\":[{\"depends_on_id\":\"b\",\"type\":\"related\"}]}\n",
         "a b>a"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_string_equal(steps_of(CASES[i][0], arena), CASES[i][1]);
}

TEST(what_is_left_out_is_noted)
{
    assert_noted("## Task 1: a\n## Task 2: b\n## Extras\n- [ ] c\n- [ ] d\n",
                 "p:4: 'c' is not taken as a step, nor is 1 more", arena);
    assert_noted("## Task 1: a\n## Task 2: b\n## Chore 3: c\n", "p:3: 'Chore 3: c' is not taken", arena);
    assert_noted("- [x] a\n  - [ ] b\n- [ ] c\n", "p:2: 'b' is not taken as a step: its box is open", arena);
    assert_noted("## Task 1: a\n## Task 2: b\nDepends on: Task 9\n", "p:2: the dependency 'Task 9'", arena);
    assert_noted("{\"id\":\"a\",\"title\":\"a\",\"status\":\"odd\"}\n{}",
                 "unknown status, and is taken as open., p:2: a record", arena);
    assert_noted("Why:\n1. a\n2. b\n\nHow:\n1. c\n", "p lists no steps", arena);
    assert_noted("# Plan\n## 1. Goals\n## 2. Parser\n", "p lists no steps", arena);
    assert_noted("# P\nStatus: built\n## Task 1: a\n", "p:2: the file's status suggests", arena);
    assert_noted("{\"tags\":{\"a\":{\"tasks\":[{\"title\":\"a\"}]}},\"b\":{\"tasks\":[{\"title\":\"b\"}]}}",
                 "of the tags b, a, only b", arena);
    assert_noted("# Idea\nSum it.\n", "p lists no steps", arena);
}

TEST(a_doubtful_reading_is_announced_or_left_to_the_architect)
{
    const char *design = repeated(arena, "Words.\n", 20);
    assert_noted(arena_printf(arena, "%s## Ready?\n- [ ] a\n", design), "p lists no steps", arena);
    assert_noted(arena_printf(arena, "%s## Next steps\n1. a\n2. b\n", design), "p:22: it is not certain",
                 arena);
    assert_noted("## Fixes\n1. a\n2. b\n## Changes\n1. c\n", "p:5: the numbers start again", arena);
    assert_noted("## Steps\n1. a\n2. b\n## Changes\n1. c\n", "p:5: these numbers are not taken", arena);
    assert_noted(arena_printf(arena, "%s\n| Plan | What |\n|-|-|\n| 1 | a |\n| 2 | b |\n", design),
                 "it is not certain", arena);
    assert_noted("## Phase 1: a\n- ✅ b\n## Phase 2: c\n", "all that it lists has a tick", arena);
    assert_noted("## Phase 1: a\n## Phase 2: b\n## Risks\nPhase 1 ✅\n", "p:4: this line suggests", arena);
    assert_noted("## Stage 1: Read\n## Stage 2: Parse\n## Stage 3: Print\n## Schedule\n"
                 "- Stage 1: Trial\n- Stage 2: Beta\n- Stage 3: Launch\n",
                 "p:5: from here the steps' labels have other titles", arena);
    assert_noted("| Batch | Title |\n|-|-|\n| Audit | a |\n| A | b |\n| B | c |\n", "p:3: 'Audit' is not",
                 arena);
    assert_noted(arena_printf(arena, "%s## Task 1: caf\xe9\n", design), "1 step is open", arena);
}

TEST(a_clearly_better_reading_wins_and_a_close_one_is_named)
{
    const char *phases = "## Rollout\n### Phase 1: Pilot\n### Phase 2: All\n";
    const char *body = repeated(arena, "Words.\n", 5);
    const char *work = arena_printf(
        arena, "%s## Theme\n### 1. Add a\n%s### 2. Move b\n%s## Pages\n### 3. Fix c\n", phases, body, body);
    assert_string_equal(steps_of(work, arena), "add-a move-b>add-a fix-c>move-b");
    assert_noted(work, "p:2: the file could also be read as a plan with Phase headings", arena);
    const char *close =
        arena_printf(arena, "%s## Theme\n### 1. Add a\n### 2. Move b\n### 3. Fix c\n", phases);
    assert_string_equal(steps_of(close, arena), "pilot all>pilot");
    assert_noted(close, "p:5: the file could also be read as a plan with numbered headings", arena);
    assert_string_equal(steps_of("## Approach\n1. Add a\n2. Move b\n3. Fix c\n", arena),
                        "add-a move-b>add-a fix-c>move-b");
    assert_noted("| Phase | Name |\n|-|-|\n| 1 | a |\n| 2 | b |\n## More\n- [ ] c\n- [ ] d\n- [ ] e\n",
                 "p:3: the file could also be read as a table", arena);
    assert_noted("## Task 1: a\n## Task 2: b\n## Order\nTask 2, then Task 1\n",
                 "p:3: 'Order' is not used, and may put 'Task 1: a' later", arena);
    assert_noted("# Plan\n## 1. Layout\n## 2. Index\n## 3. Menu\n",
                 "p:2: these sections may describe the work", arena);
    assert_noted("## How it works\n1. Add a\n2. Move b\n3. Fix c\n", "p lists no steps", arena);
    assert_noted("## Phase 1: a\n## Phase 2: b ✅\n", "p:2: 'Phase 2: b ✅' is taken as done because", arena);
    assert_noted("| Stage | Status |\n|-|-|\n| Read | |\n| Sum | |\n\n| Stage | Why |\n|-|-|\n| Print | |\n",
                 "p:8: 'Print' is not taken", arena);
}

TEST(what_the_reader_has_not_accounted_for_is_noted)
{
    static const char *const CASES[][2] = {
        {"## Phase 1: a\n- [ ] b\n- [x] c\n## Phase 2: d\n", "p:2: 'Phase 1: a' is taken as one step"},
        {"## Phase 1: a\n## Phase 2: b\n### Phase 2a: c\n### Phase 2b: d\n",
         "p:2: each part of 'Phase 2: b'"},
        {"- [ ] 1. a\n- [ ]* 2. b\n- [ ]* 3. c\n",
         "p:2: '2. b' is left out: it is marked 'optional'. The same goes for 1 more."},
        {"Steps 1-2 are done.\n## Step 1: a\n## Step 2: b\n", "p:1: because of this line, the steps from"},
        {"- [ ] a\n- [ ] b (parked)\n", "p:2: 'parked' may be a status"},
        {"## Task 1: a\nStatus: icebox\n## Task 2: b\n", "p:1: 'icebox' may be a status"},
        {"- [ ] a\n- [?] b\n- [ ] c\n", "p:2: '[?] b' is not taken"},
        {"## Task 1: a\n## Task 2: b\n## Log\n- [x] the first\n", "p:4: this tick belongs to no step"},
        {"## Task 1: a\n## Task 2: b\n## Done criteria\n- [x] c\n", "p:4: this tick belongs to no step"},
        {"- [ ] a\n## Gate\n- [ ] b\n", "p:3: these checkboxes are taken as steps"},
        {"## Task 1: a\n## Task 2: b\n## Order\nDo b first.\n", "p:3: 'Order' is not used"},
        {"## Task 1: a\n## Task 2: b\n## Dependencies\nTask 1 needs b.\n", "p:3: 'Dependencies' is not used"},
        {"## Task 1: a\n## Task 2: b\n## Dependencies\nTask 1 needs Task 2.\n", "may put 'Task 1: a' later"},
        {"## Task 1: a\n## Task 2: b\n## Order\n1. Task 2\n2. Task 1\n",
         "p:3: the steps run in the order that"},
        {"# P\nStatus: done\n## Task 1: a\n", "p:2: because of this status, every step is taken as done"},
        {"## Task 1: a\n## Task 2: b\n## Remaining\n- Add c\n", "p:4: 'Add c' is not taken"},
        {"| Time | What |\n|-|-|\n| Noon | a |\n| One | b |\n| Two | c |\n", "p:3: 'Noon' is not taken"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_noted(CASES[i][0], CASES[i][1], arena);
}

TEST(a_clean_plan_has_only_its_summary)
{
    static const char *const PLANS[] = {
        "- [ ] a\n  - [ ] b\n  - [ ] c\n- [ ] d (planned)\n",
        "## Phase 1: a\n- [ ] T001 b\n- [ ] T002 c\n## Dependencies & Execution Order\n- Phase 1: first\n",
        ("## Task 1: a\n- [ ] b\n- [ ] c\n## Task 2: d\n## Dependencies\n- redis\n## Order\n1. Task 1\n2. "
         "Task 2\n"),
        "* Add a\n* Fix b\n",
        ("## Task 1: a\n## Task 2: b\n## Dependency graph\n```\nTask 1 -> Task 2\n```\n## Done criteria\n"
         "- [ ] c\n"),
        "- [ ] T001 a\n- [ ] T002 b\n## Notes\n- [P] tasks = different files\n",
        ("## Option A: x\n## Phase 1: a\n- [ ] b\n- [ ] c\n## Phase 2: d\n## Success criteria\n- [ ] It "
         "works\n"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(PLANS); i++) {
        Plan plan;
        assert_true(parse(PLANS[i], &plan, arena, NULL));
        assert_string_equal(text_list_join(arena, plan.notes), plan.notes.items[0]);
    }
}

TEST(a_contradiction_or_a_broken_file_is_refused_with_its_line)
{
    static const char *const CASES[][2] = {
        {"## Task 1: a\nDepends on: 2\n## Task 2: b\nDepends on: 1\n",
         "p:3: 'Task 2: b' and 'Task 1: a' wait for each other"},
        {"{\"id\":\"a\",\"title\":\"a\"}\n{\"id\":\n\nx", "p:4: this is not JSON"},
        {"{\"name\":\"a package\"}", "p: this JSON has no tasks"},
        {" \n", "p: there is nothing to do"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const char *message = steps_of(CASES[i][0], arena);
        assert_string_equal(g_str_has_prefix(message, CASES[i][1]) ? CASES[i][1] : message, CASES[i][1]);
    }
    assert_non_null(
        strstr(steps_of(repeated(arena, "- [ ] a\n", 10001), arena), "p:10001: a plan is limited"));
}

int main(void)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_gives_the_same_steps_and_keys),
        cmocka_unit_test(keys_tell_equal_long_and_foreign_titles_apart),
        cmocka_unit_test(marks_and_dependencies_change_the_order),
        cmocka_unit_test(what_is_left_out_is_noted),
        cmocka_unit_test(a_doubtful_reading_is_announced_or_left_to_the_architect),
        cmocka_unit_test(a_clearly_better_reading_wins_and_a_close_one_is_named),
        cmocka_unit_test(what_the_reader_has_not_accounted_for_is_noted),
        cmocka_unit_test(a_clean_plan_has_only_its_summary),
        cmocka_unit_test(a_contradiction_or_a_broken_file_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
