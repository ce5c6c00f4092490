# The test command that a proposal offers where no gate is given. The first kind that fits gives it, and
# the first that fits and has a setup gives that.
kinds:
  - {file: Makefile, holding: '^test *:(?!=)', gate: make test}
  - {file: Makefile, holding: '^check *:(?!=)', gate: make check}
  - file: package.json
    holding: '"test"\s*:\s*"(?!echo )'
    beside: pnpm-lock.yaml
    gate: pnpm test
    setup: pnpm install --frozen-lockfile
  - {file: package.json, holding: '"test"\s*:\s*"(?!echo )', beside: yarn.lock, gate: yarn test, setup: yarn install}
  - {file: package.json, holding: '"test"\s*:\s*"(?!echo )', beside: package-lock.json, gate: npm test, setup: npm ci}
  - file: package.json
    holding: '(?s)^(?=.*"test"\s*:\s*"(?!echo ))(?=.*[dD]ependencies"\s*:\s*\{\s*")'
    gate: npm test
    setup: npm install --no-package-lock
  - {file: package.json, holding: '"test"\s*:\s*"(?!echo )', gate: npm test}
  - {file: Cargo.toml, gate: cargo test}
  - {file: go.mod, gate: go test ./...}
  - {file: pyproject.toml, holding: pytest, beside: uv.lock, gate: uv run pytest}
  - {file: pyproject.toml, holding: pytest, gate: python3 -m pytest}
  - {file: pytest.ini, gate: python3 -m pytest}
  - {file: gradlew, gate: ./gradlew test}
  - {file: pom.xml, gate: mvn --quiet test}
