/* The checksum of rows and of the journal's entries. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Continues a CRC-32 that began with 0. The result is that of zlib's crc32_z. */
uint32_t checksum_add(uint32_t sum, const void *data, size_t size);
