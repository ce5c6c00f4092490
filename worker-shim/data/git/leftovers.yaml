# What stays out of a commit if the agent left it behind and never ran `git add` on it.

# Folders of dependencies and caches, unless the task's start has files there.
folders: [node_modules, bower_components, .pnpm-store, site-packages, __pycache__, .tox, .nox, .gradle, Pods, .terraform,
          CMakeFiles]
markers: [pyvenv.cfg, conda-meta, CACHEDIR.TAG]

# A file's name, in any letter case.
secret_name: >-
  (?x) ^(?! .* [._-] (?:example|sample|template|dist|defaults?) (?:\.\w+)? $ )
  (?: \.env (?:\..+)? | .+ \.env | \.netrc | \.pgpass | \.pypirc | \.git-credentials | id_(?:rsa|dsa|ecdsa|ed25519)
  | .+ \. (?:key|p12|pfx|jks|keystore|tfstate) | \.? (?:credentials|secrets?) (?:\.(?:json|ya?ml|toml|txt))? ) $
# The start of its text: a private key, a registry's token, or the token of a well-known service.
secret_text: >-
  (?x) -----BEGIN [A-Z\x20]* PRIVATE\x20KEY (?:\x20BLOCK)? ----- (?:\s|\\n)+ [A-Za-z0-9+/]{40}
  | _authToken \s*=\s* [\w-]{8} | \b AKIA (?!\w*EXAMPLE) [0-9A-Z]{16} \b | \b gh[pousr]_ [A-Za-z0-9]{36} | \b github_pat_ \w{60}
  | \b sk-(?:ant|proj)- [\w-]{60} | \b xox[bp]- \d{8} | \b glpat- [\w-]{20}

# A file that Git LFS would take is never too large.
large_bytes: 5242880
