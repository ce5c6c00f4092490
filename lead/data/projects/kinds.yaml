# The gate and the setup that a proposal offers. The first kind that fits gives the gate, and the first that fits
# and has a setup gives that. `file`, `beside` and `holding` are regular expressions.
kinds:
  - {file: (GNUm|M|m)akefile, holding: '^([\w-]+ +)*test( +[\w-]+)* *:(?!:*=)', gate: make test}
  - {file: (GNUm|M|m)akefile, holding: '^([\w-]+ +)*check( +[\w-]+)* *:(?!:*=)', gate: make check}
  # A recipe that needs an argument cannot be run so.
  - file: (?i)\.?justfile
    holding: '^(alias +test *:=|@?test( +(\*\$?[\w-]+|[+*]?\$?[\w-]+=("[^"]*"|''[^'']*''|[^\s:]+)))* *:(?!=))'
    gate: just test

  # A script that only prints, as that of `npm init` does, is no test.
  - file: package\.json
    holding: '"scripts"\s*:\s*\{("(\\.|[^"\\])*+"|[^"}])*?"test"\s*:\s*"(?!(echo (\\.|[^"&;])*+((&&|;) *exit \d)?)?")'
    family: node
    gate: npm test

  - {file: Cargo\.toml, holding: '^\[workspace[].]', gate: cargo test --workspace}
  - {file: Cargo\.toml, gate: cargo test}
  - {file: go\.mod, gate: go test ./...}

  - {file: pyproject\.toml|setup\.cfg|tox\.ini, holding: pytest, family: python, gate: python3 -m pytest}
  - {file: \.?pytest\.(ini|toml)|conftest\.py, family: python, gate: python3 -m pytest}

  - {file: gradlew|(build|settings)\.gradle(\.kts)?, family: gradle, gate: gradle test}
  - {file: pom\.xml, family: maven, gate: mvn --quiet test}

  # In the worktree's .git, the build is no part of the work, and stays from one task to the next.
  - file: CMakeLists\.txt
    holding: '(?is)\A(?=.*^\s*project\s*\().*^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)'
    gate: >-
      b=$(git rev-parse --git-path build) && cmake -B "$b" && cmake --build "$b" -j "$(nproc)" &&
      ctest --test-dir "$b" --output-on-failure --no-tests=error

  - {file: 'tests?/(.*/)?(test_[^/]*|[^/]*_test)\.py', holding: '^(import pytest|(async )?def test_)',
     family: python, gate: python3 -m pytest}

# What runs a family's commands: the first of these that fits in the kind's folder, or else in the nearest folder
# above it. {{folder}} is the way there, and the setup is run there.
managers:
  - {family: node, file: package\.json, holding: '"packageManager"\s*:\s*"pnpm@', beside: pnpm-lock\.yaml,
     gate: pnpm test, setup: pnpm install --frozen-lockfile}
  - {family: node, file: package\.json, holding: '"packageManager"\s*:\s*"pnpm@', gate: pnpm test, setup: pnpm install}
  - {family: node, file: package\.json, holding: '"packageManager"\s*:\s*"yarn@', gate: yarn test, setup: yarn install}
  - {family: node, file: package\.json, holding: '"packageManager"\s*:\s*"bun@', gate: bun run test, setup: bun install}
  - {family: node, file: package\.json, holding: '"packageManager"\s*:\s*"npm@', beside: package-lock\.json,
     gate: npm test, setup: npm ci}
  - {family: node, file: pnpm-lock\.yaml, gate: pnpm test, setup: pnpm install --frozen-lockfile}
  - {family: node, file: pnpm-workspace\.yaml, gate: pnpm test, setup: pnpm install}
  - {family: node, file: 'bun\.lockb?', gate: bun run test, setup: bun install --frozen-lockfile}
  - {family: node, file: yarn\.lock, gate: yarn test, setup: yarn install}
  - {family: node, file: package-lock\.json|npm-shrinkwrap\.json, gate: npm test, setup: npm ci}
  - {family: node, file: package\.json, holding: '[dD]ependencies"\s*:\s*\{\s*"|"workspaces"\s*:', last: true,
     gate: npm test, setup: npm install --no-package-lock}

  # Whoever has made the active environment without uv does not use uv here.
  - {family: python, file: uv\.lock, environment: '(?s)\A(?!.*^uv *=)', gate: python3 -m pytest}
  - {family: python, file: pyproject\.toml, beside: uv\.lock, gate: uv run --all-extras pytest,
     holding: '(?s)^\[project\.optional-dependencies\]((?!^\[).)*?["'']pytest'}
  - {family: python, file: uv\.lock, gate: uv run pytest}
  - {family: python, file: poetry\.lock, gate: poetry run pytest, setup: poetry install}
  - {family: python, file: pyproject\.toml, holding: '^\[tool\.poetry[].]', gate: poetry run pytest,
     setup: poetry install}

  - {family: gradle, file: gradlew, gate: '{{folder}}/gradlew test'}
  - {family: maven, file: mvnw, gate: '{{folder}}/mvnw --quiet test'}
