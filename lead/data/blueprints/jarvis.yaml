name: jarvis
description: 'A brief on the state of this project: its history, its code, its numbers, and its CI and services.'
type: research
on_failure: escalate

members:
  researcher: {role: researcher, workspace: project}
  engineer: {role: engineer, read_only: true, workspace: project}
  analyst: {role: engineer, read_only: true, workspace: project}
  coordinator: {role: coordinator, workspace: project}
  synthesizer: {role: synthesizer, workspace: project}

tasks:
  history:
    member: researcher
    subject: Report on the history and the docs
    prompt: |
      Report on where this project has been heading. Read the recent commits, the unmerged branches, and the
      documents, plans and changelog. If the team has a goal, keep to what bears on it. Change nothing.

      Hand over, in under 400 words: what has changed lately, what is begun and not finished, and where the
      documents no longer match the code, each with its commit or file. You are done when you have covered the
      last month, or the last 50 commits.
  code:
    member: engineer
    subject: Report on the code
    prompt: |
      Report on the state of the code; this task changes nothing. Read the main paths, the parts that change
      most often, and any uncommitted work. If the team has a goal, keep to what bears on it.

      Hand over, in under 400 words: how it is laid out, what is fragile, duplicated or marked as unfinished,
      and the three most valuable repairs, each with its file and line. You are done when you have read
      the code behind each claim.
  metrics:
    member: analyst
    subject: Report on the numbers
    prompt: |
      Measure this project; this task changes nothing. Count what can be counted here: its size, its tests, the
      files that change most, its dependencies, and any figures that it records itself, such as coverage or
      benchmarks. If the team has a goal, keep to what bears on it.

      Hand over, in under 400 words: each figure with the command that gave it, and its trend where the history
      shows one. Estimate nothing. You are done when you have said which figures call for action.
  operations:
    member: coordinator
    subject: Report on CI and services
    prompt: |
      Report on how this project is built, checked and run. Read its CI, container and deployment files, and
      look at the state of whatever you can reach without credentials. Start, stop and change nothing. If the
      team has a goal, keep to what bears on it.

      Hand over, in under 400 words: what runs, what is broken or out of date, and what you could not see. If
      the project has no CI or services, say so. You are done when each claim has its source.
  brief:
    member: synthesizer
    subject: The brief
    after_end: [history, code, metrics, operations]
    reports: true
    prompt: |
      Write a brief on this project from the four reports below, for someone who has two minutes. If the team
      has a goal, answer that first.

      Hand over the brief as your result: the state of things in three sentences, then what needs attention,
      the most urgent first, then the next three steps. Name any report that is missing. You are done when it
      fits on one screen.
