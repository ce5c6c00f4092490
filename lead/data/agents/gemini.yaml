title: Gemini CLI
command: [gemini, --acp, --approval-mode=default, '--admin-policy={{files}}/squadbus.toml']
install: npm install -g @google/gemini-cli
rank: 3
environment:
  GEMINI_CLI_NO_RELAUNCH: true
  # `lead trust` has decided that. In a folder that it does not trust, it has no MCP tools.
  GEMINI_CLI_TRUST_WORKSPACE: true
  # Its own sandbox would be a container, which cannot reach the tools.
  GEMINI_SANDBOX: false
files: {squadbus.toml: '{{disabled}}'}
unset: [GEMINI_CLI, GEMINI_CLI_IDE_*]
model_flag: --model
tiers: {haiku: flash-lite, sonnet: flash, opus: pro}
costless: true
counts_each_request: true
forgets_cancelled: true
retries: '^\[Retry '

interactive:
  command: ['{{program}}', '--resume={{conversation}}', '--admin-policy={{files}}/squadbus.toml']

state:
  folder: ~/.gemini
  variable: GEMINI_CLI_HOME
  below: .gemini
  config: settings.json
  settings: [GEMINI.md, .env, policies, commands, skills, agents, extensions, google_accounts.json,
             gemini-credentials.json]
project_settings: [.gemini]
instructions: [GEMINI.md]

login:
  file: oauth_creds.json
  advice: run `gemini` and log in, or check GEMINI_API_KEY and its credit
  signs:
    - {by: login, holding: '^'}
    # To authenticate in another way than before deletes its login, so that comes first and has no method.
    - {by: cloud, variable: GOOGLE_GENAI_USE_VERTEXAI, method: vertex-ai}
    - {by: api_key, variable: GEMINI_API_KEY}
    - {by: api_key, variable: GOOGLE_API_KEY, method: vertex-ai}
secrets:
  - variables: [GEMINI_API_KEY*, GEMINI_DEFAULT_AUTH_TYPE, GEMINI_CLI_CUSTOM_HEADERS, GOOGLE_API_KEY,
                GOOGLE_CLOUD_ACCESS_TOKEN, GOOGLE_*_BASE_URL]

providers: [Google, Vertex AI]
hosts: [cloudcode-pa.googleapis.com, oauth2.googleapis.com]
unneeded_hosts: [play.googleapis.com, www.googleapis.com]
url_variables: [CODE_ASSIST_ENDPOINT]
url_files:
  - paths: [$GEMINI_CLI_HOME/.gemini/settings.json, ~/.gemini/settings.json, /etc/gemini-cli/settings.json,
            .gemini/settings.json]
    keys: ['mcpServers/*/url', 'mcpServers/*/httpUrl']
    servers: ['*']
  - paths: [$GEMINI_CLI_HOME/.gemini/.env, ~/.gemini/.env, .gemini/.env]
    pattern: '^(?:export +)?GOOGLE_\w+_BASE_URL=(.+)'

tools:
  Read: [read_file, read_many_files]
  Glob: [glob, list_directory]
  Grep: grep_search
  Edit: [replace, write_file]
  Bash: run_shell_command
  WebFetch: web_fetch
  WebSearch: google_web_search
role_tools: {Grep: search_file_content}
competing_tools: [enter_plan_mode, exit_plan_mode, invoke_agent, ask_user]
disable_rule: |
  [[rule]]
  toolName = "{{tool}}"
  decision = "deny"
  priority = 999
