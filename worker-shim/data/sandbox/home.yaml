# What a sandbox shows of the user's home, which is otherwise empty. schemas/sandbox.toml describes the fields.
# The package managers' downloads are in caches/tools.yaml. The agents' folders and logins are in agents/.

# These variables move parts of a home elsewhere, so those places are emptied too.
emptied: [/home, /root, $XDG_CONFIG_HOME, $XDG_DATA_HOME, $XDG_STATE_HOME]

# With a folder on the PATH, these entries of its parent are shown too.
beside_programs: [lib, lib32, lib64, libexec, include, share, man, sysroot, pyvenv.cfg]
# ~/.local/share holds what all of the user's programs keep.
never_shown: [~/.local/share, ~/share, ~/.local, ~/.config, ~/.cache, $XDG_CONFIG_HOME, $XDG_DATA_HOME]
# Conda, Python, a JDK, Go, Dart and Flutter, GCC, Google's SDK, Maven, Ruby's gems, Composer, Zig.
toolchain_marks: [conda-meta, pyvenv.cfg, lib/modules, pkg/tool, bin/cache/dart-sdk, lib/gcc, lib/googlecloudsdk,
                  bin/m2.conf, specifications, autoload.php, lib/std]
# Version managers, whose shims lead anywhere inside them.
toolchains:
  - $PYENV_ROOT
  - ~/.pyenv
  - $NVM_DIR
  - ~/.nvm
  - $ASDF_DATA_DIR
  - ~/.asdf
  - $MISE_DATA_DIR
  - $XDG_DATA_HOME/mise
  - ~/.local/share/mise
  - ~/.local/share/fnm
  - ~/.fnm
  - $VOLTA_HOME
  - ~/.volta
  - ~/.nodenv
  - ~/.rbenv
  - ~/.rvm
  - ~/.goenv
  - ~/.jenv
  - ~/.sdkman
  - ~/.ghcup
  - ~/.opam
  - ~/.elan
  - ~/.juliaup
  - ~/.rye
  - ~/.pixi/envs
  - ~/.claude/local
  - /home/linuxbrew/.linuxbrew

# Shown whenever they exist.
shown: [~/.bun/install/global, ~/.local/share/pnpm/global, ~/.nix-profile, ~/.local/state/nix/profiles,
        ~/.local/state/mise/trusted-configs, ~/.terminfo, ~/sdk, ~/.agents, ~/.claude/CLAUDE.md, ~/.claude/rules,
        ~/.claude/skills, ~/.config/git/ignore, ~/.config/git/attributes, $XDG_CONFIG_HOME/git/ignore,
        $XDG_CONFIG_HOME/git/attributes, ~/.tool-versions, ~/.python-version, ~/.nvmrc, ~/.m2/toolchains.xml,
        ~/.asdfrc, ~/.cache/ms-playwright, ~/.local/share/uv/python, $XDG_DATA_HOME/uv/python]
# Variables that name toolchains, libraries and certificates. None is lower-case: a lead may set those on any host.
path_variables: ['*_CA_*', '*_CERT', '*_CERTS', '*_CAINFO', '*_CAFILE', '*SSL_CERT_*',
                 GRPC_DEFAULT_SSL_ROOTS_FILE_PATH, JAVA_HOME, GOROOT, DOTNET_ROOT, ANDROID_HOME, ANDROID_SDK_ROOT,
                 ANDROID_NDK_HOME, CUDA_HOME, VCPKG_ROOT, VIRTUAL_ENV, CONDA_PREFIX, GEM_HOME, GEM_PATH, PERL5LIB,
                 PYTHONPATH, NODE_PATH, CLASSPATH, LD_LIBRARY_PATH, LD_PRELOAD, LIBRARY_PATH, CPATH, PKG_CONFIG_PATH,
                 CMAKE_PREFIX_PATH, CC, CXX, RUSTC_WRAPPER, PIP_FIND_LINKS, PLAYWRIGHT_BROWSERS_PATH, LOCPATH]

