/* Samples to normalised log-mel features. */
#include "senone_internal.h"

enum { BINS = SENONE_WINDOW / 2, SUM_BITS = 31 - SENONE_TWIDDLE_BITS, ONE = 1 << SENONE_LOG_BITS };

static int32_t up(int32_t value, int32_t bits) { return (int32_t)((uint32_t)value << bits); }
static int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }
static int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
static int32_t absolute(int32_t value) { return value < 0 ? -value : value; }

static int32_t bit_length(int32_t value)
{
    int32_t length = 0, bits;
    for (bits = 16; bits; bits >>= 1)
        if (value >> bits) value >>= bits, length += bits;
    return length + value;
}

static inline int32_t times(int32_t value, senone_constant constant)
{
#if SENONE_HAS_MULTIPLIER
    return value * constant;
#else
    uint32_t sum = 0;
    for (; constant; constant >>= 8) {
        uint32_t term = (uint32_t)value << ((constant >> 1 & 31) - 1);
        sum = constant & 1 ? sum - term : sum + term;
    }
    return (int32_t)sum;
#endif
}

static inline void rotate(int32_t *real, int32_t *imaginary, senone_constant cosine,
                          senone_constant sine)
{
    const int32_t a = *real, b = *imaginary, half = 1 << (SENONE_TWIDDLE_BITS - 1);
    *real = (times(a, cosine) + times(b, sine) + half) >> SENONE_TWIDDLE_BITS;
    *imaginary = (times(b, cosine) - times(a, sine) + half) >> SENONE_TWIDDLE_BITS;
}

/* Differences in FFT order, scaled so that no product can pass 32 bits. Returns the left shift. */
static int32_t pack(const int16_t *samples, int32_t *data)
{
    int32_t total = 0, shift, index;
    for (index = 0; index < SENONE_WINDOW; index++)
        total += absolute(samples[index + 1] - samples[index]);
    shift = SUM_BITS - bit_length(total + (total >> 3));
    for (index = 0; index < BINS; index++, samples += 2) {
        int32_t *pair = data + 2 * senone_reversed_bits[index];
        const int32_t even = samples[1] - samples[0], odd = samples[2] - samples[1];
        pair[0] = shift < 0 ? even >> -shift : up(even, shift);
        pair[1] = shift < 0 ? odd >> -shift : up(odd, shift);
    }
    return shift;
}

static void fft(int32_t *data)
{
    int32_t gap, step = BINS, offset, twiddle, at;
    for (gap = 2; gap < SENONE_WINDOW; gap <<= 1, step >>= 1)
        for (offset = twiddle = 0; offset < gap; offset += 2, twiddle += step) {
            const senone_constant cosine = senone_cosines[twiddle], sine = senone_sines[twiddle];
            for (at = offset; at < SENONE_WINDOW; at += 2 * gap) {
                int32_t *const near = data + at, *const far = near + gap;
                int32_t c = far[0], d = far[1];
                if (twiddle) rotate(&c, &d, cosine, sine);
                far[0] = near[0] - c, far[1] = near[1] - d;
                near[0] += c, near[1] += d;
            }
        }
}

/* The spectrum of the real signal, from that of its even and odd samples. Bin 0 is unused. */
static void unpack(int32_t *data)
{
    int32_t bin;
    for (bin = 1; bin <= BINS / 2; bin++) {
        int32_t *const low = data + 2 * bin, *const high = data + 2 * (BINS - bin);
        const int32_t even_real = (low[0] + high[0]) >> 1, even_imaginary = (low[1] - high[1]) >> 1;
        int32_t real = (low[1] + high[1]) >> 1, imaginary = (high[0] - low[0]) >> 1;
        rotate(&real, &imaginary, senone_cosines[bin], senone_sines[bin]);
        high[0] = even_real - real, high[1] = imaginary - even_imaginary;
        low[0] = even_real + real, low[1] = even_imaginary + imaginary;
    }
}

/* The Hann window is three taps on the spectrum. Band b lands in energies[b + 1]. */
static void sum_bands(const int32_t *data, int32_t *energies)
{
    int32_t bin;
    memset(energies, 0, (SENONE_BANDS + 2) * sizeof *energies);
    for (bin = 2; bin < BINS - 1; bin++) {
        const int32_t *const at = data + 2 * bin, band = senone_rising_bands[bin];
        if (band >= 0) {
            const int32_t a = absolute(up(at[0], 1) - at[-2] - at[2]);
            const int32_t b = absolute(up(at[1], 1) - at[-1] - at[3]);
            const int32_t most = larger(a, b);
            const int32_t magnitude = larger(most, most - (most >> 3) + (smaller(a, b) >> 1));
            const int32_t rising = times(magnitude, senone_rising_weights[bin]);
            energies[band] += up(magnitude, SENONE_MEL_BITS) - rising;
            energies[band + 1] += rising;
        }
    }
}

