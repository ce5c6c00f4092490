#include "lead/forge/api.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"
#include "git/git.h"

#define TIMEOUT_SECONDS "60"
#define MAX_REPLY_BYTES "64M"
#define LONGEST_WAIT (HOUR + MINUTE)

enum {
    HTTP_OK = 200,
    HTTP_REDIRECT = 300,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_GONE = 410,
    HTTP_UNPROCESSABLE = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
    MAX_TRIES = 6,
    MAX_PAGES = 200,
    MAX_MESSAGE_BYTES = 300,
};

typedef struct {
    const char *method, *url;
    const char *body_file; /* NULL for no body */
    bool may_leave_forge, is_anonymous;
} HttpRequest;

typedef struct {
    int status;
    const char *headers, *body;
} HttpReply;

const char *forge_text(const Forge *forge, const json_t *reply, const char *path)
{
    const char *text = json_string_value(json_at(reply, path));
    return text ? arena_text(forge->arena, text) : "";
}

int64_t forge_number(const json_t *reply, const char *path)
{
    return json_integer_value(json_at(reply, path));
}

const char *forge_escape(const Forge *forge, const char *text)
{
    return arena_take(forge->arena, g_uri_escape_string(text, NULL, FALSE));
}

static const char *find_header(const Forge *forge, const HttpReply *reply, const char *name)
{
    const char *pattern = arena_printf(forge->arena, "^%s:[ \\t]*([^\\r\\n]*)", name);
    TextList values =
        text_list_matches(forge->arena, pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE, reply->headers);
    return values.len ? values.items[0] : NULL;
}

static bool is_in_api(const Forge *forge, const char *url)
{
    return g_str_has_prefix(url, arena_printf(forge->arena, "%s/", forge_api_url(forge)));
}