# Settings that are shown without their credentials.
settings:
  - $GIT_CONFIG_GLOBAL
  - ~/.gitconfig
  - $XDG_CONFIG_HOME/git/config
  - ~/.config/git/config
  - $NPM_CONFIG_USERCONFIG
  - $npm_config_userconfig
  - $NPM_CONFIG_GLOBALCONFIG
  - $npm_config_globalconfig
  - ~/.npmrc
  - $XDG_CONFIG_HOME/pnpm/rc
  - ~/.config/pnpm/rc
  - ~/.config/pnpm/config.yaml
  - ~/.yarnrc
  - ~/.yarnrc.yml
  - ~/.bunfig.toml
  - $CARGO_HOME/config.toml
  - $CARGO_HOME/config
  - ~/.cargo/config.toml
  - ~/.cargo/config
  - $GOENV
  - $XDG_CONFIG_HOME/go/env
  - ~/.config/go/env
  - ~/.m2/settings.xml
  - $GRADLE_USER_HOME/gradle.properties
  - ~/.gradle/gradle.properties
  - $GRADLE_USER_HOME/init.gradle
  - $GRADLE_USER_HOME/init.gradle.kts
  - ~/.gradle/init.gradle
  - ~/.gradle/init.gradle.kts
  - ~/.gradle/init.d
  - $MAVEN_HOME/conf/settings.xml
  - ~/.sbt/repositories
  - $PIP_CONFIG_FILE
  - $XDG_CONFIG_HOME/pip/pip.conf
  - ~/.config/pip/pip.conf
  - ~/.pip/pip.conf
  - $UV_CONFIG_FILE
  - $XDG_CONFIG_HOME/uv/uv.toml
  - ~/.config/uv/uv.toml
  - $XDG_CONFIG_HOME/pypoetry/config.toml
  - ~/.config/pypoetry/config.toml
  - ~/.config/pdm/config.toml
  - $CCACHE_CONFIGPATH
  - ~/.ccache/ccache.conf
  - $XDG_CONFIG_HOME/ccache/ccache.conf
  - ~/.config/ccache/ccache.conf
  - $CONDARC
  - ~/.condarc
  - ~/.mambarc
  - $XDG_CONFIG_HOME/mise/config.toml
  - ~/.config/mise/config.toml
  - ~/.config/mise/conf.d
  - ~/.mise.toml
  - ~/.bundle/config
  - ~/.gemrc
  - ~/.nuget/NuGet/NuGet.Config
settings_inside:
  - '{,envs/*/}{.condarc,pip.conf,conda-meta/state,etc/conda/activate.d/env_vars.sh}'
  - '{,{versions,installs,candidates,node-versions,tools/image}/*/*/}{etc/npmrc,conf/settings.xml}'
  - '{.git/config,.npmrc}'
# The last is rbenv's.
hidden_inside: ['{,*/}.env{,.*,rc}', vars]
# A setting of one of these names leads to a file that is shown in the same way.
includes: (?i)path|excludesfile|attributesfile|template|cafile|ca_?file_?path|cainfo|cert|ssl_verify

# Hidden even in a folder that is shown, unless --sandbox-readable names them.
hidden:
  - ~/.ssh
  - ~/.gnupg
  - ~/.netrc
  - ~/.pgpass
  - ~/.my.cnf
  - ~/.s3cfg
  - ~/.git-credentials
  - ~/.git-credential-cache
  - ~/.cache/git/credential
  - ~/.aws
  - ~/.azure
  - ~/.kube
  - ~/.docker
  - ~/.oci
  - ~/.vault-token
  - ~/.terraform.d/credentials.tfrc.json
  - ~/.pypirc
  - ~/.cargo/credentials
  - ~/.cargo/credentials.toml
  - $CARGO_HOME/credentials.toml
  - ~/.m2/settings-security.xml
  - ~/.password-store
  - ~/.local/share/keyrings
  - $GNUPGHOME
  - $GH_CONFIG_DIR
  - $GLAB_CONFIG_DIR
  - $AWS_SHARED_CREDENTIALS_FILE
  - $AZURE_CONFIG_DIR
  - $CLOUDSDK_CONFIG
  - $GOOGLE_APPLICATION_CREDENTIALS
  - $KUBECONFIG
  - $DOCKER_CONFIG
  - $PGPASSFILE
  - $NETRC
  # These services keep their sockets outside /run, and admit a client by its user or group alone.
  - /var/lib/lxd
  - /var/lib/incus
  - /var/snap/lxd/common
  - /var/snap/multipass/common
  - /var/snap/microk8s
  - /var/lib/mysql
# The same, below ~/.config and $XDG_CONFIG_HOME.
hidden_in_config: [gh, hub, glab-cli, tea, git/credentials, gcloud, doctl, hcloud, rclone, containers/auth.json,
                   pypoetry/auth.toml]
