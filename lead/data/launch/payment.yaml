# What shows how an agent on this machine is paid for. Only whether a variable is set is read, never shown.
signs:
  - {agent: claude, by: cloud, variable: CLAUDE_CODE_USE_BEDROCK, wins: true}
  - {agent: claude, by: cloud, variable: CLAUDE_CODE_USE_VERTEX, wins: true}
  - {agent: claude, by: api_key, variable: ANTHROPIC_AUTH_TOKEN, wins: true}
  - {agent: claude, by: api_key, variable: ANTHROPIC_API_KEY, wins: true}
  - {agent: claude, by: login, variable: CLAUDE_CODE_OAUTH_TOKEN, wins: true}
  - {agent: claude, by: login, variable: CLAUDE_CONFIG_DIR, folder: ~/.claude, file: .credentials.json}

  - agent: codex
    by: login
    variable: CODEX_HOME
    folder: ~/.codex
    file: auth.json
    holding: '"tokens"\s*:\s*\{'
  - agent: codex
    by: api_key
    variable: CODEX_HOME
    folder: ~/.codex
    file: auth.json
    holding: '"OPENAI_API_KEY"\s*:\s*"[^"]'
  - {agent: codex, by: api_key, variable: OPENAI_API_KEY}

  - {agent: gemini, by: login, variable: GEMINI_CLI_HOME, folder: '~', file: .gemini/oauth_creds.json}
  - {agent: gemini, by: api_key, variable: GEMINI_API_KEY}
  - {agent: gemini, by: api_key, variable: GOOGLE_API_KEY}

  - agent: opencode
    by: login
    variable: XDG_DATA_HOME
    folder: ~/.local/share
    file: opencode/auth.json
    holding: '"type"\s*:\s*"oauth"'
  - agent: opencode
    by: api_key
    variable: XDG_DATA_HOME
    folder: ~/.local/share
    file: opencode/auth.json
    holding: '"type"\s*:\s*"api"'
  - {agent: opencode, by: api_key, variable: ANTHROPIC_API_KEY}
  - {agent: opencode, by: api_key, variable: OPENAI_API_KEY}
