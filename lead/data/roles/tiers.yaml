# The model that each tier stands for, by agent. The `tier` setting adds to these and replaces them.
# Codex and OpenCode have no names that follow their newest models, so they use their own default.
tier:
  claude.haiku: haiku
  claude.sonnet: sonnet
  claude.opus: opus
  gemini.haiku: flash-lite
  gemini.sonnet: flash
  gemini.opus: pro
