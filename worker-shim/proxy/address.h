/* IP addresses. An IPv4 address is held in its IPv4-mapped form, so that both spellings are judged alike. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/arena.h"

typedef struct in6_addr Address;
typedef LIST_OF(Address) AddressList;

bool address_parse(const char *text, Address *address);
/* `range` is written as in 10.0.0.0/8. A malformed range contains no address. */
bool address_is_within(const Address *address, const char *range);
/*
 * Whether the address is a host on the internet, and not this machine, a private network or a multicast
 * group.
 */
bool address_is_public(const Address *address);
/* Begins to connect, without blocking. -1 with errno set on failure. */
int address_dial(const Address *address, int port);
