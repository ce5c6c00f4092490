title: Codex
protocol: app_server
command: [codex, app-server]
install: npm install -g @openai/codex
rank: 2
unset: [CODEX_SANDBOX*, CODEX_THREAD_ID]
# It has no names that follow its newest models, so every tier is its own default.
steers: true
compacts: true
costless: true

interactive:
  # `lead trust` has decided about the folder.
  command: ['{{program}}', resume, --no-daemon, '--config=projects={ {{quoted_workspace}} = {trust_level = "trusted"} }',
            '{{conversation}}']
  # Its own sandbox cannot start inside ours.
  sandboxed: [--sandbox=danger-full-access]

state:
  folder: ~/.codex
  variable: CODEX_HOME
  config: config.toml
  settings: [AGENTS.md, AGENTS.override.md, rules, prompts, skills, hooks.json, .env]
project_settings: [.codex]
instructions: [AGENTS.md, AGENTS.override.md]

login:
  file: auth.json
  hosts: [auth.openai.com]
  advice: run `codex login`, or check the API key and its credit
  signs:
    - by: unknown
      setting: '\A(?!(?s:.*)\n\s*requires_openai_auth *= *true)(?: *+(?!\[).*\n)*? *model_provider *= *.(?!openai\b)([\w.-]+)'
      wins: true
    - {by: login, holding: '"tokens"\s*:\s*\{', wins: true}
    - {by: api_key, holding: '"OPENAI_API_KEY"\s*:\s*"[^"]', wins: true}
    - {by: api_key, variable: CODEX_API_KEY, wins: true}
    - {by: api_key, variable: OPENAI_API_KEY}
secrets:
  - variables: [OPENAI_API_KEY, OPENAI_BASE_URL, CODEX_API_KEY, CODEX_ACCESS_TOKEN]

providers: [OpenAI]
unneeded_hosts: [github.com, api.github.com, ab.chatgpt.com]
url_files:
  - paths: [$CODEX_HOME/config.toml, ~/.codex/config.toml, /etc/codex/config.toml, .codex/config.toml]
    pattern: '^[^#\n]*?\b(?:\w*base_url|url)\s*=\s*["'']([^"''\n]+)'
    servers: ['*']

# It reads and searches files with its shell.
tools: {Read: cat, Glob: ls, Grep: rg, Edit: apply_patch, Bash: [exec_command, shell_command], WebSearch: web_search}
asks_about: [Read, Glob, Grep, Edit, Bash]
disable_flag: --config={{tool}}=disabled
