name: contest
description: Several agents each solve the goal alone, and a judge who does not know them picks the best.
type: implementation
needs_goal: true
on_failure: escalate

members:
  # --agents names the entrants. Without it, two of your usual agent compete.
  entrant: {role: engineer, workspace: repo, count: 2, each_agent: true, isolated: true}
  judge: {role: judge, workspace: repo, isolated: true}

tasks:
  solve:
    member: entrant
    subject: Make the change
    prompt: |
      Make this change, with its tests: {{goal}}

      Others are making the same change, each alone. A judge will compare the diffs for correctness, then tests,
      then simplicity, and keep one. The judge sees only your files, and must not learn who wrote them, so put
      your name or your model's name in none of them. Read the callers of what you change, run the project's
      tests, and read your diff before you finish.

      Hand over what you changed and why, and the commands that you ran with their results. You are done when
      the change is complete and the tests pass.
  judge:
    member: judge
    subject: Pick the best entry
    after_end: solve
    picks_one: true
    reports: true
    prompt: |
      Each entry below is an attempt at this goal, and has passed the team's gates: {{goal}}

      Hand over the winner and your reasons, which the user reads. You are done when you have read every entry
      and picked one.
