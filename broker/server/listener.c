#include "broker/server/listener.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>

#include "base/endpoint.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"

#define NO_ENDPOINT "none"

enum {
    REBIND_TRIES = 20,
    REBIND_PAUSE_US = 10000,
};

void listener_clear(Listener *listener)
{
    g_free(listener->file);
    g_free(listener->advertised_file);
    g_free(listener->advertised);
    g_free(listener->wanted);
    g_free(listener->bound);
}

void listener_retry(Listener *listener)
{
    if (listener->wanted && !listener->bound)
        listener->bound = router_listen(listener->router, listener->wanted, NULL);
}

static void stop_listening(Listener *listener)
{
    if (listener->bound)
        router_stop_listening(listener->router, listener->bound);
    g_clear_pointer(&listener->bound, g_free);
}

/*
 * The old endpoint may hold the same port, and libzmq's thread closes it only a moment after the unbind, so
 * the bind is retried.
 */
static char *bind_replacement(Listener *listener, const char *endpoint, GError **error)
{
    bool same_port = listener->bound && g_str_equal(strrchr(endpoint, ':'), strrchr(listener->bound, ':'));
    char *bound = NULL;
    if (same_port)
        stop_listening(listener);
    for (int tries = 0;
         same_port && tries < REBIND_TRIES && !(bound = router_listen(listener->router, endpoint, NULL));
         tries++)
        g_usleep(REBIND_PAUSE_US);
    return bound ? bound : router_listen(listener->router, endpoint, error);
}

static bool change_endpoint(Listener *listener, const char *endpoint, GError **error)
{
    if (g_ascii_strcasecmp(endpoint, NO_ENDPOINT) == 0) {
        stop_listening(listener);
        g_clear_pointer(&listener->wanted, g_free);
        return tree_remove(listener->file, error);
    }
    g_autofree char *normalized = endpoint_parse(endpoint, true, error);
    if (!normalized || (listener->bound && g_str_equal(normalized, listener->wanted)))
        return normalized != NULL;
    char *bound = bind_replacement(listener, normalized, error);
    if (!bound)
        return false;
    stop_listening(listener);
    listener->bound = bound;
    g_free(listener->wanted);
    /* Remember the port that was really bound, so that hosts find the broker again after a restart. */
    listener->wanted = g_strdup_printf("%.*s%s", (int)(strrchr(normalized, ':') - normalized), normalized,
                                       strrchr(bound, ':'));
    return file_save(listener->file, listener->wanted, error);
}

static bool change_advertised(Listener *listener, const char *endpoint, GError **error)
{
    char *normalized = NULL;
    if (g_ascii_strcasecmp(endpoint, NO_ENDPOINT) != 0 &&
        !(normalized = endpoint_parse(endpoint, false, error))) {
        g_prefix_error(error, "--advertise: ");
        return false;
    }
    g_free(listener->advertised);
    listener->advertised = normalized;
    return normalized ? file_save(listener->advertised_file, normalized, error)
                      : tree_remove(listener->advertised_file, error);
}

bool listener_configure(Listener *listener, const BrokerListen *change, GError **error)
{
    return (!change->advertise || change_advertised(listener, change->advertise, error)) &&
           (!change->address || change_endpoint(listener, change->address, error));
}

static char *load_endpoint(const char *file, bool is_for_binding)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    char *endpoint = g_file_get_contents(file, &text, NULL, NULL)
                         ? endpoint_parse(g_strstrip(text), is_for_binding, &error)
                         : NULL;
    if (error)
        log_line("%s", error->message);
    return endpoint;
}

bool listener_open(Listener *listener, Router *router, const char *home, const BrokerListen *change,
                   GError **error)
{
    *listener = (Listener){.router = router,
                           .file = g_build_filename(home, HOME_LISTEN, NULL),
                           .advertised_file = g_build_filename(home, HOME_ADVERTISE, NULL)};
    listener->advertised = load_endpoint(listener->advertised_file, false);
    g_autoptr(GError) cause = NULL;
    if (!change->address && (listener->wanted = load_endpoint(listener->file, true)) &&
        !(listener->bound = router_listen(router, listener->wanted, &cause)))
        log_line("%s", cause->message);
    return listener_configure(listener, change, error);
}

/*
 * Returns the first IPv4 address of an interface that is up and is not loopback, or else the machine's name.
 */
static char *machine_address(void)
{
    struct ifaddrs *interfaces = NULL;
    char text[INET_ADDRSTRLEN] = "";
    if (getifaddrs(&interfaces) == 0) {
        for (const struct ifaddrs *at = interfaces; at && !*text; at = at->ifa_next)
            if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET && at->ifa_flags & IFF_RUNNING &&
                !(at->ifa_flags & IFF_LOOPBACK))
                inet_ntop(AF_INET, &((const struct sockaddr_in *)at->ifa_addr)->sin_addr, text, sizeof text);
        freeifaddrs(interfaces);
    }
    return g_strdup(*text ? text : g_get_host_name());
}

char *listener_address(const Listener *listener)
{
    if (!listener->bound)
        return NULL;
    if (listener->advertised)
        return g_strdup(listener->advertised);
    if (!g_str_has_prefix(listener->bound, "tcp://0.0.0.0:") &&
        !g_str_has_prefix(listener->bound, "tcp://[::]:"))
        return g_strdup(listener->bound);
    g_autofree char *address = machine_address();
    return g_strconcat("tcp://", address, strrchr(listener->bound, ':'), NULL);
}
