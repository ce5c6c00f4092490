/* Passing descriptors over a Unix socket, with a few bytes. Both ends know how many there are of each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `fds` points to `count` ints. False with errno set. */
bool fds_send(int socket, const void *bytes, size_t size, const void *fds, size_t count);
bool fds_receive(int socket, void *bytes, size_t size, void *fds, size_t count);
