"""The four real CLIs reach their vendors' own hosts from a sandbox with no flag, by key and by login."""

import base64
import json

import pytest
from real_agents import AGENTS, call

pytestmark = pytest.mark.full
KEY = "offline-dummy-key-0123456789"
FAR_FUTURE = 4_000_000_000
CLAIMS = {"exp": FAR_FUTURE,
          "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"}}
JWT = "e30." + base64.urlsafe_b64encode(json.dumps(CLAIMS).encode()).decode().rstrip("=") + ".x"
CODEX = 'model = "gpt-6.2-sol"\n[features]\nenable_request_compression = false\n'
GOOGLE_LOGIN = {"access_token": "expired", "refresh_token": "first", "expiry_date": 1}
OPENAI_LOGIN = {"type": "oauth", "access": JWT, "refresh": "first", "expires": FAR_FUTURE * 1000,
                "accountId": "a"}


def gemini_settings(kind):
    return {"security": {"auth": {"selectedType": kind}}, "model": {"name": "gemini-2.5-pro"}}


# The variables, the files of the home, and the host and credential that the model is then asked with.
ACCOUNTS = {
    ("claude", "key"): ({"ANTHROPIC_API_KEY": KEY}, {}, "api.anthropic.com", KEY),
    ("claude", "login"): ({}, {".claude/.credentials.json": {"claudeAiOauth": {
        "accessToken": "expired", "refreshToken": "first", "expiresAt": 1, "subscriptionType": "max",
        "scopes": ["user:inference", "user:profile"]}}}, "api.anthropic.com", "renewed"),
    ("codex", "key"): ({}, {".codex/config.toml": CODEX, ".codex/auth.json": {"OPENAI_API_KEY": KEY}},
                       "api.openai.com", KEY),
    ("codex", "login"): ({}, {".codex/config.toml": CODEX, ".codex/auth.json": {
        "tokens": {"id_token": JWT, "access_token": "expired", "refresh_token": "first", "account_id": "a"},
        "last_refresh": "2020-01-01T00:00:00Z"}}, "chatgpt.com", "renewed"),
    ("gemini", "key"): ({"GEMINI_API_KEY": KEY}, {".gemini/settings.json": gemini_settings("gemini-api-key")},
                        "generativelanguage.googleapis.com", KEY),
    ("gemini", "login"): ({}, {".gemini/settings.json": gemini_settings("oauth-personal"),
                               ".gemini/oauth_creds.json": GOOGLE_LOGIN},
                          "cloudcode-pa.googleapis.com", "renewed"),
    ("opencode", "key"): ({"ANTHROPIC_API_KEY": KEY},
                          {".config/opencode/opencode.json": {"model": "anthropic/claude-sonnet-4-5"}},
                          "api.anthropic.com", KEY),
    ("opencode", "login"): ({}, {".config/opencode/opencode.json": {"model": "openai/gpt-6-sol"},
                                 ".local/share/opencode/auth.json": {"openai": OPENAI_LOGIN}},
                            "chatgpt.com", JWT),
}


@pytest.mark.parametrize("way", ["key", "login"])
@pytest.mark.parametrize("agent", AGENTS)
def test_a_cli_reaches_its_vendor_and_is_told_of_a_refusal(squad, offline, vendors, agent, way):
    model = offline([{"when": "Look it up", "times": 1,
                      "shell": "curl -sS https://docs.invalid/ 2>&1; echo looked"},
                     {"when": "looked", "from": "tool", "times": 1, "text": "I could not."},
                     call("TaskUpdate", "The sandbox refused docs.invalid", taskId="1", status="completed")],
                    agent)
    variables, files, host, credential = ACCOUNTS[agent, way]
    far = vendors(variables, files)
    squad.team()
    squad.lead("spawn", "ann", "--agent", agent)
    squad.lead("wait", squad.add("Look it up"))
    assert model.told("403")
    assert squad.json("result")["refused_hosts"] == ["docs.invalid"]
    assert far.accounts() == {(host, credential)}
