/* What the proxy reads. The input is tried as a request, a response, a chunk's first line and a grant. */
#include "tests/fuzz/fuzz.h"
#include "worker-shim/proxy/allowlist.h"
#include "worker-shim/proxy/http.h"

/* A refused host is shown to the lead within a command. */
static void assert_is_plain(HostPort place, Arena *arena)
{
    const char *text = host_port_text(place, arena);
    HostPort again;
    g_assert(strspn(text, G_CSET_a_2_z G_CSET_DIGITS "-_.:[]") == strlen(text));
    g_assert(host_port_parse(text, false, &again, arena));
    g_assert_cmpstr(host_port_text(again, arena), ==, text);
}

static void assert_is_one_head(const char *head)
{
    g_assert(http_head_size(head, strlen(head)) == strlen(head));
}

static void read_request(const char *head, size_t size, Arena *arena)
{
    HttpRequest request, again;
    if (!http_request_parse(head, size, &request, arena))
        return;
    assert_is_plain(request.target, arena);
    assert_is_one_head(http_request_write(&request, NULL, arena));
    const char *passed = http_request_write(&request, "", arena);
    assert_is_one_head(passed);
    g_assert(http_request_parse(passed, strlen(passed), &again, arena));
    g_assert_cmpstr(host_port_text(again.target, arena), ==, host_port_text(request.target, arena));
    g_assert(request.is_tunnel || again.body_size == request.body_size);
    g_assert_cmpstr(http_request_write(&again, "", arena), ==, passed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    const char *text = arena_copy(arena, data, size);
    size_t head_size = http_head_size(text, size);
    g_assert(head_size <= size);
    read_request(text, head_size, arena);
    const char *head = arena_copy(arena, text, head_size);
    if (http_response_status(head))
        assert_is_one_head(http_response_closing(head, arena));
    g_assert(http_chunk_size(text) >= -1);

    GError *error = NULL;
    HostPort place;
    is_taken(network_grant_check(text, &error), &error);
    if (host_port_parse(text, false, &place, arena))
        assert_is_plain(place, arena);
    allowlist_upstream(&(Allowlist){.https_proxy = text, .no_proxy = text},
                       (HostPort){"192.0.2.1", HTTPS_PORT}, true, &(Upstream){0}, arena);
    return 0;
}
