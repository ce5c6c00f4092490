#include <glib/gstdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text_list.h"
#include "client/trust.h"
#include "schemas/protocol.h"
#include "tests/unit/unit.h"
#include "worker-shim/proxy/address.h"
#include "worker-shim/proxy/allowlist.h"
#include "worker-shim/proxy/http.h"

#define EACH_OF(text, ...)                                                                                   \
    for (const char *const *(text) = (const char *[]){__VA_ARGS__, NULL}; *(text); (text)++)
#define VARIABLES(...) ((char *[]){__VA_ARGS__, NULL})

static const char *verdict_on(const char *text)
{
    Address address;
    assert_true(address_parse(text, &address));
    return address_is_public(&address) ? "public" : text;
}

TEST(no_spelling_makes_an_inward_address_public)
{
    EACH_OF(text, "0.0.0.0", "10.255.0.1", "100.64.0.0", "100.127.255.255", "127.1.2.3", "169.254.1.1",
            "172.16.0.0", "172.31.255.255", "192.168.0.1", "224.0.0.1", "255.255.255.255", "::", "::1",
            "::10.0.0.1", "fe80::1", "fd00::1", "fec0::1", "ff02::1", "::ffff:127.0.0.1", "64:ff9b::10.0.0.1",
            "64:ff9b:1::1", "2002:a00:1::", "2001::1")
    assert_string_equal(verdict_on(*text), *text);
    EACH_OF(text, "100.63.255.255", "100.128.0.0", "172.15.255.255", "172.32.0.0", "223.255.255.255",
            "2001:db8::1", "::ffff:203.0.113.1", "64:ff9b::203.0.113.1")
    assert_string_equal(verdict_on(*text), "public");
}

TEST(a_request_that_could_be_read_in_two_ways_is_refused)
{
    HttpRequest request;
    EACH_OF(start, "GET http://a@b/ HTTP/1.1", "GET http://a\\b/ HTTP/1.1", "GET http://a#b/ HTTP/1.1",
            "GET https://a/ HTTP/1.1", "GET http://a/ x HTTP/1.1", "CONNECT a HTTP/1.1",
            "CONNECT *:443 HTTP/1.1", "CONNECT a:65616 HTTP/1.1", "CONNECT [fe80::1%lo]:80 HTTP/1.1",
            "GET http://a/ HTTP/1.1\r\nA: b\rC: d", "GET http://a/ HTTP/1.1\r\nA: b\r\n folded",
            "GET http://a/ HTTP/1.1\r\nContent-Length : 1", "GET http://a/ HTTP/1.1\r\nContent-Length: +1",
            "GET http://a/ HTTP/1.0\r\nTransfer-Encoding: chunked",
            "GET http://a/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
            "GET http://a/ HTTP/1.1\r\nTransfer-Encoding: gzip, chunked")
    {
        const char *head = arena_printf(arena, "%s\r\n\r\n", *start);
        assert_string_equal(http_request_parse(head, strlen(head), &request, arena) ? *start : "refused",
                            "refused");
    }
}

/* Paths are below the folder that is current, which main has made the home. */
static void put(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    assert_true(folder_make(folder, NULL) && file_save(path, text, NULL));
}

static Confinement fresh_home(Arena *arena)
{
    g_autoptr(GDir) entries = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));)
        tree_remove(name, NULL);
    put("project/.git/HEAD", "");
    return (Confinement){.workspace = arena_printf(arena, "%s/project", g_get_home_dir())};
}

static TextList configured(const MemberSpec *member, const Confinement *confinement, Arena *arena)
{
    Allowlist allowlist;
    TextList hosts = {0};
    assert_true(allowlist_build(member, confinement, VARIABLES("PORT=7"), &allowlist, arena, NULL));
    LIST_EACH (place, allowlist.named)
        *LIST_PUSH(arena, &hosts) = host_port_text(*place, arena);
    return hosts;
}

