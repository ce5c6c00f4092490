#include "lead/web/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"

#define LOOPBACK "127.0.0.1"
#define FIXED_LISTEN LOOPBACK ":" G_STRINGIFY(FIXED_PORT)

enum {
    LOWEST_RANDOM_PORT = 16384,
    RANDOM_PORT_TRIES = 20,
};

typedef struct addrinfo AddressInfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressInfo, freeaddrinfo)

/* Splits NAME, NAME:PORT or [IPV6]:PORT. It returns the name, or NULL. A missing port is -1. */
static char *split_host(const char *text, int *port)
{
    g_autofree char *url = g_strconcat("http://", text, NULL);
    char *host = NULL;
    if (!strpbrk(text, "/@?#%") && g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, port, NULL))
        return host;
    return NULL;
}

static bool is_loopback(const char *host)
{
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "::1") ||
           (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}

static bool listen_at(const WebSettings *settings, const char *host_and_port, Address *address, Arena *arena,
                      GError **error)
{
    int port = -1;
    const char *host = arena_take(arena, split_host(host_and_port, &port));
    if (!host || port < 0)
        return fail(error, ERROR_INVALID,
                    "--listen: '%.80s' is neither HOST:PORT, as in " FIXED_LISTEN
                    ", nor the absolute path of a socket",
                    host_and_port);
    /* The name has an IPv6 address too, where a browser could find another user's server. */
    if (!settings->cert && g_ascii_strcasecmp(host, "localhost") == 0)
        host = LOOPBACK;
    if (!is_loopback(host) && !settings->cert && !settings->behind)
        return fail(
            error, ERROR_INVALID,
            "--listen %s would send your rights over the network unencrypted; add --cert and --key, or "
            "--behind URL for a proxy that ends TLS",
            host_and_port);
    g_autoptr(AddressInfo) found = NULL;
    int failure = getaddrinfo(host, arena_printf(arena, "%d", port),
                              &(AddressInfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return fail(error, ERROR_INVALID, "--listen: cannot find %s: %s", host, gai_strerror(failure));
    g_auto(Descriptor) fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* The port has the same offset in an IPv4 and an IPv6 address, so this struct serves for both. */
    struct sockaddr_in6 bound = {0};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) != 0)
        return fail_errno(error, ERROR_CONFLICT, "cannot listen on %s", host_and_port);
    address->socket = g_steal_fd(&fd);
    address->port = ntohs(bound.sin6_port);
    address->is_wildcard = g_str_equal(host, "0.0.0.0") || g_str_equal(host, "::");
    address->host = address->is_wildcard ? arena_take(arena, machine_name()) : host;
    return true;
}

/*
 * A port that the browser has used before may have been another user's since, and a script of theirs may
 * still run for that origin. The kernel is not asked for a free port, because that user could leave only one.
 */
static bool listen_at_random_port(const WebSettings *settings, Address *address, Arena *arena, GError **error)
{
    for (int left = RANDOM_PORT_TRIES; left--;) {
        int port = g_random_int_range(LOWEST_RANDOM_PORT, G_MAXUINT16 + 1);
        if (listen_at(settings, arena_printf(arena, LOOPBACK ":%d", port), address, arena,
                      left ? NULL : error))
            return true;
    }
    return false;
}

static bool listen_at_path(const char *path, Address *address, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;
    if (stat(folder, &status) != 0)
        return fail_errno(error, ERROR_INVALID, "--listen: cannot use the folder %s", folder);
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) || (status.st_uid != geteuid() && status.st_uid != 0))
        return fail(error, ERROR_INVALID,
                    "--listen: other users can write to %s, and so could replace the socket; use a folder "
                    "that only you can write to",
                    folder);
    g_auto(Descriptor) rival = socket_open(path, false, NULL);
    if (rival >= 0)
        return fail(error, ERROR_CONFLICT, "cannot listen on %s: the socket is in use", path);
    if (lstat(path, &status) == 0 && (!S_ISSOCK(status.st_mode) || unlink(path) != 0))
        return fail(error, ERROR_CONFLICT, "cannot listen on %s: another file is there", path);
    address->socket = socket_open(path, true, error);
    address->path = path;
    address->host = LOOPBACK;
    /* A proxy runs as another user. As on a port, anyone may connect, and the token decides. */
    return address->socket >= 0 &&
           (chmod(path, 0666) == 0 || fail_errno(error, ERROR_FAILED, "cannot share %s", path));
}

/* Writes an origin as browsers do: in lower case, and without the default port. */
static const char *join_origin(bool is_tls, const char *host, int port, Arena *arena)
{
    g_autofree char *lower = g_ascii_strdown(host, -1);
    return arena_take(arena, g_uri_join(G_URI_FLAGS_NONE, is_tls ? "https" : "http", NULL, lower,
                                        port == (is_tls ? 443 : 80) ? -1 : port, "", NULL, NULL));
}

static bool read_proxy_url(const char *url, Address *address, Arena *arena, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    if (!uri || !g_str_equal(g_uri_get_scheme(uri), "https") || !g_uri_get_host(uri) ||
        !*g_uri_get_host(uri) || !g_str_equal(g_uri_get_path(uri), "/") || g_uri_get_query(uri))
        return fail(
            error, ERROR_INVALID,
            "--behind: '%.80s' is not an https address without a path, as in https://squads.example.com",
            url);
    address->origin = join_origin(true, g_uri_get_host(uri), g_uri_get_port(uri), arena);
    return true;
}

bool address_open(const WebSettings *settings, Address *address, Arena *arena, GError **error)
{
    *address = (Address){.is_tls = settings->cert != NULL};
    if (!settings->cert != !settings->key)
        return fail(error, ERROR_INVALID, "--cert and --key must be given together");
    if (settings->behind && !read_proxy_url(settings->behind, address, arena, error))
        return false;
    /* A proxy must be told one port, and a certificate keeps other users from posing as the console. */
    const char *place = settings->listen                     ? settings->listen
                        : settings->behind || settings->cert ? FIXED_LISTEN
                                                             : NULL;
    bool is_path = place && g_path_is_absolute(place);
    if (settings->keep_token && !settings->cert && !is_path)
        return fail(error, ERROR_INVALID,
                    "--keep-token needs --cert, or --listen with the path of a socket; otherwise another "
                    "user could take "
                    "the port while the console is down, and get your rights from your browser");
    if (!(is_path ? listen_at_path(place, address, error)
          : place ? listen_at(settings, place, address, arena, error)
                  : listen_at_random_port(settings, address, arena, error)))
        return false;
    if (!address->origin)
        address->origin =
            join_origin(address->is_tls, address->host, is_path ? FIXED_PORT : address->port, arena);
    return true;
}

/* The port is not compared, because a tunnel may use another. */
bool address_has_host(const Address *address, const char *host)
{
    int port;
    g_autofree char *name = host ? split_host(host, &port) : NULL;
    g_autofree char *public_name = split_host(strrchr(address->origin, '/') + 1, &port);
    return name && (is_loopback(name) || g_ascii_strcasecmp(name, address->host) == 0 ||
                    g_ascii_strcasecmp(name, public_name) == 0 ||
                    (address->is_wildcard && g_hostname_is_ip_address(name)));
}

bool address_has_origin(const Address *address, const char *host, const char *origin)
{
    g_autofree char *origin_of_host = g_strconcat(address->is_tls ? "https://" : "http://", host, NULL);
    return g_ascii_strcasecmp(origin, origin_of_host) == 0 ||
           g_ascii_strcasecmp(origin, address->origin) == 0;
}
