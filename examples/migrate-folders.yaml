# Makes the same change in many folders, with up to four agents side by side. A task locks its folder.
#
#   lead run migrate-folders.yaml 'Replace moment with date-fns' --var folders=api,web
description: Make one change in several folders at once, and review them together.
type: implementation
needs_goal: true
on_failure: escalate
vars: {folders: src}

members:
  engineer: {role: engineer, workspace: repo, max_count: 4}
  reviewer: {role: reviewer, workspace: repo}

tasks:
  migrate:
    member: engineer
    for_each: folders
    as: folder
    subject: Migrate {{folder}}
    paths: ['{{folder}}/**']
    prompt: |
      Make this change in {{folder}}: {{goal}}

      Teammates do the same in other folders, so change nothing outside yours. If a shared file must
      change, say so in your result. You are done when nothing in your folder uses the old way, and its
      tests pass.
  review:
    member: reviewer
    subject: Review all folders together
    after: migrate
    review: {}
    prompt: |
      Review this change in {{folders}}: {{goal}}

      Each folder had an author of its own. Check that they all did it in the same way, that behaviour is
      unchanged, and that any change to a shared file that their results ask for has been made.
