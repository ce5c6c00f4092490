#include "worker-shim/proxy/proxy.h"

#include <errno.h>
#include <glib-unix.h>
#include <malloc.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "worker-shim/proxy/connection.h"
#include "worker-shim/proxy/handshake.h"

enum {
    /* Further connections wait in the kernel's queue. Each open one may take six descriptors. */
    MAX_CONNECTIONS = 256,
    WANTED_DESCRIPTORS = 4096,
    MAX_PENDING_HANDSHAKES = 16,
};

typedef struct Sandbox Sandbox;

typedef struct {
    Sandbox *sandbox;
    int fd;
    int port;      /* 0 until it is bound */
    bool is_proxy; /* if false, it stands for the same port of the machine's loopback */
    guint source;
} Listener;

/* A running sandbox. */
struct Sandbox {
    Proxy *proxy;
    int pidfd;
    guint pidfd_source;
    Listener listeners[HANDSHAKE_SOCKETS];
};

/* A connection to the Unix socket that has not shown its ticket yet. */
typedef struct {
    Proxy *proxy;
    int fd;
    guint source;
} PendingHandshake;

struct Proxy {
    ProxyOwner owner;
    char *path;
    int unix_socket;
    guint socket_source, resume_source;
    GQueue callers, sandboxes;
    Arena *allowlist_arena;
    ConnectionContext context;
};

static void resume_listening(Proxy *proxy);

static gboolean on_pause_over(void *data)
{
    Proxy *proxy = data;
    proxy->resume_source = 0;
    resume_listening(proxy);
    return G_SOURCE_REMOVE;
}

/* If descriptors run out, this clears `*source` for a second, because the main loop would spin otherwise. */
static int accept_or_pause(Proxy *proxy, int listener, guint *source)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0 || errno == EAGAIN || errno == ECONNABORTED)
        return fd;
    g_clear_handle_id(source, g_source_remove);
    if (!proxy->resume_source)
        proxy->resume_source = g_timeout_add(SECOND, on_pause_over, proxy);
    return -1;
}

static void accept_all(Listener *listener)
{
    Proxy *proxy = listener->sandbox->proxy;
    while (proxy->context.connections.length < MAX_CONNECTIONS) {
        int client = accept_or_pause(proxy, listener->fd, &listener->source);
        if (client < 0)
            return;
        connection_start(&proxy->context, client, listener->is_proxy ? 0 : listener->port);
    }
    g_clear_handle_id(&listener->source, g_source_remove);
}

static gboolean on_client(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *listener)
{
    accept_all(listener);
    return G_SOURCE_CONTINUE;
}

