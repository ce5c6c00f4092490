# Each line of `words` is a keyword and then its inflections or synonyms. They match whole words, in any case.
# To change them, copy this file to ~/.config/squadbus/keywords.yaml. A table that the copy leaves out is
# taken from here.

# What a goal asks for; docs/launch.md has the rules. The first pattern that matches the goal's first line decides.
# Otherwise the goal's first word does, or a word of `debug` anywhere in that line. A word of `implementation`
# at the start of any clause always gets a team that can write.
types:
  research:
    patterns:
      - '^\W*(?:question|q)\s*[\]:]|[\[(]question[\])]|^questions? (?:about|on|regarding)\b'
      - '^(?:\[[^\]]*\]\W*)*(?:how|what|why|where|which|who)(?![\w-])(?! about| not| if| clause)'
      - '^(?:is|are|was|were|does|do|did|has|have|when|should|can|could|will|would)(?![\w''-])(?! you| (?:we|i) (?:have|get)| there be)(?=.*\?\s*$)'
      - '^(?:investigate|research|explore|compare|analy[sz]e|evaluate|explain)(?= (?:the|my|our|this|these|why|how|what|which|whether|if)\b)'
      - '^(?:find|figure|work) out\b|^look into\b|^tell me\b'
    words:
      - research researching
      - investigate investigating
      - explore exploring
      - compare
      - analyze analyse
      - evaluate
      - explain
      - summarize summarise
    weak_words: [find, search, locate, look, list, describe, read]
  review:
    patterns:
      - '^(?:review|audit|assess)(?= (?:the|my|our|this|these|pr)\b)'
      - '^(?:check|look over) (?:the|my|our|this|these) (?:diff|changes|branch|patch|pull request|pr)\b'
    words:
      - review reviewing
      - audit auditing
      - assess assessing
    weak_words: [check checking, verify verifying, validate validating, inspect]
  debug:
    patterns:
      - '^\W*(?:bug(?: report)?|regression|crash|defect)\s*[\]:)-]|[\[(]bug[\])]|🐛'
      - '^fix\w*\b.*\b(?:bug|crash|hang|leak|race|deadlock|segfault|panic|regression|flaky)\b'
      - '^(?:issue|problem|trouble)s? (?:with|when|in)\b'
      - '^\W*[\w.]+(?:error|exception)\b'
      - '^(?!make|ensure)\S+(?: \S+)? \K(?:fails|failed|crashes|hangs|freezes|throws|is broken|does not|doesn''t|not working)\b'
    words:
      - bug buggy debug diagnose regression
      - crash crashes crashed crashing segfault segfaults segmentation sigsegv panic panics
      - hang hangs hanging freeze freezes frozen stuck deadlock deadlocks
      - fail fails failed failing failure failures flaky
      - error errors exception traceback throws raises
      - broken breaks broke corrupt corrupts corrupted
      - leak leaks leaking overflow overflows
      - wrong wrongly incorrect incorrectly unexpected unexpectedly inconsistent
      - ignores ignored ignoring disappears lost
      - not never cannot can't unable doesn't don't didn't isn't aren't won't
  implementation:
    patterns:
      - '^\W*(?:feature(?: request)?|feat|enhancement|proposal|request|fr|rfe)\s*[\]:)-]'
      - '^(?:audit|review|compare|explore|analysis|research) (?:logs?|logging|trail|mode|view|page|tab|button|command|feature|option)\b(?!.*(?:\bnot|n''t)\b)'
      - '^(?:audit|review|compare|explore|research)(?: [\w-]+){1,2} (?:should|must|needs|is|are|too)\b(?!.*(?:\bnot|n''t)\b)'
      - '^validate\b(?!.*\b(?:servers?|hosts?|machines?|fleet)\b)'
    words:
      - implement implementing
      - build building
      - create creating
      - fix fixes fixing
      - refactor refactoring
      - deploy deploying
      - migrate migrating
      - add adjust allow apply avoid bump change clarify clean configure convert correct deduplicate delete
      - deprecate disable document drop edit enable ensure expose extend extract handle harden improve
      - include increase insert install integrate introduce make mend merge modify move optimise optimize
      - patch pin port prevent put reduce reformat remove rename reorganize repair replace resolve restore
      - restructure revert rework rewrite set simplify skip solve sort speed split stop strip support swap
      - switch tidy translate tweak unify update upgrade use wrap write

# What stands before the verb of a clause.
clause_break: '[.,:;!?\]/&\n]|\b(?:and|then|also|please|let''s|(?:can|could|would|will) (?:you|we)|(?:is it|would it be) possible to|(?:we|i) (?:should|must|need to|want to))\b'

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
