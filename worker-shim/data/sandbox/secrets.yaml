# What a sandbox takes for a secret. schemas/sandbox.toml describes the fields.

name: >-
  (?xi) (?:^|[_:]) (?: tokens?\d* (?<!tokens) | auth | pat | pass | pw | passphrase | credentials? | creds | cookies? | dsn | webhook
  | bearer | jwt | salt | connection_?string ) (?:_|$)
  | secret | passw(?:or)?d | token$ | (?:api|access|private|signing|license|master|encryption)_?key | ._(?:key|pwd)\d*$
  | (?<!by|com) pass$ | ^(?:OP|BW)_SESSION | ^BUNDLE_ (?!MIRROR__|BUILD__|LOCAL__|GEM__) \w+__
harmless_name: >-
  (?xi) ^(?: (?:old)?pwd | https?_proxy | GIT_CONFIG_KEY_\d+ | (?:npm_config_)?(?:always_auth|auth_type) )$
  | _(?:file|path|dir|registry)$ | credential_provider$
value: >-
  (?x) \w://[^/@\s]*:(?!\d+/)[^@\s]+@ | https?://[\w-]{16,}@ | :[^@\s]+@(?:tcp|unix)\(
  | (?i: (?:password|token|api_?key|secret|\bpwd|\bsig|AccountKey) (?: = | (?<=\w)":\s*"\K ) [^\s&;/"'$\\] )
  | (?i: \b authorization \s*:\s* \S | \b bearer \s+ [\w.~+/-]{8} ) | PRIVATE\x20KEY----- | \b eyJ[\w-]{10,}\.eyJ
  | \b (?: AKIA[0-9A-Z]{16} | gh[pousr]_\w{20} | github_pat_\w | glpat-[\w-]{10} | sk-[\w-]{20} | [rs]k_live_\w | xox[abp]-\w
  | npm_[A-Za-z0-9]{30} | pypi-Ag | hf_[A-Za-z]{30} | AIza[\w-]{30} ) | hooks\.slack\.com/ | discord\.com/api/webhooks/
# Without one of these, a tool would fetch a private package's name from the public registry.
mirror_name: (?i)index|registry$|^GOPROXY$|mirror|find_links
# The last two are for Maven's headers and NuGet's keys.
setting: (?xi) authorization | extra_?header | ^helper$ | ^value$ | ^https?___

agents:
  - agent: claude
    variables: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_CUSTOM_HEADERS, ANTHROPIC_*BASE_URL,
                ANTHROPIC_FOUNDRY_*, CLAUDE_CODE_*]
    configs: [$CLAUDE_CONFIG_DIR/.claude.json, ~/.claude.json, .mcp.json]
  - agent: claude
    if_set: CLAUDE_CODE_USE_BEDROCK
    variables: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_BEARER_TOKEN_BEDROCK]
  - agent: codex
    variables: [OPENAI_API_KEY, OPENAI_BASE_URL, CODEX_API_KEY, CODEX_ACCESS_TOKEN]
    configs: [$CODEX_HOME/config.toml, ~/.codex/config.toml, .codex/config.toml]
  - agent: gemini
    variables: [GEMINI_API_KEY*, GEMINI_DEFAULT_AUTH_TYPE, GEMINI_CLI_CUSTOM_HEADERS, GOOGLE_API_KEY,
                GOOGLE_CLOUD_ACCESS_TOKEN, GOOGLE_*_BASE_URL]
    configs: [$GEMINI_CLI_HOME/.gemini/settings.json, ~/.gemini/settings.json, .gemini/settings.json]
  - agent: opencode
    variables: [OPENCODE_*]
    configs: [$OPENCODE_CONFIG, $XDG_CONFIG_HOME/opencode/opencode.json, ~/.config/opencode/opencode.json,
              $XDG_CONFIG_HOME/opencode/opencode.jsonc, ~/.config/opencode/opencode.jsonc, opencode.json, opencode.jsonc]
  - {agent: opencode, provider: anthropic, variables: [ANTHROPIC_API_KEY]}
  - {agent: opencode, provider: openai, variables: [OPENAI_API_KEY]}
  - {agent: opencode, provider: google, variables: [GEMINI_API_KEY, GOOGLE_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY]}
  - {agent: opencode, provider: openrouter, variables: [OPENROUTER_API_KEY]}
  - {agent: opencode, provider: azure, variables: [AZURE_API_KEY]}
  - {agent: opencode, provider: deepseek, variables: [DEEPSEEK_API_KEY]}
  - {agent: opencode, provider: groq, variables: [GROQ_API_KEY]}
  - {agent: opencode, provider: mistral, variables: [MISTRAL_API_KEY]}
  - {agent: opencode, provider: xai, variables: [XAI_API_KEY]}
