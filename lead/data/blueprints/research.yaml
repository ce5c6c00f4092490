name: research
description: Researchers each pursue one hypothesis, challenge each other's findings, and one answer is drawn.
type: research
needs_goal: true
on_failure: escalate

vars:
  # Two to four, with commas between them. Each gets a researcher.
  hypotheses: >-
    the most obvious answer is the right one,
    the strongest rival to the obvious answer is the right one,
    the question rests on a wrong assumption or leaves out what matters most

members:
  researcher: {role: researcher, count: 2, max_count: 4, workspace: project}
  synthesizer: {role: synthesizer, workspace: project}

tasks:
  investigate:
    member: researcher
    for_each: hypotheses
    as: hypothesis
    one_each: true
    subject: 'Investigate: {{hypothesis}}'
    prompt: |
      The question: {{goal}}

      Your hypothesis: {{hypothesis}}

      Say what that means for this question, then look for evidence for it and against it in the code, the
      history, the documents and, where it helps, the web. Other researchers are pursuing other hypotheses, and
      will attack what you write.

      Hand over numbered findings, each one claim with its source, and say whether your hypothesis held. You are
      done when someone else could check every finding.
  debate:
    member: researcher
    for_each: hypotheses
    as: hypothesis
    one_each: true
    subject: 'Debate: {{hypothesis}}'
    after: investigate
    prompt: |
      The question: {{goal}}

      Below are the findings of all the researchers. Yours are those on this hypothesis: {{hypothesis}}

      Check each finding of the others at its source, and answer it with one of AGREE, CHALLENGE or
      INSUFFICIENT_EVIDENCE. A challenge needs evidence of its own. Withdraw any finding of yours that theirs
      disproves. This is the only round.

      Hand over one line for each: the task and the finding's number, your answer, and the reason. You are done
      when every finding of the others has an answer.
  synthesize:
    member: synthesizer
    subject: The answer
    after: [investigate, debate]
    reports: true
    saves: research.md
    prompt: |
      The question: {{goal}}

      Below are each researcher's findings, and each one's answers to the others. Drop every finding that was
      challenged and that no other researcher agreed with. Mark as uncertain one that only met
      INSUFFICIENT_EVIDENCE.

      Hand over as your result: the answer; the findings that stand, with their sources; those that you dropped,
      with the challenge; and what is still open. You are done when every challenge is accounted for.
