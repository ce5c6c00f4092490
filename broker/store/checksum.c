/*
 * zlib uses tables, which took a tenth of a message's time. Where the processor has carry-less
 * multiplication, this file follows Intel's "Fast CRC Computation for Generic Polynomials Using PCLMULQDQ".
 */
#include "broker/store/checksum.h"

#include <zlib.h>

#ifdef __x86_64__
#include <smmintrin.h>
#include <wmmintrin.h>

#define CARRY_LESS __attribute__((target("pclmul,sse4.1")))

enum {
    BLOCK_BYTES = 16,
};

/* Each constant is a power of x modulo the CRC's polynomial, with its bits reversed. */
#define ADVANCE_ONE_BLOCK _mm_set_epi64x(0x0ccaa009e, 0x1751997d0)
#define ADVANCE_ONE_WORD _mm_set_epi64x(0, 0x163cd6124)
/* These are the polynomial's reciprocal, and the polynomial. */
#define BARRETT_CONSTANTS _mm_set_epi64x(0x1f7011641, 0x1db710641)

static __m128i load_block(const uint8_t *bytes)
{
    return _mm_loadu_si128((const __m128i *)bytes);
}

CARRY_LESS static __m128i add_block(__m128i sum, __m128i block)
{
    return _mm_clmulepi64_si128(sum, ADVANCE_ONE_BLOCK, 0x00) ^
           _mm_clmulepi64_si128(sum, ADVANCE_ONE_BLOCK, 0x11) ^ block;
}

CARRY_LESS static uint32_t reduce(__m128i sum)
{
    const __m128i low_word = _mm_set_epi32(0, 0, 0, -1);
    sum = _mm_srli_si128(sum, 8) ^ _mm_clmulepi64_si128(sum, ADVANCE_ONE_BLOCK, 0x10);
    sum = _mm_srli_si128(sum, 4) ^ _mm_clmulepi64_si128(sum & low_word, ADVANCE_ONE_WORD, 0x00);
    __m128i quotient = _mm_clmulepi64_si128(sum & low_word, BARRETT_CONSTANTS, 0x10) & low_word;
    return (uint32_t)_mm_extract_epi32(sum ^ _mm_clmulepi64_si128(quotient, BARRETT_CONSTANTS, 0x00), 1);
}

/* Leading zeroes do not change a CRC, so the data is padded at its front to a whole number of blocks. */
CARRY_LESS static uint32_t add_blocks(uint32_t earlier, const uint8_t *data, size_t size)
{
    uint8_t front[2 * BLOCK_BYTES] = {0};
    size_t odd_bytes = size % BLOCK_BYTES;
    __m128i first = load_block(data) ^ _mm_cvtsi32_si128((int)~earlier);
    _mm_storeu_si128((__m128i *)(front + BLOCK_BYTES), load_block(data + odd_bytes));
    _mm_storeu_si128((__m128i *)(front + BLOCK_BYTES - odd_bytes), first);
    __m128i sum = add_block(load_block(front), load_block(front + BLOCK_BYTES));
    for (size_t at = odd_bytes + BLOCK_BYTES; at < size; at += BLOCK_BYTES)
        sum = add_block(sum, load_block(data + at));
    return ~reduce(sum);
}
#endif

uint32_t checksum_add(uint32_t sum, const void *data, size_t size)
{
#ifdef __x86_64__
    if (size >= BLOCK_BYTES && __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("sse4.1"))
        return add_blocks(sum, data, size);
#endif
    return size ? (uint32_t)crc32_z(sum, data, size) : sum;
}
