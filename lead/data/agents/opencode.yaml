title: OpenCode
command: [opencode, acp]
install: npm install -g opencode-ai
rank: 4
environment: {OPENCODE_DISABLE_AUTOUPDATE: 1}
unset: [OPENCODE]
steers: true
compacts: true
opencode_config: true
keeps_prompts: true

interactive:
  command: ['{{program}}', '--session={{conversation}}']

state:
  folder: ~/.local/share/opencode
  variable: XDG_DATA_HOME
  below: opencode
  settings: [mcp-auth.json]
settings: [~/.config/opencode, $XDG_CONFIG_HOME/opencode, $OPENCODE_CONFIG]
project_settings: [opencode.json, opencode.jsonc, .opencode/opencode.json, .opencode/opencode.jsonc,
                   .opencode/package.json, .opencode/agent, .opencode/agents, .opencode/command, .opencode/commands,
                   .opencode/plugin, .opencode/plugins, .opencode/tool, .opencode/tools]
project_folders: [.opencode]
instructions: [AGENTS.md]

login:
  file: auth.json
  hosts: [auth.openai.com]
  advice: run `opencode auth login`, or check the provider's API key and its credit
  signs:
    - {by: login, holding: '"([^"]+)"\s*:\s*\{[^{}]*"type"\s*:\s*"oauth"'}
    - {by: api_key, holding: '"([^"]+)"\s*:\s*\{[^{}]*"type"\s*:\s*"(?:api|wellknown)"'}
secrets:
  - {variables: [OPENCODE_*]}
  - {provider: opencode, variables: [OPENCODE_API_KEY]}
  - {provider: anthropic, variables: [ANTHROPIC_API_KEY]}
  - {provider: openai, variables: [OPENAI_API_KEY]}
  - {provider: google, variables: [GEMINI_API_KEY, GOOGLE_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY]}
  - {provider: openrouter, variables: [OPENROUTER_API_KEY]}
  - {provider: azure, variables: [AZURE_API_KEY]}
  - {provider: deepseek, variables: [DEEPSEEK_API_KEY]}
  - {provider: groq, variables: [GROQ_API_KEY]}
  - {provider: mistral, variables: [MISTRAL_API_KEY]}
  - {provider: xai, variables: [XAI_API_KEY]}

other_providers: ['*']
unneeded_hosts: [models.opencode.ai, models.dev]
url_files:
  - paths: [$OPENCODE_CONFIG, $XDG_CONFIG_HOME/opencode/opencode.json, $XDG_CONFIG_HOME/opencode/opencode.jsonc,
            ~/.config/opencode/opencode.json, ~/.config/opencode/opencode.jsonc, ~/.config/opencode/config.json,
            opencode.json, opencode.jsonc, .opencode/opencode.json, .opencode/opencode.jsonc]
    keys: [model, small_model, 'provider/*', 'provider/*/options/baseURL', 'provider/*/api', 'mcp/*/url']
    servers: ['*']
  - paths: [$XDG_DATA_HOME/opencode/auth.json, ~/.local/share/opencode/auth.json]
    keys: ['*']

tools: {Read: read, Glob: [glob, list], Grep: grep, Edit: edit, Bash: bash, WebFetch: webfetch, WebSearch: websearch}
role_tools: {Edit: [write, patch]}
asks_about: [Bash, Edit, WebFetch]
competing_tools: [task, question, plan_enter]
