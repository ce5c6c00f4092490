title: Qwen Code
# A server that ACP names would have its tools hidden behind a search.
command: [qwen, --acp, --approval-mode=default, '--mcp-config={"mcpServers": {"squadbus": {{mcp_server}}}}']
install: npm install -g @qwen-code/qwen-code
rank: 6
environment:
  QWEN_CODE_NO_RELAUNCH: true
  # Its first turn would else begin without the tools.
  QWEN_CODE_LEGACY_MCP_BLOCKING: 1
  QWEN_SANDBOX: false
  QWEN_CODE_SYSTEM_DEFAULTS_PATH: '{{files}}/defaults.json'
files:
  # Each of these would ask the model again after every turn.
  defaults.json: >
    {"memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
     "ui": {"enableFollowupSuggestions": false}, "general": {"enableAutoUpdate": false}}
mcp_options: '{"alwaysLoadTools": true, "trust": true}'
unset: [QWEN_CODE]
model_flag: --model
costless: true
counts_each_request: true
keeps_prompts: true

interactive:
  command: ['{{program}}', '--resume={{conversation}}']

state:
  folder: ~/.qwen
  variable: QWEN_HOME
  config: settings.json
  settings: [QWEN.md, .env, commands, skills, agents]
project_settings: [.qwen]
instructions: [QWEN.md, AGENTS.md]

login:
  advice: run `qwen` and choose a provider with /auth, or check that provider's API key and its credit
  signs:
    - {by: api_key, setting: '"selectedType"\s*:\s*"([^"]+)"', wins: true}
    - {by: unknown, variable: OPENAI_BASE_URL}
secrets:
  - variables: [DASHSCOPE_API_KEY, BAILIAN_*_API_KEY]
  - {if_set: OPENAI_BASE_URL, variables: [OPENAI_API_KEY, OPENAI_BASE_URL]}

providers: [Alibaba DashScope]
url_variables: [OPENAI_BASE_URL]
unneeded_hosts: ['*.rum.aliyuncs.com']
url_files:
  - paths: [$QWEN_HOME/settings.json, ~/.qwen/settings.json, /etc/qwen-code/settings.json, .qwen/settings.json]
    pattern: '"(?:baseUrl|httpUrl|url)"\s*:\s*"([^"]+)'
    servers: ['*']
  - paths: [$QWEN_HOME/.env, ~/.qwen/.env, .qwen/.env]
    pattern: '^(?:export +)?\w+_BASE_URL=(.+)'

tools:
  Read: read_file
  Glob: [glob, list_directory]
  Grep: grep_search
  Edit: [edit, write_file, notebook_edit]
  Bash: [run_shell_command, monitor]
  WebFetch: web_fetch
  WebSearch: web_search
competing_tools: [agent, list_agents, send_message, enter_plan_mode, exit_plan_mode, get_goal, update_goal,
                  cron_create, loop_wakeup, enter_worktree]
disable_flag: --exclude-tools={{tool}}
