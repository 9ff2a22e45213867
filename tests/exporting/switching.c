/* Reads raw samples. Listens with grammar 0 until it gives an intent, and then once with 1. */
#include <stdio.h>

#include "senone.h"

static senone_state state;
static int16_t audio[1 << 20];

int main(void)
{
    const int16_t *samples = audio;
    const senone_result *result;
    size_t count = fread(audio, sizeof *audio, 1 << 20, stdin);
    unsigned grammar = SENONE_GRAMMAR_WAKE;
    senone_start(&state, grammar, SENONE_FIND_ENDS);
    while ((result = senone_push(&state, &samples, &count)) != NULL) {
        puts(result->intent ? result->intent : "None");
        grammar = result->intent && grammar == SENONE_GRAMMAR_WAKE ? SENONE_GRAMMAR_HOME : SENONE_GRAMMAR_WAKE;
        senone_switch(&state, grammar);
    }
    return senone_switch(&state, 2);
}
