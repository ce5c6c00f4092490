# The package managers' folders in a sandbox, where the user's own are read-only. schemas/caches.toml describes
# the fields. A folder is in XDG_CACHE_HOME unless it is a member's own, so some tools need no variable.
#
# All worktrees of a repository have the same path. So what a tool keeps by a project's path must be `own`.
tools:
  - name: npm
    user: [$npm_config_cache, $NPM_CONFIG_CACHE, ~/.npm]
    set: {npm_config_cache: '{{folder}}'}
    unset: [NPM_CONFIG_CACHE]
    projects: package\.json
    shown: [_cacache]
    downloads: _cacache(/(content|index)-.*)?
    link: _cacache/content-.*[^/]
    all_or_nothing: true

  # Left to itself, pnpm would put its store in the worktree. npm warns of this variable, hence the condition.
  - name: pnpm-store
    if_installed: pnpm
    user: [$pnpm_config_store_dir, $npm_config_store_dir, $PNPM_STORE_DIR, $PNPM_HOME/store,
           $XDG_DATA_HOME/pnpm/store, ~/.local/share/pnpm/store]
    set: {npm_config_store_dir: '{{folder}}', pnpm_config_store_dir: '{{folder}}'}
    unset: [NPM_CONFIG_STORE_DIR]
    projects: pnpm-.*\.yaml
    shown: [v3, v10, v11]
    downloads: v\d+(/(files|index)(/.*)?|/index\.db)?
    link: v\d+/files/../[0-9a-f]+(-exec)?
  # It installs here the version of itself that a project names.
  - name: pnpm-home
    user: [$PNPM_HOME, $XDG_DATA_HOME/pnpm, ~/.local/share/pnpm]
    set: {PNPM_HOME: '{{folder}}'}
    projects: pnpm-.*\.yaml
    downloads: \.tools.*
    link: \.tools/[^/]+/[^/]+/
  - name: pnpm
    user: [$XDG_CACHE_HOME/pnpm, ~/.cache/pnpm]
    projects: pnpm-.*\.yaml
    downloads: (v\d+|(v\d+/)?metadata.*)

  # Yarn 2 and later read YARN_CACHE_FOLDER too, and would then overlook a cache that the project has committed.
  - name: yarn
    user: [$YARN_CACHE_FOLDER, $XDG_CACHE_HOME/yarn, ~/.cache/yarn, /usr/local/share/.cache/yarn]
    unset: [YARN_CACHE_FOLDER]
    projects: yarn\.lock
    downloads: v\d+(/npm-.*)?
    link: v\d+/.+
  - name: yarn-berry
    user: [$YARN_GLOBAL_FOLDER, $XDG_DATA_HOME/yarn/berry, ~/.yarn/berry]
    set: {YARN_GLOBAL_FOLDER: '{{folder}}'}
    projects: yarn\.lock
    downloads: (cache|metadata).*
    link: .*\.zip

  - name: corepack
    user: [$COREPACK_HOME, $XDG_CACHE_HOME/node/corepack, ~/.cache/node/corepack]
    set: {COREPACK_HOME: '{{folder}}'}
    projects: package\.json
    downloads: (v\d+.*|lastKnownGood\.json)
    link: v\d+/[^/]+/[^/]+/

  - name: bun
    user: [$BUN_INSTALL_CACHE_DIR, $BUN_INSTALL/install/cache, $XDG_CACHE_HOME/.bun/install/cache,
           ~/.bun/install/cache]
    set: {BUN_INSTALL_CACHE_DIR: '{{folder}}'}
    projects: bun\.lockb?
    downloads: '[^.].*'
    link: (@[^/]*/)?[^/]+@[^/]*@@[^/]*/

  # The locks are shared with what they guard.
  - name: cargo
    user: [$CARGO_HOME, ~/.cargo]
    set: {CARGO_HOME: '{{folder}}'}
    own: true
    share: [registry/, git/, .package-cache, .package-cache-mutate]
    settings: [config.toml, config]
    found_above: .cargo
    projects: Cargo\.toml
    shown: [registry, git/db]
    downloads: (registry(/(index|cache).*)?|git(/db.*)?)
    link: .*\.(crate|pack)
  - name: cargo-target
    user: [$CARGO_HOME/config.toml, ~/.cargo/config.toml]
    if_set: [CARGO_TARGET_DIR, CARGO_BUILD_TARGET_DIR]
    if_holding: ^\s*(build\.)?target-dir\b
    set: {CARGO_TARGET_DIR: '{{folder}}'}
    own: true
  - name: cargo-build
    user: [$CARGO_HOME/config.toml, ~/.cargo/config.toml]
    if_set: [CARGO_BUILD_BUILD_DIR]
    if_holding: ^\s*(build\.)?build-dir\b
    set: {CARGO_BUILD_BUILD_DIR: '{{folder}}'}
    own: true
  - name: rustup
    user: [$RUSTUP_HOME, ~/.rustup]
    set: {RUSTUP_HOME: '{{folder}}'}
    own: true
    downloads: (settings\.toml|toolchains.*)
    link: toolchains/.+

  - name: go-mod
    user: [$GOMODCACHE, $GOPATH/pkg/mod, ~/go/pkg/mod]
    strip: ':.*'
    set: {GOMODCACHE: '{{folder}}'}
    projects: go\.mod
    downloads: cache(/download.*(?<!\.lock|\.partial))?
    link: .*\.zip
  - {name: go-build, set: {GOCACHE: '{{folder}}'}}
  # Go notes here what the checksum database has said.
  - {name: go, set: {GOPATH: '{{folder}}'}, unset: [GOBIN], own: true}

  # `mvn install` puts a member's own build into the repository, where no other member may find it.
  - name: maven
    user: [$MAVEN_OPTS, ~/.m2/repository]
    strip: .*-Dmaven\.repo\.local=| .*
    append: {MAVEN_OPTS: '-Dmaven.repo.local={{folder}}'}
    own: true
    projects: pom\.xml
    downloads: .*(?<!\.lastUpdated)
    link: (?!.*SNAPSHOT).*\.(jar|pom|sha1)
  - name: maven-wrapper
    user: [$MAVEN_USER_HOME, ~/.m2]
    set: {MAVEN_USER_HOME: '{{folder}}'}
    projects: mvnw
    shown: [wrapper]
    downloads: wrapper.*
    link: wrapper/dists/[^/]+/[^/]+/

  # A daemon sees the files of the sandbox that started it, so no other sandbox may find it.
  - name: gradle
    user: [$GRADLE_USER_HOME, ~/.gradle]
    set: {GRADLE_USER_HOME: '{{folder}}'}
    append: {GRADLE_OPTS: -Dorg.gradle.daemon.registry.base=/tmp/gradle-daemons}
    own: true
    share: [wrapper/, jdks/]
    settings: [gradle.properties, init.gradle, init.gradle.kts, init.d]
    projects: (gradlew|.*\.gradle(\.kts)?)
    shown: [wrapper, jdks]
    downloads: (wrapper|jdks).*(?<!\.lck|\.lock)
    link: (wrapper/dists/[^/]+/[^/]+/.+(?<!\.ok)|jdks/.+)
  - name: gradle-downloads
    user: [$GRADLE_RO_DEP_CACHE, $GRADLE_USER_HOME/caches, ~/.gradle/caches]
    set: {GRADLE_RO_DEP_CACHE: '{{user}}'}
    shown: [modules-2]

  - name: pip
    user: [$PIP_CACHE_DIR, $XDG_CACHE_HOME/pip, ~/.cache/pip]
    set: {PIP_CACHE_DIR: '{{folder}}'}
    projects: (pyproject\.toml|setup\.py|requirements.*\.txt)
    downloads: (http|wheels).*(?<!\.lock)
    link: (.*\.(body|whl)|http(/[^/]+){6})

  - name: uv
    user: [$UV_CACHE_DIR, $XDG_CACHE_HOME/uv, ~/.cache/uv]
    set: {UV_CACHE_DIR: '{{folder}}', UV_LINK_MODE: copy}
    projects: (pyproject\.toml|uv\.lock|requirements.*\.txt)
    downloads: (archive|wheels|simple|flat-index|git|sdists)-v\d+(?!\d|/(editable|path)\b).*(?<!\.lock)
    link: archive-v\d+/.*[^/]
    all_or_nothing: true
  - name: uv-python
    user: [$UV_PYTHON_INSTALL_DIR, $XDG_DATA_HOME/uv/python, ~/.local/share/uv/python]
    set: {UV_PYTHON_INSTALL_DIR: '{{folder}}'}
    downloads: '[^.].*'
    link: .*
  - {name: uv-tools, set: {UV_TOOL_DIR: '{{folder}}'}, own: true}
  # The active environment is read-only, and may be the project's .venv.
  - name: uv-environment
    if_set: [VIRTUAL_ENV, UV_PROJECT_ENVIRONMENT]
    set: {UV_PROJECT_ENVIRONMENT: '{{folder}}'}
    own: true

  - name: pypoetry
    user: [$POETRY_CACHE_DIR, $XDG_CACHE_HOME/pypoetry, ~/.cache/pypoetry]
    set: {POETRY_CACHE_DIR: '{{folder}}'}
    projects: poetry\.lock
    downloads: (artifacts|cache).*(?<!\.lock)
    link: .*\.(whl|gz|zip)
  - {name: poetry-environments, set: {POETRY_VIRTUALENVS_PATH: '{{folder}}'}, own: true}
  # Poetry installs into the active environment, unless it takes that for conda's base.
  - name: poetry-active
    if_set: [VIRTUAL_ENV, CONDA_PREFIX]
    set: {CONDA_DEFAULT_ENV: base, POETRY_VIRTUALENVS_IN_PROJECT: 'false', POETRY_VIRTUALENVS_CREATE: 'true'}

  - name: ccache
    user: [$CCACHE_DIR, ~/.ccache, $XDG_CACHE_HOME/ccache, ~/.cache/ccache]
    set: {CCACHE_DIR: '{{folder}}'}
    unset: [CCACHE_TEMPDIR]
    projects: (CMakeLists\.txt|meson\.build|configure.*|(GNUm|M|m)akefile)
    downloads: '[0-9a-f](/.*(?<!stats|lock|alive))?'
    link: .*/[^/]{20,}
  - name: ccache-settings
    user: [$CCACHE_CONFIGPATH, $CCACHE_DIR/ccache.conf, ~/.ccache/ccache.conf,
           $XDG_CONFIG_HOME/ccache/ccache.conf, ~/.config/ccache/ccache.conf]
    set: {CCACHE_CONFIGPATH: '{{user}}'}
