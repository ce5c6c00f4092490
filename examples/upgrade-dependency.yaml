# Upgrades one dependency. You approve the plan before anything changes, and a reviewer reads the result.
#
#   lead run upgrade-dependency.yaml 'express 5'
description: Upgrade one dependency, with an approved plan and a review.
type: implementation
needs_goal: true
on_failure: escalate

members:
  engineer: {role: engineer, workspace: repo}
  reviewer: {role: reviewer, workspace: repo}

tasks:
  upgrade:
    member: engineer
    subject: Upgrade the dependency
    plan: true
    prompt: |
      Upgrade this dependency: {{goal}}

      Your plan must list each breaking change between the two versions that affects this project, with the
      files that it affects. Change the lock file only with the package manager, and upgrade nothing else.
      If the upgrade would drop support for a platform, ask the lead first.

      You are done when the tests pass with no new warnings about deprecation.
  review:
    member: reviewer
    subject: Review the upgrade
    after: upgrade
    review: {}
    prompt: |
      Review the upgrade of: {{goal}}

      Search for uses of the dependency that the change has missed. Request changes if a test was weakened
      or skipped, or if the lock file has changes that the upgrade does not need.
