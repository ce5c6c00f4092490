name: hybrid-duo
description: Research the question first; then an engineer changes a few files, and a tester proves it.
type: hybrid
stages: [research, duo]
