/* The network, in shifts and adds.
 *
 * Inputs are listed by which of their bits are set, so zeros cost nothing and a power of two is
 * listed once. The weights of a list's inputs are summed, two to a 32-bit word, and each bit's sum
 * is shifted once.
 */
#include "senone_internal.h"

enum { MOST_ROWS = 256 }; /* Bytes that a 16-bit lane can sum. */
#define LANES 0x00FF00FFu

/* Split the sums of four weights into `sums`. `all` added their words whole, carries and all. */
static inline void spread(uint32_t *sums, uint32_t all, uint32_t odd, unsigned bit)
{
    const uint32_t even = all - (odd << 8);
    sums[0] += (even & 0xFFFFu) << bit, sums[1] += (odd & 0xFFFFu) << bit;
    sums[2] += even >> 16 << bit, sums[3] += odd >> 16 << bit;
}

#define ADD(n) (word = row[n], all##n += word, odd##n += word >> 8 & LANES)
#define ROW(offset) ((const uint32_t *)(const void *)((const char *)panel + (offset)))

static void add_rows(uint32_t *sums, const uint32_t *panel, const uint16_t *list,
                     const uint16_t *end, unsigned bit)
{
    uint32_t word, all0 = 0, odd0 = 0, all1 = 0, odd1 = 0, all2 = 0, odd2 = 0, all3 = 0, odd3 = 0;
    const uint16_t *at = list;
    do {
        const uint32_t *const row = ROW(*at);
        ADD(0), ADD(1);
#if defined(__thumb__) && !defined(__thumb2__) /* It has registers for only half the sums. */
    } while (++at != end);
    at = list;
    do {
        const uint32_t *const row = ROW(*at);
#endif
        ADD(2), ADD(3);
    } while (++at != end);
    spread(sums, all0, odd0, bit), spread(sums + 4, all1, odd1, bit);
    spread(sums + 8, all2, odd2, bit), spread(sums + 12, all3, odd3, bit);
}

void senone_layer_run(senone_network *self, const senone_layer *layer, const uint8_t *inputs)
{
    uint16_t *starts[8], *ends[8], *list = self->lists;
    const uint32_t *panel = layer->weights;
    const int32_t *thresholds = layer->thresholds;
    const unsigned count = layer->inputs, bits = layer->input_bits, levels = layer->levels;
    uint32_t total = 0, sums[SENONE_PANEL];
    unsigned at, bit, first, unit;
    for (bit = 0; bit < bits; bit++, list += count) starts[bit] = ends[bit] = list;
    for (at = 0; at < count; at++) {
        unsigned value = inputs[at];
        uint16_t **end = ends;
        if (!value) continue;
        for (total += value; value; value >>= 1, end++)
            if (value & 1) *(*end)++ = (uint16_t)(at * SENONE_PANEL);
    }
    for (first = 0; first < layer->panels * (unsigned)SENONE_PANEL; first += SENONE_PANEL) {
        for (unit = 0; unit < SENONE_PANEL; unit++) sums[unit] = 0u - (total << 7);
        for (bit = 0; bit < bits; bit++)
            for (list = starts[bit]; list != ends[bit];) {
                uint16_t *const end = ends[bit] - list > MOST_ROWS ? list + MOST_ROWS : ends[bit];
                add_rows(sums, panel, list, end, bit);
                list = end;
            }
        panel += count * (SENONE_PANEL / 4);
        for (unit = 0; unit < SENONE_PANEL; unit++) {
            const int32_t sum = (int32_t)sums[unit];
            if (levels) {
                unsigned reached = 0;
                while (reached < levels && sum >= thresholds[reached]) reached++;
                self->outputs[first + unit] = (uint8_t)(1u << reached >> 1);
                thresholds += levels;
            } else {
                self->scores[first + unit] = sum - *thresholds++;
            }
        }
    }
}

void senone_network_start(senone_network *self)
{
    memset(self->windows, 0, sizeof self->windows);
    memset(self->received, 0, sizeof self->received);
}

int senone_network_push(senone_network *self, unsigned first, const uint8_t *step)
{
    uint8_t *window = self->windows;
    unsigned index, at;
    for (index = 0; index < first; index++) window += senone_layers[index]->inputs;
    for (; index < SENONE_LAYERS; index++, step = self->outputs) {
        const senone_layer *const layer = senone_layers[index];
        const unsigned width = layer->width, last = layer->inputs - width;
        for (at = 0; at < last; at += width) memcpy(window + at, window + at + width, width);
        if (step) memcpy(window + last, step, width);
        else memset(window + last, 0, width);
        if (self->received[index] < layer->context) {
            self->received[index]++;
            return 0;
        }
        senone_layer_run(self, layer, window);
        window += layer->inputs;
    }
    return 1;
}

int32_t senone_top_score(const int32_t *scores)
{
    int32_t top = scores[0];
    unsigned senone;
    for (senone = 1; senone < SENONE_SENONES; senone++)
        if (scores[senone] > top) top = scores[senone];
    return top;
}
