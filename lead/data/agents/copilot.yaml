title: Copilot CLI
# It refuses the MCP servers that ACP names, unless they speak HTTP. GitHub's own would act with the user's token.
command: [copilot, --acp, '--additional-mcp-config={"mcpServers": {"squadbus": {{mcp_server}}}}', --disable-builtin-mcps,
          --allow-tool=squadbus, --no-auto-update, --no-ask-user, --no-remote-export]
install: npm install -g @github/copilot
rank: 5
environment: {COPILOT_ALLOW_ALL: false}
unset: [COPILOT_CLI, COPILOT_AGENT_SESSION_ID]
model_flag: --model
compacts: true
costless: true
counts_whole_session: true
notices: '^(Info|Warning): '
errors: '^Error: '
stops_when_refused: true
keeps_prompts: true

interactive:
  command: ['{{program}}', '--resume={{conversation}}', --disable-builtin-mcps, --no-auto-update, --no-remote-export]

state:
  folder: ~/.copilot
  variable: COPILOT_HOME
  config: settings.json
  settings: [mcp-config.json, lsp-config.json, copilot-instructions.md, instructions, agents, skills, hooks]
project_settings: [.mcp.json, .github/mcp.json, .github/lsp.json, .github/copilot, .github/hooks, .github/extensions]
instructions: [AGENTS.md, .github/copilot-instructions.md, .github/instructions]

login:
  file: config.json
  lasts: true
  advice: run `copilot login`, or check COPILOT_GITHUB_TOKEN and the account's credit
  signs:
    - {by: unknown, variable: COPILOT_PROVIDER_BASE_URL, wins: true}
    - {by: login, variable: COPILOT_GITHUB_TOKEN, wins: true}
    - {by: login, holding: '(?i)"copilot_?tokens"'}
# Not GH_TOKEN or GITHUB_TOKEN, which reach the user's repositories.
secrets:
  - variables: [COPILOT_GITHUB_TOKEN, COPILOT_PROVIDER_*]

providers: [GitHub Copilot]
hosts: [api.github.com]
unneeded_hosts: ['telemetry.*.githubcopilot.com', '*.exp-tas.com', '*.events.data.microsoft.com']
url_variables: [COPILOT_PROVIDER_BASE_URL]
url_files:
  - paths: [$COPILOT_HOME/mcp-config.json, ~/.copilot/mcp-config.json, .mcp.json, .github/mcp.json]
    keys: ['mcpServers/*/url']
    servers: [mcpServers]

tools:
  Read: view
  Glob: glob
  Grep: [grep, rg]
  Edit: [create, edit, apply_patch]
  Bash: [bash, read_bash, stop_bash, list_bash]
  WebFetch: web_fetch
  WebSearch: web_search
# Those of its custom agents and of its editors' chat modes.
role_tools:
  Read: [read, readFile, codebase, search, searchResults, changes]
  Glob: [search, codebase, fileSearch, listDirectory, findTestFiles]
  Grep: [search, codebase, textSearch, usages]
  Edit: [editFiles, createFile, createDirectory, editNotebook]
  Bash: [execute, shell, powershell, runCommands, runInTerminal, terminalCommand, runTests, runTask, runTasks,
         createAndRunTask]
  WebFetch: [web, fetch, githubRepo]
  WebSearch: web
ignored_tools: [problems, terminalLastCommand, terminalSelection, getTerminalOutput, testFailure, extensions, new, todo*,
                openSimpleBrowser, vscode*]
competing_tools: [task, read_agent, write_agent, list_agents, sql]
disable_flag: --excluded-tools={{tool}}
