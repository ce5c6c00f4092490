# What a file is, and who imports it. This decides a team's size, and who needs an approved plan.
# To change it, copy this file to ~/.config/squadbus/files.yaml. A table that the copy leaves out is taken
# from here.

# Regular expressions for a path from the top of the repository, in any case. The first kind that fits counts.
# A file of no kind is of the back end.
kinds:
  test:
    - (^|/)(tests?|__tests__|__mocks__|testdata|e2e|cypress)/
    - (^|/)(test_[^/]*|conftest\.py|tests\.py)$
    - '[._-](test|spec|cy)\.(?!ya?ml$|json$)\w+$'
    - (?-i)[a-z0-9]Tests?\.(java|kt|scala|cs|php|swift)$
  document:
    - \.(md|rst|adoc)$
  contract:
    - \.(proto|thrift|avsc|avdl|capnp|fbs|graphqls?|gql|wsdl|xsd|raml|idl|smithy|tsp)$
    - (^|[/._-])(openapi|swagger|asyncapi|api[._-]spec)([/._-].*)?\.(ya?ml|json)$
    - \.schema\.json$
    - (^|/)contracts?/
    - (^|/)api/(schemas?|types|dtos?)(/|\.\w+$)
  schema:
    - \.(sql|ddl|prisma|dbml)$
    - (^|/)(migrations?|alembic|db/migrate|db/changelog)/
    - (^|/)(schema\.\w+|models\.py)$
    - \.entity\.\w+$
  configuration:
    - \.(ya?ml|toml|ini|cfg|conf|properties|env|tf|tfvars|hcl|gradle|csproj|service)$
    - (^|/)(config|configs|conf|\.github/workflows)/
    - (^|[/.])(config|configuration)\.\w+$
    - (^|/)(app)?settings(\.\w+)*\.(py|json)$
    - (^|/)(\.env(\.[^/]*)?|\.\w+rc(\.\w+)?)$
    - (^|/)(package|composer|[tj]sconfig[^/]*)\.json$
    - (^|/)(Dockerfile|Containerfile|Makefile|Gemfile|CMakeLists\.txt)$
    - (^|/)(go\.mod|pom\.xml|setup\.py|build\.gradle\.kts)$
    - (^|/)requirements[^/]*\.txt$
  frontend:
    - \.(tsx|jsx|vue|svelte|astro|html?|css|scss|sass|less|erb|hbs|twig|jinja2?|cshtml|razor)$
    - (^|/)(frontend|front-end|ui|webapp)/
    - (^|/)(client|web|www|public|static|assets|components|pages|hooks)/(?!api/).*\.[cm]?[jt]s$

# An import is a match of one of `imports`. Its group `module` is what is imported, and `names` may list
# modules inside that. Keep each to a bounded stretch of text, so that no file can make it slow.
languages:
  python:
    extensions: [py, pyi]
    separator: .
    index: __init__
    imports:
      - '^[ \t]*from[ \t]+(?<module>[\w.]++)[ \t]+import\b[ \t]*(?<names>\([^)]{0,4000}+\)|[^\n#;]*)'
      - '^[ \t]*import[ \t]+(?<module>)(?<names>[^\n#;]*)'
  javascript:
    extensions: [js, jsx, mjs, cjs, ts, tsx, mts, cts, vue, svelte, astro]
    index: index
    roots: ['@/', '~/', '#', '$']
    imports:
      - '\b(?:from|import|require)[ \t]{0,9}\(?\s{0,99}["''](?<module>[^"''\n]{1,300}+)["'']'
  c:
    extensions: [c, h, cc, cpp, cxx, hh, hpp, hxx, m, mm]
    imports:
      - '^[ \t]*#[ \t]*(?:include|import)[ \t]*["<](?<module>[^">\n]++)'
  go:
    extensions: go
    folders: true
    prefixed: true
    imports:
      - '^[ \t]*+(?:(?!return\b)[\w.]++[ \t]++){0,2}"(?<module>[\w.~-]++/[\w./~-]++)"[ \t\r]*+(?://|$)'
  rust:
    extensions: rs
    separator: '::'
    index: mod
    roots: ['crate::', 'super::', 'self::']
    items: true
    imports:
      - '^[ \t]*(?:pub(?:\(\w+\))?[ \t]+)?use[ \t]+(?<module>[\w:]++)(?<names>\{[^;]{0,4000}+)?'
  java:
    extensions: [java, kt, scala, groovy]
    separator: .
    items: true
    imports:
      - '^import[ \t]+(?:static[ \t]+)?(?<module>[\w.]++)(?<names>\{[^}\n]*+)?'
  csharp:
    extensions: cs
    separator: .
    folders: true
    prefixed: true
    imports:
      - '^(?:global )?using[ \t]+(?!System\b|Microsoft\b)(?<module>[\w.]++);'
  ruby:
    extensions: rb
    imports:
      - '^[ \t]*require(?:_relative)?[ \t(]++["''](?<module>[^"''\n]++)'
  php:
    extensions: php
    separator: \
    prefixed: true
    imports:
      - '^use[ \t]+\\?(?<module>[\w\\]++)(?<names>\{[^}]{0,4000}+)?'
      - '\b(?:require|include)(?:_once)?\b[^"''\n;]{0,40}+["'']/?(?<module>[^"''\n]{1,300}+)'

# A word of a goal that is no file yet counts as a new one if it has a language's extension, or one of these.
extensions: [css, scss, html, json, yaml, yml, toml, ini, sql, proto, graphql, prisma, md, sh, swift, tf, xml]
not_files: [node.js, next.js, nuxt.js, nest.js, vue.js, react.js, angular.js, express.js, ember.js, three.js,
            chart.js, d3.js, alpine.js, a.m, p.m]
