name: implement
description: An architect splits the work into tasks, implementers do them in parallel, and each is reviewed.
type: implementation
needs_goal: true
on_failure: escalate

members:
  architect: {role: architect, workspace: repo}
  implementer: {role: engineer, count: 3, workspace: repo}
  reviewer: {role: reviewer, workspace: repo}

tasks:
  design:
    member: architect
    subject: Split the work into tasks
    saves: plan.md
    prompt: |
      Split this into tasks for the implementers: {{goal}}

      Build on any earlier result below. Create each task with TaskCreate, and as few as the work needs; nothing
      is built unless you create at least one. Give each the `paths` that it will change, which must not overlap
      another's, and a description that says what to build, which tests to add, and when it is done. Tasks run
      side by side, each in a checkout of its own. One that needs another's code must wait for it: say so with
      TaskUpdate and `addBlockedBy`. Every task is reviewed, so create none for that.

      Hand over the design as your result, with the interfaces between the tasks; every implementer reads it.
      You are done when every requirement belongs to a task.
    follow_up:
      when: request
      member: implementer
      reviewed_by:
        member: reviewer
        prompt: |
          Review one task of the team's work on: {{goal}}

          The task is below, with its author's report and the command that shows its changes. TaskGet has what it
          was asked to do, and the scratchpad's plan.md has the design. Judge that task alone: other parts may not
          be built yet. If an earlier review is among your inputs, check first that its findings have been dealt
          with. Nothing is merged unless you approve.

          Hand over your findings and your verdict. You are done when you have read all of its changes.
