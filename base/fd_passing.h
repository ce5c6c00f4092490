/* Passing file descriptors and a few bytes over a Unix socket. Both ends must agree on the number of each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `fds` points to `count` ints. Returns false, with errno set, on failure. */
bool fds_send(int socket, const void *bytes, size_t size, const void *fds, size_t count);
/* It does not allocate, so a fork may call it. */
bool fds_receive(int socket, void *bytes, size_t size, void *fds, size_t count);