TEST(the_users_settings_name_base_urls_servers_and_mirrors)
{
    static const struct {
        const char *agent;
        const char *path, *text, *hosts;
    } CASES[] = {
        {"claude", ".claude/settings.json",
         "{\"env\": {\"ANTHROPIC_BASE_URL\": \"https://a\", \"B\": \"https://b\"}}", "a:443"},
        {"claude", ".claude.json",
         "{\"mcpServers\": {\"m\": {\"url\": \"http://127.0.0.1:${PORT:-1}/mcp\"}}, \"news\": {\"url\": "
         "\"http://b\"},"
         " \"projects\": {\"/other\": {\"mcpServers\": {\"m\": {\"url\": \"http://c\"}}}}}",
         "localhost:7"},
        {"codex", ".codex/config.toml",
         "# base_url = \"http://old\"\n[model_providers.p]\nbase_url = "
         "\"http://[::1]:9/v1\"\n[mcp_servers.m]\nurl='https://m'",
         "localhost:9, m:443"},
        {"gemini", ".gemini/settings.json",
         "{/* \"x\" */ \"mcpServers\": {\"m\": {\"httpUrl\": \"http://m\"}}}", "m:80"},
        {"opencode", ".config/opencode/opencode.jsonc",
         "{ // mine\n\"$schema\": \"https://s\", \"provider\": {\"p\": {\"options\": {\"baseURL\": "
         "\"http://p:1/v1\",}}}}",
         "p:1"},
        {"codex", ".claude/settings.json", "{\"env\": {\"ANTHROPIC_BASE_URL\": \"https://a\"}}", ""},
        {AGENT_SHELL, ".npmrc",
         "registry=https://u:p@a/npm\n;registry=http://old\n@x:registry = http://b:1\nproxy=http://p",
         "a:443, b:1"},
        {AGENT_SHELL, ".npmrc", "registry=http://a/ # was http://old/\r\n", "a:80"},
        {AGENT_SHELL, ".pip/pip.conf", "[global]\r\n  index-url = http://a/\r\n  proxy = http://p\r\n",
         "a:80"},
        {"codex", ".codex/config.toml", "[mcp_servers.m]\r\nurl = 'http://m'\r\nenabled = false\r\n", ""},
        {AGENT_SHELL, ".yarnrc.yml", "npmScopes:\n  x:\n    npmRegistryServer: \"https://a\"\n", "a:443"},
        {AGENT_SHELL, ".config/pip/pip.conf",
         "[global]\nindex-url = https://a/simple\nextra-index-url =\n  http://b\n  http://c\n",
         "a:443, b:80, c:80"},
        {AGENT_SHELL, ".config/uv/uv.toml",
         "publish-url = \"https://b\"\n[[index]]\nurl = \"https://a/simple\"\n", "a:443"},
        {AGENT_SHELL, ".cargo/config.toml", "[source.m]\nregistry = \"sparse+https://a/index/\"\n", "a:443"},
        {AGENT_SHELL, ".config/go/env", "GOPROXY=https://a,https://b|direct\n", "a:443, b:443"},
        {AGENT_SHELL, ".condarc",
         "channels:\n  - https://a/c\n  - conda-forge\nproxy_servers:\n  http: http://p\n", "a:443"},
        {AGENT_SHELL, ".m2/settings.xml",
         "<!-- <url>http://old</url>\n--><mirror><url>\n https://a/m2</url></mirror>", "a:443"},
        {AGENT_SHELL, ".gradle/init.gradle", "// url 'http://old'\nmaven { url = uri(\"https://a\") }",
         "a:443"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Confinement confinement = fresh_home(arena);
        MemberSpec member = {.agent = CASES[i].agent};
        TextList machines = configured(&member, &confinement, arena), added = {0};
        put(CASES[i].path, CASES[i].text);
        TextList all = configured(&member, &confinement, arena);
        LIST_EACH (host, all)
            if (!text_list_has(machines, *host))
                *LIST_PUSH(arena, &added) = *host;
        assert_string_equal(text_list_join(arena, added), CASES[i].hosts);
    }
}

static Permit permit(const MemberSpec *member, const Confinement *confinement, char **environment,
                     const char *host)
{
    g_autoptr(Arena) arena = arena_new();
    Allowlist allowlist;
    assert_true(allowlist_build(member, confinement, environment, &allowlist, arena, NULL));
    return allowlist_permit(&allowlist, (HostPort){host, HTTPS_PORT});
}

TEST(a_file_that_an_agent_can_write_names_no_host)
{
    Confinement confinement = fresh_home(arena);
    MemberSpec claude = {.agent = "claude"};
    char **none = VARIABLES("A=");
    put("project/.npmrc", "registry=https://a");
    put("cache/npmrc", "registry=https://a");
    assert_int_equal(symlink("project/.npmrc", ".npmrc"), 0);
    assert_int_equal(permit(&claude, &confinement, none, "a"), PERMIT_NONE);
    char **moved = VARIABLES(arena_printf(arena, "npm_config_userconfig=%s/cache/npmrc", g_get_home_dir()));
    assert_int_equal(permit(&claude, &confinement, moved, "a"), PERMIT_NAMED);
    *LIST_PUSH(arena, &confinement.writable) = "~/cache";
    assert_int_equal(permit(&claude, &confinement, moved, "a"), PERMIT_NONE);

    put("project/.mcp.json", "{\"mcpServers\": {\"m\": {\"url\": \"https://m\"}}}");
    assert_int_equal(permit(&claude, &confinement, none, "m"), PERMIT_NONE);
    Trust trust = {repository_find(confinement.workspace, arena), .home = g_getenv("SQUADBUS_HOME")};
    assert_true(trust_record(&trust, NULL));
    assert_int_equal(permit(&claude, &confinement, none, "m"), PERMIT_NAMED);
    put("project/.mcp.json", "{\"mcpServers\": {\"m\": {\"url\": \"https://changed\"}}}");
    assert_int_equal(permit(&claude, &confinement, none, "changed"), PERMIT_NONE);

    put("kept/.mcp.json", "{\"mcpServers\": {\"m\": {\"url\": \"https://kept\"}}}");
    confinement.checkout = confinement.workspace;
    confinement.trusted = arena_printf(arena, "%s/kept", g_get_home_dir());
    assert_int_equal(permit(&claude, &confinement, none, "kept"), PERMIT_NAMED);
    assert_int_equal(permit(&claude, &confinement, none, "changed"), PERMIT_NONE);
}

TEST(a_member_gets_its_own_provider_and_no_other)
{
    Confinement place = fresh_home(arena);
    char **none = VARIABLES("A="),
         **key = VARIABLES("OPENAI_API_KEY=x", "OPENAI_BASE_URL=https://gateway/v1");
    MemberSpec claude = {.agent = "claude"}, command = {.agent = AGENT_COMMAND},
               opencode = {.agent = "opencode"};
    assert_int_equal(permit(&claude, &place, key, "api.anthropic.com"), PERMIT_BUILT_IN);
    assert_int_equal(permit(&claude, &place, key, "api.openai.com"), PERMIT_NONE);
    assert_int_equal(permit(NULL, &place, key, "gateway"), PERMIT_NONE);
    assert_int_equal(permit(&(MemberSpec){.agent = "codex"}, &place, none, "github.com"), PERMIT_UNNEEDED);

    assert_int_equal(permit(&command, &place, key, "gateway"), PERMIT_NAMED);
    assert_int_equal(permit(&command, &place, key, "api.anthropic.com"), PERMIT_NONE);
    *LIST_PUSH(arena, &command.argv) = "cat | claude -p";
    assert_int_equal(permit(&command, &place, none, "api.anthropic.com"), PERMIT_BUILT_IN);

    assert_int_equal(permit(&opencode, &place, none, "openrouter.ai"), PERMIT_NONE);
    put(".local/share/opencode/auth.json", "{\"openrouter\": {\"type\": \"api\"}}");
    assert_int_equal(permit(&opencode, &place, none, "openrouter.ai"), PERMIT_BUILT_IN);
    opencode.model = "groq/some-model";
    assert_int_equal(permit(&opencode, &place, none, "api.groq.com"), PERMIT_BUILT_IN);

    const char *bedrock = "bedrock-runtime.us-east-1.amazonaws.com";
    assert_int_equal(permit(&claude, &place, none, bedrock), PERMIT_NONE);
    put(".claude/settings.json", "{\"env\": {\"CLAUDE_CODE_USE_BEDROCK\": \"1\"}}");
    assert_int_equal(permit(&claude, &place, none, bedrock), PERMIT_WILDCARD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_spelling_makes_an_inward_address_public),
        cmocka_unit_test(a_request_that_could_be_read_in_two_ways_is_refused),
        cmocka_unit_test(the_users_settings_name_base_urls_servers_and_mirrors),
        cmocka_unit_test(a_file_that_an_agent_can_write_names_no_host),
        cmocka_unit_test(a_member_gets_its_own_provider_and_no_other),
    };
    g_autofree char *home = g_dir_make_tmp("squadbus-test-XXXXXX", NULL);
    g_assert(home);
    g_autofree char *state = g_build_filename(home, ".local/state/squadbus", NULL);
    g_setenv("HOME", home, TRUE);
    g_setenv("SQUADBUS_HOME", state, TRUE);
    g_unsetenv("XDG_STATE_HOME");
    if (g_chdir(home) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tree_remove(home, NULL);
    return failures;
}
