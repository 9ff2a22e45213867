/* Entry points for the emulator, and the ordinary layers that ours is measured against. */
#include "senone_internal.h"

senone_state state;
const uint32_t state_size = sizeof state;

void *memset(void *to, int value, size_t size)
{
    volatile unsigned char *byte = to;
    while (size--) *byte++ = (unsigned char)value;
    return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
    volatile unsigned char *byte = to;
    const unsigned char *source = from;
    while (size--) *byte++ = *source++;
    return to;
}

int self_test(void) { return senone_self_test(&state); }

const char *recognize(const int16_t *samples, size_t count)
{
    senone_start(&state, 0, SENONE_ONE_UTTERANCE);
    senone_push(&state, &samples, &count);
    return senone_finish(&state)->text;
}

void our_layer(unsigned layer, const uint8_t *inputs)
{
    senone_layer_run(&state.network, senone_layers[layer], inputs);
}

/* The rivals only sum: they are spared the activation. Sizes are multiples of 4. */
void multiply_all(const int8_t *weights, const uint8_t *inputs, int32_t *sums, uint32_t sizes)
{
    const uint32_t count = sizes & 0xFFFF;
    uint32_t units = sizes >> 16, at;
#ifdef __ARM_FEATURE_DSP /* SMLAD, on four units at a time, with the inputs widened once. */
#define WIDEN(to, from, turn) __asm__("sxtb16 %0, %1" turn : "=r"(to) : "r"(from))
#define SMLAD(sum, x, y) __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(x), "r"(y))
#define FOUR(sum) word = *packed++; WIDEN(half, word, ""); SMLAD(sum, half, even); \
                  WIDEN(half, word, ", ror #8"); SMLAD(sum, half, odd)
    static uint32_t wide[2048];
    const uint32_t *packed = (const void *)weights, *next; /* Interleaved: any order costs the same. */
    for (at = 0; at < count / 4; at++) {
        WIDEN(wide[2 * at], ((const uint32_t *)(const void *)inputs)[at], "");
        WIDEN(wide[2 * at + 1], ((const uint32_t *)(const void *)inputs)[at], ", ror #8");
    }
    for (; units; units -= 4) {
        int32_t a = 0, b = 0, c = 0, d = 0;
        for (next = wide; next != wide + count / 2; next += 2) {
            uint32_t even = next[0], odd = next[1], word, half;
            FOUR(a); FOUR(b); FOUR(c); FOUR(d);
        }
        *sums++ = a, *sums++ = b, *sums++ = c, *sums++ = d;
    }
#else
    for (; units; units -= 4) {
        int32_t a = 0, b = 0, c = 0, d = 0;
        for (at = 0; at < count; at++, weights += 4) {
            const int32_t x = inputs[at];
            a += weights[0] * x, b += weights[1] * x, c += weights[2] * x, d += weights[3] * x;
        }
        *sums++ = a, *sums++ = b, *sums++ = c, *sums++ = d;
    }
#endif
}

void multiply_nonzero(const int8_t *weights, const uint8_t *inputs, int32_t *sums, uint32_t sizes)
{
    static uint32_t listed[4096];
    const uint32_t count = sizes & 0xFFFF;
    uint32_t units = sizes >> 16, at, *end = listed, *next;
    for (at = 0; at < count; at++)
        if (inputs[at]) *end++ = 4 * at << 8 | inputs[at];
    for (; units; units -= 4, weights += 4 * count) {
        int32_t a = 0, b = 0, c = 0, d = 0;
        for (next = listed; next != end; next++) {
            const int8_t *const row = weights + (*next >> 8);
            const int32_t x = (int32_t)(*next & 0xFF);
            a += row[0] * x, b += row[1] * x, c += row[2] * x, d += row[3] * x;
        }
        *sums++ = a, *sums++ = b, *sums++ = c, *sums++ = d;
    }
}
