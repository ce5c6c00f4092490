name: pipeline
description: Research, code, review and verify a small change, one after the other.
type: implementation
needs_goal: true
on_failure: escalate

scratchpad:
  plan.md: |
    # Goal

    {{goal}}

    # Steps

    1. The researcher writes context.md.
    2. The coder makes the change, and writes output.md.
    3. The reviewer writes review.md. Without approval, the run halts here.
    4. The verifier writes verify.md.

members:
  researcher: {role: researcher, workspace: repo}
  coder: {role: engineer, workspace: repo}
  reviewer: {role: reviewer, workspace: repo}
  verifier: {role: tester, workspace: repo}

tasks:
  research:
    member: researcher
    subject: Gather the context
    saves: context.md
    prompt: |
      Gather what a coder needs for the goal in the scratchpad's plan.md: {{goal}}

      Hand over as your result, which becomes context.md: the files and functions to change, an existing example
      to follow, the callers and tests that are affected, and the commands that build and test. You are done
      when the coder would not need to search.
  code:
    member: coder
    subject: Make the change
    after: research
    saves: output.md
    prompt: |
      Make this change, with its tests: {{goal}}

      Begin from the researcher's context below, which is also the scratchpad's context.md. A review that does not
      approve halts the run, so read your diff before you finish.

      Hand over as your result, which becomes output.md: what you changed and why, and the commands that you
      ran with their results. You are done when the change is complete and the tests pass.
  review:
    member: reviewer
    subject: Review the change
    after: [research, code]
    saves: review.md
    review: {halts: true}
    prompt: |
      Review the coder's change for: {{goal}}

      Your inputs are context.md and output.md, both below, and the diff. Any verdict but `approve` halts the run
      with nothing merged, so object to faults, not to taste.

      Hand over your findings, your verdict, and a result, which becomes review.md. You are done when you have
      read the whole diff.
  verify:
    member: verifier
    subject: Verify the change
    after: [code, review]
    saves: verify.md
    discards: true
    retest: always
    prompt: |
      Verify that the change does this: {{goal}}

      Your inputs are output.md and review.md, both below. Build it, run the tests, and try the behaviour itself
      as a user would. Write no tests, as whatever you change is thrown away. If it does not work, fail this
      task and say what you saw: the coder fixes it, and you then verify again.

      Hand over as your result, which becomes verify.md: each command that you ran, and what it showed. You are
      done when you have seen each part of the goal work.
