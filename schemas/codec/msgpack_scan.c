#include "schemas/codec/msgpack_scan.h"

enum {
    MOST_ELEMENTS = 40000000,
    FIRST_TAG = 0xc0,
    NEVER_USED = 0xc1,
};

typedef struct {
    uint8_t count_bytes; /* the width of the count that follows the tag */
    uint8_t elements;    /* for each counted; with 0, bytes are counted */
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
    uint64_t at = 0, announced = 1;
    for (uint64_t scanned = 0; scanned < announced; scanned++) {
        if (at >= input.size || announced > MOST_ELEMENTS || bytes[at] == NEVER_USED)
            return false;
        uint8_t tag = bytes[at++];
        if (tag < 0x80 || tag >= 0xe0)
            continue;
        if (tag < 0x90) {
            announced += 2 * (uint64_t)(tag & 0x0f);
        } else if (tag < 0xa0) {
            announced += tag & 0x0f;
        } else if (tag < FIRST_TAG) {
            at += tag & 0x1f;
        } else {
            Format format = FORMATS[tag - FIRST_TAG];
            uint64_t count = 0;
            if (at + format.count_bytes > input.size)
                return false;
            for (int i = 0; i < format.count_bytes; i++)
                count = count << 8 | bytes[at++];
            announced += count * format.elements;
            at += format.fixed_bytes + (format.elements ? 0 : count);
        }
    }
    return at == input.size;
}
