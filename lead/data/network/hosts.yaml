# What a sandbox reaches with no grant. schemas/network.toml describes the fields.
# An agent's own hosts are in its file in ../agents.
services:
  # The providers of models.
  - name: Anthropic
    signs: [anthropic, ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_BASE_URL, CLAUDE_CODE_OAUTH_TOKEN]
    hosts: [api.anthropic.com, platform.claude.com, console.anthropic.com]
    variables: [ANTHROPIC_BASE_URL]
  - name: OpenAI
    signs: [openai, OPENAI_API_KEY, CODEX_API_KEY, OPENAI_BASE_URL, OPENAI_API_BASE]
    hosts: [api.openai.com, auth.openai.com, chatgpt.com]
    variables: [OPENAI_BASE_URL, OPENAI_API_BASE]
  - name: Google
    signs: [google, GEMINI_API_KEY, GOOGLE_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY, GOOGLE_GEMINI_BASE_URL]
    hosts: [generativelanguage.googleapis.com]
    variables: [GOOGLE_GEMINI_BASE_URL]
  - name: Vertex AI
    signs: [google-vertex, google-vertex-anthropic, CLAUDE_CODE_USE_VERTEX, GOOGLE_GENAI_USE_VERTEXAI]
    hosts: [aiplatform.googleapis.com, '*-aiplatform.googleapis.com', oauth2.googleapis.com]
    variables: [GOOGLE_VERTEX_BASE_URL]
  - name: Bedrock
    signs: [amazon-bedrock, CLAUDE_CODE_USE_BEDROCK, AWS_BEARER_TOKEN_BEDROCK]
    hosts: ['bedrock-runtime.*.amazonaws.com', 'bedrock.*.amazonaws.com']
    variables: ['AWS_ENDPOINT_URL_BEDROCK*']
  - name: Azure
    signs: [azure, CLAUDE_CODE_USE_FOUNDRY, AZURE_OPENAI_API_KEY]
    hosts: ['*.openai.azure.com', '*.services.ai.azure.com']
    variables: [AZURE_OPENAI_ENDPOINT, AZURE_API_BASE]
  - {name: OpenCode Zen, signs: [opencode, OPENCODE_API_KEY], hosts: [opencode.ai]}
  - {name: GitHub Copilot, signs: [github-copilot], hosts: [api.githubcopilot.com, 'api.*.githubcopilot.com']}
  - name: Alibaba DashScope
    signs: [alibaba, DASHSCOPE_API_KEY]
    hosts: [dashscope.aliyuncs.com, dashscope-intl.aliyuncs.com, '*.dashscope.aliyuncs.com']
  - {name: OpenRouter, signs: [openrouter, OPENROUTER_API_KEY], hosts: [openrouter.ai]}
  - {name: DeepSeek, signs: [deepseek, DEEPSEEK_API_KEY], hosts: [api.deepseek.com]}
  - {name: Groq, signs: [groq, GROQ_API_KEY], hosts: [api.groq.com]}
  - {name: Mistral, signs: [mistral, MISTRAL_API_KEY], hosts: [api.mistral.ai]}
  - {name: xAI, signs: [xai, XAI_API_KEY], hosts: [api.x.ai]}
  - {name: Ollama, signs: [OLLAMA_API_BASE, OLLAMA_HOST], variables: [OLLAMA_API_BASE, OLLAMA_HOST], port: 11434}

  # The package registries, and the user's mirrors of them.
  - name: npm
    hosts: [registry.npmjs.org, registry.yarnpkg.com, repo.yarnpkg.com, npm.jsr.io, jsr.io, nodejs.org]
    variables: ['*npm_config_*registry', 'YARN_*REGISTRY*', COREPACK_NPM_REGISTRY, BUN_CONFIG_REGISTRY]
    files:
      - paths: [$npm_config_userconfig, $NPM_CONFIG_USERCONFIG, ~/.npmrc, $npm_config_globalconfig,
                $NPM_CONFIG_GLOBALCONFIG, /etc/npmrc, /usr/etc/npmrc, /usr/local/etc/npmrc, ~/.config/pnpm/rc,
                ~/.yarnrc, ~/.yarnrc.yml, ~/.bunfig.toml]
        pattern: '^[ \t]*"?(?:(?:@[\w.-]+:)?registry|npmRegistryServer)\b([^#;\n]+)'
  - name: PyPI
    hosts: [pypi.org, files.pythonhosted.org]
    variables: ['PIP_*INDEX_URL', PIP_FIND_LINKS, 'UV_*INDEX', 'UV_*INDEX_URL', UV_PYTHON_INSTALL_MIRROR, PDM_PYPI_URL]
    files:
      - paths: [$PIP_CONFIG_FILE, $XDG_CONFIG_HOME/pip/pip.conf, ~/.config/pip/pip.conf, ~/.pip/pip.conf, /etc/pip.conf]
        pattern: '^[ \t]*(?:(?:extra[-_])?index[-_]url|find[-_]links)\b([^#\n]*(?:\n[ \t]+(?![\w-]+ *=)[^#;\s][^#\n]*)*)'
      - paths: [$UV_CONFIG_FILE, $XDG_CONFIG_HOME/uv/uv.toml, ~/.config/uv/uv.toml, /etc/uv/uv.toml]
        pattern: '^[^#\n]*?(?<![\w-])(?:(?:extra-)?index-)?url\s*=\s*(\[[^\]]*|.+)'
  - name: conda
    hosts: [conda.anaconda.org, repo.anaconda.com]
    variables: ['CONDA_CHANNEL*']
    files:
      - paths: [$CONDARC, ~/.condarc, ~/.mambarc, /etc/conda/.condarc]
        pattern: '^(?:\w*channels|channel_alias):(.*(?:\n[ \t-][^#\n]*)*)'
  - name: crates.io
    hosts: [index.crates.io, static.crates.io, static.rust-lang.org]
    variables: ['CARGO_REGISTRIES_*_INDEX', RUSTUP_DIST_SERVER]
    files:
      - paths: [$CARGO_HOME/config.toml, $CARGO_HOME/config, ~/.cargo/config.toml, ~/.cargo/config]
        pattern: '^[^#\n]*?\b(?:registry|index)\s*=\s*["'']([^"''\n]+)'
  - name: Go
    hosts: [proxy.golang.org, sum.golang.org]
    variables: [GOPROXY, GOSUMDB]
    files:
      - paths: [$GOENV, $XDG_CONFIG_HOME/go/env, ~/.config/go/env]
        pattern: '^GO(?:PROXY|SUMDB)=(.+)'
  - name: Maven and Gradle
    hosts: [repo.maven.apache.org, repo1.maven.org, plugins.gradle.org, plugins-artifacts.gradle.org,
            services.gradle.org, downloads.gradle.org, maven.google.com, dl.google.com]
    variables: [MVNW_REPOURL]
    files:
      - paths: [~/.m2/settings.xml, $MAVEN_HOME/conf/settings.xml, /etc/maven/settings.xml]
        pattern: '(?s)<!--.*?-->(*SKIP)(*F)|<url>\s*(?!http://0\.0\.0\.0)([^<]+)'
      - paths: [$GRADLE_USER_HOME/init.gradle, $GRADLE_USER_HOME/init.gradle.kts, ~/.gradle/init.gradle,
                ~/.gradle/init.gradle.kts]
        pattern: '^(?![ \t]*(?://|\*)).*?\b(?:url|maven)\b[ =(]*(?:uri\()?["'']([^"''\n]+)'
      - paths: [$GRADLE_USER_HOME/gradle.properties, ~/.gradle/gradle.properties]
        pattern: '(?i)^[\w.-]*(?:mirror|repo|maven|nexus|artifactory)[\w.-]*\s*=\s*(http.+)'
  - name: RubyGems
    hosts: [rubygems.org, index.rubygems.org]
    variables: ['BUNDLE_MIRROR__*']
    files:
      - {paths: [~/.bundle/config], pattern: '^BUNDLE_MIRROR__\S+: (.+)'}
      - {paths: [~/.gemrc], pattern: '^ *- +(http.+)'}
  - name: NuGet
    hosts: [api.nuget.org]
    files:
      - paths: [~/.nuget/NuGet/NuGet.Config]
        pattern: '(?s)<!--.*?-->(*SKIP)(*F)|<add key="(?!http_proxy)[^"]*" value="(http[^"]+)'
  - {name: Packagist, hosts: [repo.packagist.org]}
  - {name: Hex, hosts: [repo.hex.pm, builds.hex.pm], variables: [HEX_MIRROR]}
  - {name: pub.dev, hosts: [pub.dev], variables: [PUB_HOSTED_URL]}
