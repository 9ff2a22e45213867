/* Reads raw samples, and writes each step's features and scores, then the path's cost. */
#include <stdio.h>

#include "senone_internal.h"

static senone_state state;

int main(void)
{
    int16_t sample;
    uint32_t cost;
    senone_start(&state, 0, SENONE_ONE_UTTERANCE);
    while (fread(&sample, sizeof sample, 1, stdin)) {
        const int16_t *samples = &sample;
        const uint32_t before = state.search.now;
        size_t count = 1;
        senone_push(&state, &samples, &count);
        if (state.search.now == before) continue;
        fwrite(state.step, 1, SENONE_STEP_WIDTH, stdout);
        fwrite(state.network.scores, sizeof(int32_t), SENONE_SENONES, stdout);
        fwrite(&state.search.base, sizeof cost, 1, stdout);
    }
    senone_finish(&state);
    cost = state.search.base;
    return !fwrite(&cost, sizeof cost, 1, stdout);
}
