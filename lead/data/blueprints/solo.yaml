name: solo
description: One engineer makes a change to one file, and tests it. The gates are its only check.
type: implementation
needs_goal: true
on_failure: escalate

members:
  engineer: {role: engineer, workspace: repo}

tasks:
  build:
    member: engineer
    subject: Make the change
    prompt: |
      Make this change, with its tests: {{goal}}

      You work alone: nobody plans before you, and nobody tests or reviews after you. Read the callers of what
      you change, run the project's tests, and read your diff before you finish.

      Hand over what you changed and why, and the commands that you ran with their results. You are done when
      the change is complete and the tests pass.
