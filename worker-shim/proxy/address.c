#include "worker-shim/proxy/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    ADDRESS_BITS = 128,
    IPV4_BYTES = 4,
    IPV4_OFFSET = 12,
    SIX_TO_FOUR_OFFSET = 2,
    DECIMAL = 10,
};

static const char *const RESERVED_IPV4[] =
    {
        "0.0.0.0/8",      "10.0.0.0/8",       "100.64.0.0/10", "127.0.0.0/8",
        "169.254.0.0/16", "172.16.0.0/12",    "192.0.0.0/24",  "192.168.0.0/16",
        "224.0.0.0/3",    "168.63.129.16/32", /* Azure's services for its guests */
};

static Address from_ipv4(const void *bytes)
{
    Address address = {.s6_addr = {[IPV4_OFFSET - 2] = UCHAR_MAX, UCHAR_MAX}};
    memcpy(address.s6_addr + IPV4_OFFSET, bytes, IPV4_BYTES);
    return address;
}

bool address_parse(const char *text, Address *address)
{
    struct in_addr ipv4;
    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, address) == 1;
    *address = from_ipv4(&ipv4);
    return true;
}

bool address_is_within(const Address *address, const char *range)
{
    const char *slash = strchr(range, '/');
    g_autofree char *first = slash ? g_strndup(range, (size_t)(slash - range)) : NULL;
    guint64 bits, mapped_prefix_bits = strchr(range, ':') ? 0 : IPV4_OFFSET * CHAR_BIT;
    Address start;
    if (!first || !address_parse(first, &start) ||
        !g_ascii_string_to_unsigned(slash + 1, DECIMAL, 0, ADDRESS_BITS - mapped_prefix_bits, &bits, NULL))
        return false;
    size_t whole_bytes = (bits + mapped_prefix_bits) / CHAR_BIT, remaining_bits = bits % CHAR_BIT;
    return memcmp(address, &start, whole_bytes) == 0 &&
           (!remaining_bits ||
            (address->s6_addr[whole_bytes] ^ start.s6_addr[whole_bytes]) >> (CHAR_BIT - remaining_bits) == 0);
}

/* If the interfaces cannot be listed, any address may be ours. */
static bool is_local_interface(const Address *address)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return true;
    bool found = false;
    for (const struct ifaddrs *entry = interfaces; entry && !found; entry = entry->ifa_next) {
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
        if (family != AF_INET && family != AF_INET6)
            continue;
        Address interface_address = family == AF_INET
                                        ? from_ipv4(&((struct sockaddr_in *)entry->ifa_addr)->sin_addr)
                                        : ((struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr;
        found = memcmp(&interface_address, address, sizeof interface_address) == 0;
    }
    freeifaddrs(interfaces);
    return found;
}

bool address_is_public(const Address *address)
{
    /* NAT64 and 6to4 lead to the IPv4 address that they carry. */
    Address destination =
        address_is_within(address, "64:ff9b::/96") ? from_ipv4(address->s6_addr + IPV4_OFFSET)
        : address_is_within(address, "2002::/16")  ? from_ipv4(address->s6_addr + SIX_TO_FOUR_OFFSET)
                                                   : *address;
    for (size_t i = 0; i < G_N_ELEMENTS(RESERVED_IPV4); i++)
        if (address_is_within(&destination, RESERVED_IPV4[i]))
            return false;
    /* 2000::/3 is the global IPv6 range. 2001::/32 is Teredo, which could tunnel to any IPv4 address. */
    bool is_global =
        address_is_within(&destination, "2000::/3") && !address_is_within(&destination, "2001::/32");
    return (IN6_IS_ADDR_V4MAPPED(&destination) || is_global) && !is_local_interface(&destination) &&
           !is_local_interface(address);
}

int address_dial(const Address *address, int port)
{
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = ipv4.sin_port, .sin6_addr = *address};
    memcpy(&ipv4.sin_addr, address->s6_addr + IPV4_OFFSET, IPV4_BYTES);
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(address);
    int fd = socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        connect(fd, is_ipv4 ? (void *)&ipv4 : (void *)&ipv6, is_ipv4 ? sizeof ipv4 : sizeof ipv6) == 0 ||
        errno == EINPROGRESS)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}
