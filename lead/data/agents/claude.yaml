title: Claude Code
protocol: stream_json
command: [claude]
install: npm install -g @anthropic-ai/claude-code
rank: 1
environment:
  CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: 1
  # The end of a background command would start a turn that nobody asked for.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: 1
  DISABLE_AUTOUPDATER: 1
  # In a takeover, its interface would try to fetch plugins from a host that the sandbox refuses.
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: 1
unset: [CLAUDECODE, CLAUDE_CODE_ENTRYPOINT, CLAUDE_CODE_SSE_PORT, CLAUDE_CODE_SESSION_ID, CLAUDE_PROJECT_DIR]
model_flag: --model
tiers: {haiku: haiku, sonnet: sonnet, opus: opus}
steers: true
compacts: true

interactive:
  command: ['{{program}}', '--resume={{conversation}}']
  # Its own sandbox cannot start inside ours.
  sandboxed: ['--settings={"sandbox": {"enabled": false}}']

state:
  folder: ~/.claude
  variable: CLAUDE_CONFIG_DIR
  config: settings.json
  settings: [CLAUDE.md, rules, agents, commands, skills, plugins, hooks, output-styles]
  copied: .claude.json
project_settings: [.claude/settings.json, .claude/settings.local.json, .claude/agents, .claude/commands, .claude/hooks,
                   .claude/skills, .mcp.json]
project_folders: [.claude]
instructions: [CLAUDE.md, CLAUDE.local.md, .claude/CLAUDE.md, .claude/rules]

login:
  file: .credentials.json
  hosts: [platform.claude.com]
  lock: .oauth_refresh.lock
  advice: run `claude` and log in with /login, or check ANTHROPIC_API_KEY and its credit
  signs:
    - {by: cloud, variable: CLAUDE_CODE_USE_BEDROCK, wins: true}
    - {by: cloud, variable: CLAUDE_CODE_USE_VERTEX, wins: true}
    - {by: cloud, variable: CLAUDE_CODE_USE_FOUNDRY, wins: true}
    - {by: api_key, variable: ANTHROPIC_AUTH_TOKEN, wins: true}
    - {by: api_key, variable: ANTHROPIC_API_KEY, wins: true}
    - {by: login, variable: CLAUDE_CODE_OAUTH_TOKEN, wins: true}
    - {by: login, holding: '^'}
secrets:
  - variables: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_CUSTOM_HEADERS, ANTHROPIC_*BASE_URL,
                ANTHROPIC_FOUNDRY_*, CLAUDE_CODE_*]
  - if_set: CLAUDE_CODE_USE_BEDROCK
    variables: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_BEARER_TOKEN_BEDROCK]

providers: [Anthropic]
other_providers: [Vertex AI, Bedrock, Azure]
hosts: [platform.claude.com, console.anthropic.com, claude.ai, mcp-proxy.anthropic.com]
unneeded_hosts: ['*.datadoghq.com', '*.sentry.io', statsig.anthropic.com, downloads.claude.ai]
url_variables: ['ANTHROPIC_*BASE_URL']
url_files:
  - paths: [$CLAUDE_CONFIG_DIR/settings.json, ~/.claude/settings.json, /etc/claude-code/managed-settings.json,
            .claude/settings.json, .claude/settings.local.json]
    keys: ['env/ANTHROPIC_*BASE_URL', 'env/CLAUDE_CODE_USE_*']
  - paths: [$CLAUDE_CONFIG_DIR/.claude.json, ~/.claude.json, /etc/claude-code/managed-mcp.json, .mcp.json]
    keys: ['mcpServers/*/url', 'projects/{{project}}/mcpServers/*/url']
    servers: [mcpServers, 'projects/{{project}}/mcpServers']

tools: {Read: Read, Glob: Glob, Grep: Grep, Edit: [Edit, Write, NotebookEdit], Bash: Bash, WebFetch: WebFetch,
        WebSearch: WebSearch}
role_tools: {Read: NotebookRead, Glob: LS, Edit: MultiEdit}
other_tools: [Skill]
asks_about: ['*']
