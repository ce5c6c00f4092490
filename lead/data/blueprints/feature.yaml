name: feature
description: Plan a feature, build its two sides in parallel, test it, review it and merge it.
type: implementation
needs_goal: true
on_failure: escalate

members:
  architect: {role: architect, workspace: repo}
  backend: {role: engineer, workspace: repo}
  frontend: {role: engineer, workspace: repo}
  tester: {role: tester, workspace: repo}
  reviewer: {role: reviewer, workspace: repo}

tasks:
  plan:
    member: architect
    subject: Plan the feature
    saves: plan.md
    prompt: |
      Plan how to add this feature: {{goal}}

      Two engineers will build it side by side, each in a checkout that does not see the other's work.
      `backend` takes the core: logic, data, and whatever other code calls. `frontend` takes what people
      touch: pages, a command line, configuration, documentation. Draw the line wherever it suits this
      project, give each file to one of them, and define exactly the interfaces where they meet.

      If one of them has nothing to do, find that task with TaskList and call TaskUpdate on it with the status
      `deleted`, so that no agent is started for it. The tasks exist already; create none.

      Hand over the plan as your result, with a part for `backend`, a part for `frontend`, and what the tester
      should prove. You are done when each could begin without asking you.
  backend:
    member: backend
    subject: Build the core
    after: plan
    optional: true
    prompt: |
      You are `backend`. Build your part of the architect's plan below, for: {{goal}}

      `frontend` is building the other part at the same time, so keep to your files and to the interfaces as
      the plan defines them. If one must change, tell `frontend` at once. If the plan gives you nothing, change
      nothing and say so.

      Hand over what you built, how to call it, and anything that you did differently from the plan. You are
      done when your part works and the existing tests pass.
  frontend:
    member: frontend
    subject: Build what people use
    after: plan
    optional: true
    prompt: |
      You are `frontend`. Build your part of the architect's plan below, for: {{goal}}

      `backend` is building the other part at the same time, and you will not see it: write against the
      interfaces as the plan defines them, and keep to your files. If the plan gives you nothing, change nothing
      and say so.

      Hand over what you built, what you could not try without the other part, and anything that you did
      differently from the plan. You are done when your part is complete and the existing tests pass.
  test:
    member: tester
    subject: Test the feature
    after: [plan, backend, frontend]
    retest: without_gates
    prompt: |
      Your checkout has both engineers' work on: {{goal}}

      The two parts have never run together. Write the tests that the plan below asks for, in this project's own way, and
      cover the places where the two parts meet, the failures and the edges. Change only tests. If the feature
      itself is wrong, fail this task and name the file and line of each fault: its author fixes it, and you
      then test again.

      Hand over the tests that you added, the commands that you ran with their results, and what is still
      untested. You are done when the whole suite passes, and your tests would fail without the feature.
  review:
    member: reviewer
    subject: Review the feature
    after: [plan, backend, frontend, test]
    review: {}
    prompt: |
      Review all of the team's work on: {{goal}}

      Your inputs are the plan, what the others report below, and the diff from the commit that the team began
      at. If an earlier review is among them, check first that each of its findings has been dealt with.
      Nothing is merged unless you approve.

      Hand over your findings and your verdict. You are done when you have read the whole diff.