static int32_t logarithm(int32_t value)
{
    const int32_t exponent = bit_length(larger(value, 1)) - 1;
    const int32_t mantissa = up(value, 30 - exponent) >> (30 - SENONE_LOG_BITS) & (ONE - 1);
    const int32_t rising = (mantissa + (mantissa >> 2) + 4) >> 2, falling = (ONE + 2 - mantissa) >> 2;
    return up(exponent, SENONE_LOG_BITS) + mantissa + smaller(smaller(rising, falling), 21);
}

/* Shifting by this stands for dividing by `count`. */
static int32_t divisor(int32_t count, int32_t most) { return smaller(bit_length(count) - 1, most); }

/* Moves the floor and the level. Returns whether the frame counts as evidence of the voice. */
static int follow(senone_front_end *self, int32_t loudness)
{
    int counts;
    if (self->evidence < 0) self->evidence = 0, self->level = self->floor = loudness;
    self->floor += smaller((loudness - self->floor) >> SENONE_FLOOR_SHIFT, SENONE_FLOOR_RISE);
    self->floor = larger(self->floor, self->level - SENONE_DEPTH);
    counts = loudness > larger(self->floor + SENONE_OVER_FLOOR, self->level - SENONE_UNDER_LEVEL);
    if (counts) {
        self->evidence = smaller(self->evidence + 1, SENONE_MOST_EVIDENCE);
        self->level += larger(loudness - self->level, -SENONE_DEPTH) >>
                       divisor(self->evidence + SENONE_LEVEL_INERTIA, SENONE_LEVEL_SHIFT);
    } else {
        self->evidence = larger(self->evidence - 1, 0);
        self->level -= self->evidence ? SENONE_LEVEL_FALL : SENONE_LEVEL_RETURN;
    }
    self->level = larger(self->level, loudness - SENONE_HEADROOM);
    self->level = larger(self->level, self->floor + SENONE_CLEARANCE);
    return counts;
}

static void normalize(senone_front_end *self, const int32_t *frame, uint8_t *features)
{
    int32_t loudness = 0, band, shift;
    int counts;
    for (band = 0; band < 1 << SENONE_LEVEL_BITS; band++)
        loudness += up(frame[band], SENONE_EXTRA_BITS) - self->shape[band];
    loudness >>= SENONE_LEVEL_BITS;
    counts = follow(self, loudness);
    shift = divisor(self->evidence + SENONE_SHAPE_INERTIA, SENONE_SHAPE_SHIFT);
    for (band = 0; band < SENONE_BANDS; band++) {
        int32_t *const shape = self->shape + band;
        const int32_t excess = up(frame[band], SENONE_EXTRA_BITS) - *shape;
        const int32_t steps = (excess - self->level + (1 << (SENONE_STEP_BITS - 1))) >> SENONE_STEP_BITS;
        features[band] = (uint8_t)smaller(larger(steps + SENONE_FEATURE_CENTRE, 0), SENONE_MAX_FEATURE);
        if (counts)
            *shape += (excess - loudness) >> shift;
        else if (!self->evidence)
            *shape += (up(senone_shape[band], SENONE_EXTRA_BITS) - *shape) >> SENONE_RETURN_SHIFT;
    }
}

void senone_front_end_start(senone_front_end *self)
{
    int band;
    self->held = 0;
    self->evidence = -1;
    for (band = 0; band < SENONE_BANDS; band++)
        self->shape[band] = up(senone_shape[band], SENONE_EXTRA_BITS);
}

int senone_front_end_push(senone_front_end *self, const int16_t **samples, size_t *count,
                          uint8_t *features)
{
    size_t taken, at;
    int32_t gain;
    if (!*count) return 0;
    while (self->held <= SENONE_MARGIN) /* Repeating the first sample adds no step. */
        self->samples[self->held++] = **samples;
    taken = SENONE_WINDOW + 1 - self->held;
    if (taken > *count) taken = *count;
    memcpy(self->samples + self->held, *samples, taken * sizeof **samples);
    self->held += taken, *samples += taken, *count -= taken;
    if (self->held <= SENONE_WINDOW) return 0;

    gain = up(pack(self->samples, self->data) + SENONE_GAIN_BITS, SENONE_LOG_BITS);
    fft(self->data);
    unpack(self->data);
    sum_bands(self->data, self->energies);
    for (at = 1; at <= SENONE_BANDS; at++)
        self->energies[at] = larger(logarithm(self->energies[at]) - gain, 0);
    normalize(self, self->energies + 1, features);
    self->held -= SENONE_HOP; /* The two parts overlap, so the samples move by way of `data`. */
    memcpy(self->data, self->samples + SENONE_HOP, self->held * sizeof *self->samples);
    memcpy(self->samples, self->data, self->held * sizeof *self->samples);
    return 1;
}
