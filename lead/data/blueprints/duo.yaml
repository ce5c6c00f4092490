name: duo
description: An engineer makes a change to a few files, and a tester proves it.
type: implementation
needs_goal: true
on_failure: escalate

members:
  engineer: {role: engineer, workspace: repo}
  tester: {role: tester, workspace: repo}

tasks:
  build:
    member: engineer
    subject: Make the change
    prompt: |
      Make this change: {{goal}}

      It is small, so there is no architect: read the files and their callers, and decide how to do it. The
      tester writes the new tests after you.

      Hand over what you changed and why, how to call it, and what the tester should prove. You are done when
      the change is complete and the existing tests pass.
  test:
    member: tester
    subject: Test the change
    after: build
    retest: always
    prompt: |
      Your checkout has the engineer's work on: {{goal}}

      Begin from the engineer's report below, and read the diff: nobody reviews after you. Write tests in this
      project's own way for the goal, the failures and the edges. Change only tests. If the change is wrong,
      or does not do what was asked, fail this task and name the file and line of each fault: the engineer
      fixes it, and you then test again.

      Hand over the tests that you added, the commands that you ran with their results, and what is still
      untested. You are done when the whole suite passes, and your tests would fail without the change.