/* Binds to any address, as the sandbox has only loopback. Port 0 picks a free port. */
static bool listen_on(Listener *listener, int port)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address = {.ipv6 = {0}};
    socklen_t size = sizeof address;
    setsockopt(listener->fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    /* Loopback has no congestion, and where BBR is the default its pacing costs more than the relaying. */
    setsockopt(listener->fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
    if (getsockname(listener->fd, &address.any, &size) != 0)
        return false;
    /* Both families keep the port in the same place. */
    address.ipv4.sin_port = htons((uint16_t)port);
    if (bind(listener->fd, &address.any, size) != 0 || listen(listener->fd, SOMAXCONN) != 0 ||
        getsockname(listener->fd, &address.any, &size) != 0)
        return false;
    listener->port = ntohs(address.ipv4.sin_port);
    return true;
}

/* Listens on the granted ports of localhost, except those that the sandbox's own programs have bound. */
static void open_local_ports(Sandbox *sandbox)
{
    LIST_EACH (grant, sandbox->proxy->context.allowlist.named) {
        if (!grant->port || !g_str_equal(grant->host, LOCALHOST))
            continue;
        Listener *listener = sandbox->listeners + 1, *end = sandbox->listeners + HANDSHAKE_SOCKETS;
        while (listener < end && listener->port && listener->port != grant->port)
            listener++;
        if (listener < end && !listener->port)
            listen_on(listener, grant->port);
    }
}

static void sandbox_free(void *data)
{
    Sandbox *sandbox = data;
    for (Listener *listener = sandbox->listeners; listener < sandbox->listeners + HANDSHAKE_SOCKETS;
         listener++) {
        g_clear_handle_id(&listener->source, g_source_remove);
        close(listener->fd);
    }
    g_source_remove(sandbox->pidfd_source);
    close(sandbox->pidfd);
    g_free(sandbox);
}

/* Connections that the sandbox opened just before it ended are still served. */
static gboolean on_sandbox_ended(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Sandbox *sandbox = data;
    for (Listener *listener = sandbox->listeners; listener < sandbox->listeners + HANDSHAKE_SOCKETS;
         listener++)
        if (listener->port)
            accept_all(listener);
    g_queue_remove(&sandbox->proxy->sandboxes, sandbox);
    sandbox_free(sandbox);
    return G_SOURCE_CONTINUE;
}

static bool build_allowlist(Proxy *proxy, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Allowlist allowlist;
    if (!proxy->owner.build_allowlist(proxy->owner.data, &allowlist, arena, error))
        return false;
    g_clear_pointer(&proxy->allowlist_arena, arena_free);
    proxy->allowlist_arena = g_steal_pointer(&arena);
    proxy->context.allowlist = allowlist;
    return true;
}

static bool admit_sandbox(Proxy *proxy, int caller, const HandshakeFds *fds, GError **error)
{
    Sandbox *sandbox = g_new0(Sandbox, 1);
    sandbox->proxy = proxy;
    sandbox->pidfd = fds->pidfd;
    sandbox->pidfd_source = g_unix_fd_add(fds->pidfd, G_IO_IN, on_sandbox_ended, sandbox);
    for (size_t i = 0; i < HANDSHAKE_SOCKETS; i++)
        sandbox->listeners[i] = (Listener){sandbox, fds->sockets[i], .is_proxy = i == 0};
    g_queue_push_tail(&proxy->sandboxes, sandbox);
    if (!build_allowlist(proxy, error))
        return false;
    open_local_ports(sandbox);
    if (!listen_on(sandbox->listeners, 0))
        return fail_errno(error, ERROR_FAILED, "cannot listen in the sandbox");
    resume_listening(proxy);
    return handshake_admit(caller, sandbox->listeners->port, error);
}

static void caller_free(void *data)
{
    PendingHandshake *caller = data;
    g_source_remove(caller->source);
    close(caller->fd);
    g_free(caller);
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= WANTED_DESCRIPTORS)
        return;
    limit.rlim_cur = MIN(limit.rlim_max, WANTED_DESCRIPTORS);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static gboolean on_ticket(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    PendingHandshake *caller = data;
    Proxy *proxy = caller->proxy;
    g_autoptr(GError) error = NULL;
    HandshakeFds fds;
    raise_descriptor_limit();
    bool has_ticket = handshake_receive(fd, proxy->path, &fds);
    if (has_ticket && !admit_sandbox(proxy, fd, &fds, &error))
        g_warning("cannot give a sandbox its network: %s", error->message);
    g_queue_remove(&proxy->callers, caller);
    caller_free(caller);
    /* Building the allowlist may have read megabytes of the user's settings. */
    if (has_ticket)
        malloc_trim(0);
    return G_SOURCE_CONTINUE;
}

static gboolean on_handshake_connection(int unix_socket, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Proxy *proxy = data;
    int fd = accept_or_pause(proxy, unix_socket, &proxy->socket_source);
    if (fd < 0)
        return G_SOURCE_CONTINUE;
    if (proxy->callers.length >= MAX_PENDING_HANDSHAKES)
        caller_free(g_queue_pop_head(&proxy->callers));
    PendingHandshake *caller = g_new(PendingHandshake, 1);
    *caller = (PendingHandshake){proxy, fd, g_unix_fd_add(fd, G_IO_IN | G_IO_HUP, on_ticket, caller)};
    g_queue_push_tail(&proxy->callers, caller);
    return G_SOURCE_CONTINUE;
}

/* Watches every socket that listens and is not watched. */
static void resume_listening(Proxy *proxy)
{
    if (!proxy->socket_source)
        proxy->socket_source = g_unix_fd_add(proxy->unix_socket, G_IO_IN, on_handshake_connection, proxy);
    for (GList *at = proxy->sandboxes.head; at; at = at->next) {
        Listener *listeners = ((Sandbox *)at->data)->listeners;
        for (Listener *listener = listeners; listener < listeners + HANDSHAKE_SOCKETS; listener++)
            if (listener->port && !listener->source)
                listener->source = g_unix_fd_add(listener->fd, G_IO_IN, on_client, listener);
    }
}

static void on_closed(void *data)
{
    Proxy *proxy = data;
    resume_listening(proxy);
    if (!proxy->context.connections.length)
        malloc_trim(0);
}

static void on_refused(void *data, const char *grant)
{
    const ProxyOwner *owner = &((Proxy *)data)->owner;
    owner->refused(owner->data, grant);
}

static Admission admit_connection(void *data, const char *host)
{
    const ProxyOwner *owner = &((Proxy *)data)->owner;
    return owner->admit ? owner->admit(owner->data, host) : ADMIT_NOW;
}

Proxy *proxy_new(const char *path, Children *children, const ProxyOwner *owner, GError **error)
{
    unlink(path);
    int unix_socket = socket_open(path, true, error);
    if (unix_socket < 0)
        return NULL;
    /* splice has no MSG_NOSIGNAL. */
    signal(SIGPIPE, SIG_IGN);
    Proxy *proxy = g_new(Proxy, 1);
    *proxy = (Proxy){*owner, g_strdup(path), unix_socket,
                     .context = {.resolver = resolver_new(children),
                                 .refused = on_refused,
                                 .admit = admit_connection,
                                 .closed = on_closed,
                                 .data = proxy}};
    resume_listening(proxy);
    return proxy;
}

void proxy_free(Proxy *proxy)
{
    while (proxy->context.connections.head)
        connection_free(proxy->context.connections.head->data);
    g_queue_clear_full(&proxy->callers, caller_free);
    g_queue_clear_full(&proxy->sandboxes, sandbox_free);
    g_clear_handle_id(&proxy->socket_source, g_source_remove);
    g_clear_handle_id(&proxy->resume_source, g_source_remove);
    close(proxy->unix_socket);
    resolver_free(proxy->context.resolver);
    g_clear_pointer(&proxy->allowlist_arena, arena_free);
    g_free(proxy->path);
    g_free(proxy);
}

const char *proxy_path(const Proxy *proxy)
{
    return proxy->path;
}

void proxy_refresh(Proxy *proxy)
{
    g_autoptr(GError) error = NULL;
    if (proxy->sandboxes.length && !build_allowlist(proxy, &error))
        g_warning("cannot change a sandbox's network: %s", error->message);
    for (GList *at = proxy->sandboxes.head; at; at = at->next)
        open_local_ports(at->data);
    resume_listening(proxy);
}
