/* Checks a board and its compiler against results that Python computed at export. */
#include "senone_internal.h"

static uint32_t fold(uint32_t sum, uint32_t value) { return (sum << 5 | sum >> 27) + value; }

int senone_self_test(senone_state *state)
{
    uint32_t random = 1, time, at, features = 0, scores = 0;
    int32_t wave = 0;
    senone_start(state, 0, SENONE_ONE_UTTERANCE);
    for (time = 0; time < SENONE_SAMPLE_RATE; time++) { /* Noise that changes in level and colour. */
        uint8_t *const frame = state->step + state->step_filled;
        int16_t sample;
        const int16_t *samples = &sample;
        size_t count = 1;
        random ^= random << 13, random ^= random >> 17, random ^= random << 5;
        wave += ((int32_t)(random >> 16) - 32768 - wave) >> (time >> 9 & 3);
        sample = (int16_t)(wave >> (time >> 10 & 7));
        if (!senone_front_end_push(&state->front_end, &samples, &count, frame)) continue;
        for (at = 0; at < SENONE_BANDS; at++) features = fold(features, frame[at]);
        if ((state->step_filled += SENONE_BANDS) < SENONE_STEP_WIDTH) continue;
        state->step_filled = 0;
        if (senone_network_push(&state->network, 0, state->step)) {
            const int32_t *const own = state->network.scores;
            for (at = 0; at < SENONE_SENONES; at++) scores = fold(scores, (uint32_t)own[at]);
            senone_search_advance(&state->search, &state->reader, own, senone_top_score(own));
        }
    }
    if (features != senone_expected[0]) return SENONE_FRONT_END_FAILED;
    if (scores != senone_expected[1]) return SENONE_NETWORK_FAILED;
    if (senone_search_finish(&state->search, &state->reader) != senone_expected[2])
        return SENONE_SEARCH_FAILED;
    return SENONE_PASSED;
}
