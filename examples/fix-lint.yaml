# Runs the linter, and starts an agent only if the linter fails. So a clean project costs nothing.
# Put your own command in place of both `make lint`.
#
#   lead run fix-lint.yaml
description: Run the linter, and have an agent fix what it finds.
type: implementation
gates: [make lint]  # the agent's work is sent back until this passes

members:
  linter: {agent: shell, workspace: repo}
  fixer: {role: engineer, workspace: repo}

tasks:
  lint:
    member: linter
    check: lint
    command: make lint || exit 1  # 1 is a warning, which does not fail the run
    follow_up:
      when: problem
      member: fixer
      subject: Fix what the linter found
      prompt: |
        Fix the causes of the linter's complaints below, without changing behaviour. Do not turn off a
        rule, or add a comment that silences one.