static void add_curl_setting(GString *settings, const char *name, const char *value)
{
    g_string_append_printf(settings, "%s = \"", name);
    for (; *value; value++)
        g_string_append_printf(settings, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    g_string_append(settings, "\"\n");
}

/* An interim reply, such as 100 Continue, comes before the real one. */
static HttpReply parse_reply(const char *text, Arena *arena)
{
    HttpReply reply = {.body = text};
    while (reply.status < HTTP_OK && g_str_has_prefix(reply.body, "HTTP/")) {
        const char *start = reply.body, *end = strstr(start, "\r\n\r\n");
        reply.status = (int)g_ascii_strtoll(start + strcspn(start, " "), NULL, 10);
        reply.headers = end ? arena_copy(arena, start, (size_t)(end - start)) : start;
        reply.body = end ? end + strlen("\r\n\r\n") : "";
    }
    return reply;
}

/*
 * The login and the URL, which may contain a signature, reach curl on standard input, so that they do not
 * show in its command line. The user's .curlrc is not read, because it could make curl follow redirects or
 * keep a trace.
 */
static bool send_once(const Forge *forge, const HttpRequest *request, HttpReply *reply, GError **error)
{
    Arena *arena = forge->arena;
    g_autoptr(GString) settings = g_string_new(NULL);
    add_curl_setting(settings, "url", request->url);
    if (!request->is_anonymous && is_in_api(forge, request->url))
        add_curl_setting(settings, "header", arena_printf(arena, "Authorization: %s", forge->authorization));
    if (request->body_file) {
        add_curl_setting(settings, "header", "Content-Type: application/json");
        add_curl_setting(settings, "data-binary", arena_printf(arena, "@%s", request->body_file));
    }
    g_autoptr(GError) cause = NULL;
    const char *output = forge_run(forge,
                                   GIT_WORDS("curl", "--disable", "--silent", "--show-error", "--globoff",
                                             "--include", "--suppress-connect-headers", "--proto",
                                             "=http,https", "--max-time", TIMEOUT_SECONDS, "--max-filesize",
                                             MAX_REPLY_BYTES, "--request", request->method, "--config", "-"),
                                   NULL, settings->str, &cause);
    *reply = parse_reply(output ? output : "", arena);
    return reply->status >= HTTP_OK || fail(error, ERROR_UNREACHABLE, "%s gave no answer%s%s", forge->address,
                                            cause ? ": " : "", cause ? cause->message : "");
}

static int64_t header_seconds(const Forge *forge, const HttpReply *reply, const char *name)
{
    const char *value = find_header(forge, reply, name);
    gint64 seconds;
    return value && g_ascii_string_to_signed(value, 10, 0, G_MAXUINT32, &seconds, NULL) ? seconds : -1;
}

/* Returns how long to wait, by GitHub's documented rules, or 0 if the reply is not a rate limit. */
static int64_t rate_limit_wait(const Forge *forge, const HttpReply *reply, int tries)
{
    if (reply->status != HTTP_FORBIDDEN && reply->status != HTTP_TOO_MANY_REQUESTS)
        return 0;
    int64_t retry_after = header_seconds(forge, reply, "retry-after"),
            reset_at = header_seconds(forge, reply, "x-ratelimit-reset");
    /* The shortest wait doubles with each try, in case this machine's clock is ahead of the forge's. */
    int64_t shortest_wait = SECOND << (tries - 1);
    if (retry_after >= 0)
        return MAX(retry_after * SECOND, shortest_wait);
    if (reset_at >= 0 && header_seconds(forge, reply, "x-ratelimit-remaining") == 0)
        return MAX(reset_at * SECOND - clock_wall(), shortest_wait);
    bool is_limited = reply->status == HTTP_TOO_MANY_REQUESTS || strstr(reply->body, "rate limit");
    return is_limited ? MINUTE << (tries - 1) : 0;
}

static bool wait_for_rate_limit(const Forge *forge, int64_t wait, int tries, GError **error)
{
    g_autofree char *duration = duration_format((wait + SECOND - 1) / SECOND * SECOND);
    if (!forge->lead || tries == MAX_TRIES || wait > LONGEST_WAIT ||
        (forge->deadline && clock_monotonic() + wait > forge->deadline))
        return fail(error, ERROR_UNREACHABLE, "%s limits requests for another %s", forge->address, duration);
    lead_note(forge->lead, "%s limits requests; waiting %s", forge->address, duration);
    g_usleep((gulong)wait * G_TIME_SPAN_MILLISECOND);
    return true;
}

static bool fail_with_reply(const Forge *forge, const HttpReply *reply, GError **error)
{
    int status = reply->status;
    ErrorCode code = status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN   ? ERROR_FORBIDDEN
                     : status == HTTP_NOT_FOUND || status == HTTP_GONE         ? ERROR_NOT_FOUND
                     : status == HTTP_CONFLICT || status == HTTP_UNPROCESSABLE ? ERROR_CONFLICT
                     : status >= HTTP_SERVER_ERROR                             ? ERROR_UNREACHABLE
                                                                               : ERROR_FAILED;
    g_autoptr(json_t) json = json_parse(reply->body, strlen(reply->body), NULL);
    const json_t *first = json_array_get(json_object_get(json, "errors"), 0);
    const char *message = forge_text(forge, json, "message"), *detail = forge_text(forge, first, "message");
    if (!*detail)
        detail = forge_text(forge, first, "field");
    g_autofree char *reason = text_for_line(arena_printf(
        forge->arena, "%s%s%s", *message ? message : "no reason given", *detail ? ": " : "", detail));
    g_autofree char *clipped = text_clip(reason, MAX_MESSAGE_BYTES);
    return fail(error, code, "%s answered %d: %s", forge->address, status, clipped);
}

/* Redirects within the API are followed, because a renamed repository answers with one. */
static bool send_request(const Forge *forge, HttpRequest request, HttpReply *reply, GError **error)
{
    for (int tries = 1; send_once(forge, &request, reply, error); tries++) {
        if (reply->status < HTTP_REDIRECT)
            return true;
        int64_t wait = rate_limit_wait(forge, reply, tries);
        if (wait && !wait_for_rate_limit(forge, wait, tries, error))
            return false;
        if (wait)
            continue;
        const char *location =
            reply->status < HTTP_BAD_REQUEST ? find_header(forge, reply, "location") : NULL;
        g_autofree char *url =
            location ? g_uri_resolve_relative(request.url, location, G_URI_FLAGS_ENCODED, NULL) : NULL;
        if (!url || tries == MAX_TRIES || !(request.may_leave_forge || is_in_api(forge, url)))
            return fail_with_reply(forge, reply, error);
        request.url = arena_text(forge->arena, url);
    }
    return false;
}

static const char *url_for_path(const Forge *forge, const char *path)
{
    return *path == '/' ? arena_printf(forge->arena, "%s%s", forge_api_url(forge), path)
                        : arena_printf(forge->arena, "%s/repos/%s%s%s", forge_api_url(forge), forge->project,
                                       *path ? "/" : "", path);
}

static json_t *parse_body(const Forge *forge, const HttpReply *reply, GError **error)
{
    if (!*reply->body || g_str_equal(reply->body, "null"))
        return json_null();
    json_t *json = json_parse(reply->body, strlen(reply->body), NULL);
    if (!json)
        error_set(error, ERROR_FAILED, "%s did not answer in JSON; is it Forgejo, Gitea or GitHub?",
                  forge->address);
    return json;
}

json_t *forge_call(const Forge *forge, const char *method, const char *path, const json_t *fields,
                   GError **error)
{
    g_autofree char *text = fields ? json_print(fields, false) : NULL, *file = NULL;
    g_auto(Descriptor) fd = text ? g_file_open_tmp("squadbus-forge-XXXXXX", &file, error) : -1;
    if (text && fd < 0)
        return NULL;
    HttpReply reply;
    bool is_answered =
        (!text || write_all(fd, text, strlen(text)) ||
         fail_errno(error, ERROR_FAILED, "cannot write %s", file)) &&
        send_request(forge, (HttpRequest){method, url_for_path(forge, path), .body_file = file}, &reply,
                     error);
    if (file)
        unlink(file);
    return is_answered ? parse_body(forge, &reply, error) : NULL;
}

/*
 * Returns the query of the next page, or NULL after the last. Only the query of a link is used, so a link
 * cannot lead to another host. Gitea leaves the links out of some lists, so its pages are counted instead.
 */
static const char *next_page_query(const Forge *forge, const HttpReply *reply, const char *first_query,
                                   int page)
{
    if (forge->kind == FORGE_GITEA)
        return arena_printf(forge->arena, "%s&page=%d", first_query, page + 1);
    const char *links = find_header(forge, reply, "link");
    TextList next =
        text_list_matches(forge->arena, "<[^>?]*\\?([^>]*)>\\s*;\\s*rel=\"next\"", 0, links ? links : "");
    return next.len ? next.items[0] : NULL;
}

json_t *forge_list(const Forge *forge, const char *path, const char *key, GError **error)
{
    Arena *arena = forge->arena;
    size_t size = strcspn(path, "?");
    const char *url = url_for_path(forge, arena_copy(arena, path, size));
    const char *first_query =
        arena_printf(arena, "%s%s%s", path[size] ? path + size + 1 : "", path[size] ? "&" : "",
                     forge->kind == FORGE_GITHUB ? "per_page=100" : "limit=50");
    const char *query =
        forge->kind == FORGE_GITHUB ? first_query : arena_printf(arena, "%s&page=1", first_query);
    g_autoptr(json_t) all = json_array();
    for (int page = 1; query; page++) {
        HttpReply reply;
        HttpRequest request = {"GET", .url = arena_printf(arena, "%s?%s", url, query)};
        g_autoptr(json_t) json =
            (page <= MAX_PAGES || fail(error, ERROR_LIMIT, "%s has more than %d pages", url, MAX_PAGES)) &&
                    send_request(forge, request, &reply, error)
                ? parse_body(forge, &reply, error)
                : NULL;
        if (!json)
            return NULL;
        json_t *items = key ? json_object_get(json, key) : json, *first = json_array_get(items, 0);
        /* Some of Gitea's lists ignore the page number, and return the same items each time. */
        if (!first || json_equal(first, json_array_get(all, 0)))
            break;
        json_array_extend(all, items);
        query = next_page_query(forge, &reply, first_query, page);
    }
    return g_steal_pointer(&all);
}

const char *forge_download(const Forge *forge, const char *path, GError **error)
{
    HttpReply reply;
    HttpRequest request = {"GET", url_for_path(forge, path), .may_leave_forge = true};
    return send_request(forge, request, &reply, error) ? reply.body : NULL;
}

/* Parsers disagree about a URL with a user, a space or a backslash, so such a URL is not fetched. */
const char *forge_download_public(const Forge *forge, const char *url, const char *media_type)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || g_uri_get_userinfo(uri) || !g_uri_get_host(uri) ||
        g_ascii_strcasecmp(g_uri_get_host(uri), forge->host) ||
        g_regex_match_simple("[^!-~]|\\\\", url, G_REGEX_RAW, 0))
        return NULL;
    HttpReply reply;
    if (!send_once(forge, &(HttpRequest){"GET", url, .is_anonymous = true}, &reply, NULL) ||
        reply.status != HTTP_OK)
        return NULL;
    const char *type = find_header(forge, &reply, "content-type");
    return !type || !g_ascii_strncasecmp(type, media_type, strlen(media_type)) ? reply.body : NULL;
}

bool forge_comment(const Forge *forge, int64_t number, const char *markdown, GError **error)
{
    g_autoptr(json_t) fields = json_pack("{ss}", "body", markdown);
    const char *path = arena_printf(forge->arena, "issues/%" PRId64 "/comments", number);
    g_autoptr(json_t) reply = forge_call(forge, "POST", path, fields, error);
    return reply != NULL;
}
