name: debug
description: Find the cause of a bug, make the smallest fix, add a regression test, review it and merge it.
type: debug
needs_goal: true
on_failure: escalate

members:
  architect: {role: architect, workspace: repo}
  researcher: {role: researcher, model: sonnet, workspace: repo}
  fixer: {role: engineer, workspace: repo}
  tester: {role: tester, workspace: repo}
  reviewer: {role: reviewer, workspace: repo}

tasks:
  hypothesis:
    member: architect
    subject: Form hypotheses
    prompt: |
      The bug: {{goal}}

      Read the code involved, and name up to three causes that would explain all of the symptoms, the most
      likely first. Create no tasks, and propose no fix yet.

      Hand over each cause, with what would confirm it and what would rule it out. You are
      done when the researcher knows exactly where to look.
  investigate:
    member: researcher
    subject: Investigate
    after: hypothesis
    prompt: |
      The bug: {{goal}}

      Test the architect's hypotheses below against evidence: reproduce the bug, read the logs, and find the
      commit behind it with `git log -S` and `git blame`. Your checkout is read-only, so to run `git bisect` or
      to try something, clone it into /tmp first.

      Hand over, for each hypothesis, whether it is confirmed, ruled out or open, with the evidence; the
      shortest way to reproduce the bug; and anything that fits none of them. You are done when one cause is
      confirmed, or you can say what it would take.
  refine:
    member: architect
    subject: Settle the cause
    after: [hypothesis, investigate]
    saves: plan.md
    prompt: |
      The bug: {{goal}}

      Weigh the researcher's evidence below against your hypotheses, and drop what it does not support. Create
      no tasks.

      Hand over the cause, with its file and line; the smallest change that removes the cause and not only the
      symptom; other places with the same mistake; and what a regression test must show. You are done when the
      fixer could begin without asking you.
  fix:
    member: fixer
    subject: Fix the bug
    after: [investigate, refine]
    prompt: |
      The bug: {{goal}}

      Make the smallest change that removes the cause named below. Tidy nothing else. Reproduce the bug before
      your change and after it; if the cause turns out to be another, fix that one and say so.

      Hand over the change, why it works, and what you saw before and after. You are done when the bug no
      longer shows and the existing tests pass.
  test:
    member: tester
    subject: Add a regression test
    after: [refine, fix]
    retest: without_gates
    prompt: |
      The bug, which your checkout has a fix for: {{goal}}

      Add a regression test in this project's own way. Show that it fails without the fix, by taking the fix
      out for a moment, and that it passes with it. Leave no change but to tests. If the bug still shows with the
      fix, fail this task and name the file and line of the fault: its author fixes it, and you then test again.

      Hand over the test, and the commands that you ran with their results. You are done when the fix is back
      in place and the whole suite passes.
  review:
    member: reviewer
    subject: Review the fix
    after: [refine, fix, test]
    review: {}
    prompt: |
      Review the fix and its test for: {{goal}}

      Your inputs are the cause and the reports below, and the diff from the commit that the team began at.
      Judge whether it removes the cause, whether it changes more than it must, and whether the test would catch
      the bug's return. If an earlier review is among your inputs, check first that its findings have been dealt
      with. Nothing is merged unless you approve.

      Hand over your findings and your verdict. You are done when you have read the whole diff.
