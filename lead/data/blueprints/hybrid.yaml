name: hybrid
description: Research the question first, then implement what the research concludes.
type: hybrid
stages: [research, implement]
