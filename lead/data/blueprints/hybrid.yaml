name: hybrid
description: Research the question first, then implement what the research concludes.
stages: [research, implement]
