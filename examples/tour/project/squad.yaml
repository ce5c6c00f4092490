name: scripted-tour
description: The squad of `lead tour`. Its agents are scripted, and no model runs.
needs_goal: true
vars: {pause: 2}  # seconds between an agent's steps, so that a person can follow them
gates: [sh test.sh]

members:
  coder: {role: engineer, workspace: repo, agent: command, argv: [sh, scripted-agent.sh]}
  writer: {role: engineer, workspace: repo, agent: command, argv: [sh, scripted-agent.sh]}
  reviewer: {role: reviewer, workspace: repo, agent: command, argv: [sh, scripted-agent.sh]}

tasks:
  code: {member: coder, subject: Change greet.sh, plan: true, prompt: '{{goal}}.'}
  describe: {member: writer, subject: Update the README, prompt: 'Describe this in README.md: {{goal}}.'}
  review: {member: reviewer, subject: Review the work, after: [code, describe], review: {}, prompt: Review it.}
