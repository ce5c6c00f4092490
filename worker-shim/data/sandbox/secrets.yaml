# What a sandbox takes for a secret. schemas/sandbox.toml describes the fields.

name: >-
  (?xi) (?:^|[_:]) (?: tokens?\d* (?<!tokens) | auth | pat | pass | pw | passphrase | credentials? | creds | cookies? | dsn | webhook
  | bearer | jwt | salt | connection_?string ) (?:_|$)
  | secret | passw(?:or)?d | token$ | (?:api|access|private|signing|license|master|encryption)_?key | ._(?:key|pwd)\d*$
  | (?<!by|com) pass$ | ^(?:OP|BW)_SESSION | ^BUNDLE_ (?!MIRROR__|BUILD__|LOCAL__|GEM__) \w+__
harmless_name: >-
  (?xi) ^(?: (?:old)?pwd | https?_proxy | GIT_CONFIG_KEY_\d+ | (?:npm_config_)?(?:always_auth|auth_type) )$
  | _(?:file|path|dir|registry)$ | credential_provider$
value: >-
  (?x) \w://[^/@\s]*:(?!\d+/)[^@\s]+@ | https?://[\w-]{16,}@ | :[^@\s]+@(?:tcp|unix)\(
  | (?i: (?:password|token|api_?key|secret|\bpwd|\bsig|AccountKey) (?: = | (?<=\w)":\s*"\K ) [^\s&;/"'$\\] )
  | (?i: \b authorization \s*:\s* \S | \b bearer \s+ [\w.~+/-]{8} ) | PRIVATE\x20KEY----- | \b eyJ[\w-]{10,}\.eyJ
  | \b (?: AKIA[0-9A-Z]{16} | gh[pousr]_\w{20} | github_pat_\w | glpat-[\w-]{10} | sk-[\w-]{20} | [rs]k_live_\w | xox[abp]-\w
  | npm_[A-Za-z0-9]{30} | pypi-Ag | hf_[A-Za-z]{30} | AIza[\w-]{30} ) | hooks\.slack\.com/ | discord\.com/api/webhooks/
# These variables keep their URL, less its login. Otherwise a tool would
# fetch a private package's name from the public registry.
mirror_name: (?i)index|registry$|^GOPROXY$|mirror|find_links
# The last two are for Maven's headers and NuGet's keys.
setting: (?xi) authorization | extra_?header | ^helper$ | ^value$ | ^https?___
