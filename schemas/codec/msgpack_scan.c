#include "schemas/codec/msgpack_scan.h"

enum {
    MAX_ELEMENTS = 40000000,
    FIRST_FORMAT_TAG = 0xc0,
    UNUSED_TAG = 0xc1,
};

typedef struct {
    uint8_t count_bytes;        /* the width of the count that follows the tag */
    uint8_t elements_per_count; /* 0 if the count is of bytes */
    uint8_t fixed_bytes;
} Format;

static const Format FORMATS[] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 0, 1}, {2, 0, 1}, {4, 0, 1},                        /* ext */
    {0, 0, 4}, {0, 0, 8},                                   /* float */
    {0, 0, 1}, {0, 0, 2}, {0, 0, 4}, {0, 0, 8},             /* uint */
    {0, 0, 1}, {0, 0, 2}, {0, 0, 4}, {0, 0, 8},             /* int */
    {0, 0, 2}, {0, 0, 3}, {0, 0, 5}, {0, 0, 9}, {0, 0, 17}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 1, 0}, {4, 1, 0}, {2, 2, 0}, {4, 2, 0},             /* array, map */
};

bool msgpack_scan(Bytes input)
{
    const uint8_t *bytes = input.data;
    uint64_t at = 0, expected = 1;
    for (uint64_t scanned = 0; scanned < expected; scanned++) {
        if (at >= input.size || expected > MAX_ELEMENTS || bytes[at] == UNUSED_TAG)
            return false;
        uint8_t tag = bytes[at++];
        /* The tags outside FORMATS hold a small integer, or the size of a small map, array or string. */
        if (tag < 0x80 || tag >= 0xe0)
            continue;
        if (tag < 0x90) {
            expected += 2 * (uint64_t)(tag & 0x0f);
        } else if (tag < 0xa0) {
            expected += tag & 0x0f;
        } else if (tag < FIRST_FORMAT_TAG) {
            at += tag & 0x1f;
        } else {
            Format format = FORMATS[tag - FIRST_FORMAT_TAG];
            uint64_t count = 0;
            if (at + format.count_bytes > input.size)
                return false;
            for (int i = 0; i < format.count_bytes; i++)
                count = count << 8 | bytes[at++];
            expected += count * format.elements_per_count;
            at += format.fixed_bytes + (format.elements_per_count ? 0 : count);
        }
    }
    return at == input.size;
}
