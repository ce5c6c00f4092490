# Each line is a keyword and then its inflections. They match whole words, in any case.
# To change them, copy this file to ~/.config/squadbus/keywords.yaml. A table that the copy leaves out is
# taken from here.

# What `lead launch` takes a goal for. Research and implementation words together make it hybrid.
types:
  research:
    words:
      - research researches researched researching
      - investigate investigates investigated investigating
      - explore explores explored exploring
      - compare compares compared comparing
      - analyze analyzes analyzed analyzing analyse analyses analysed analysing analysis
      - evaluate evaluates evaluated evaluating
  implementation:
    words:
      - implement implements implemented implementing
      - build builds built building
      - create creates created creating
      - fix fixes fixed fixing
      - refactor refactors refactored refactoring
      - deploy deploys deployed deploying
      - migrate migrates migrated migrating
  review:
    words:
      - review reviews reviewed reviewing
      - audit audits audited auditing
      - check checks checked checking
      - validate validates validated validating
      - assess assesses assessed assessing

# The tier of a task from a plan, the lowest first. The highest that matches wins; with none, sonnet.
tiers:
  haiku:
    words:
      - search searches searched searching
      - validate validates validated validating
      - check checks checked checking
      - audit audits audited auditing
      - verify verifies verified verifying
      - lint lints linted linting
      - scan scans scanned scanning
  sonnet:
    words:
      - implement implements implemented implementing
      - fix fixes fixed fixing
      - test tests tested testing
      - refactor refactors refactored refactoring
      - create creates created creating
      - add adds added adding
      - enhance enhances enhanced enhancing
  opus:
    words:
      - architect architects architected architecting
      - design designs designed designing
      - plan plans planned planning
      - ultrathink ultrathinks ultrathinking
      - cross-system
      - orchestrate orchestrates orchestrated orchestrating

# Who gets a task of `lead do`. The domain with most matches wins.
domains:
  backend:
    role: engineer
    words:
      - api apis
      - endpoint endpoints
      - service services
      - model models
      - migration migrations
      - route routes
      - db dbs
      - sql
      - fastapi
  frontend:
    role: engineer
    words:
      - component components
      - hook hooks
      - page pages
      - ui uis
      - form forms
      - grid grids
      - chart charts
      - react
      - tsx
  test:
    role: tester
    words:
      - test tests tested testing
      - spec specs
      - e2e
      - assertion assertions
      - coverage
      - fixture fixtures
      - pytest
      - vitest
  research:
    role: researcher
    words:
      - search searches searched searching
      - find finds found finding
      - investigate investigates investigated investigating
      - docs doc
      - analyze analyzes analyzed analyzing analyse analyses analysed analysing analysis
      - audit audits audited auditing
  ops:
    role: coordinator
    words:
      - docker
      - ci
      - deploy deploys deployed deploying deployment deployments
      - health
      - status statuses
      - logs log
