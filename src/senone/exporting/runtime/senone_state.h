/* The memory of each stage. Include senone.h, and not this. */
#ifndef SENONE_STATE_H
#define SENONE_STATE_H

typedef struct {
    int16_t samples[SENONE_WINDOW + 1];
    size_t held;
    int32_t data[SENONE_WINDOW]; /* Complex numbers, as pairs. */
    int32_t energies[SENONE_BANDS + 2];
    int32_t shape[SENONE_BANDS];
    int32_t level, floor, evidence;
} senone_front_end;

typedef struct {
    uint8_t windows[SENONE_ALL_INPUTS];      /* Each layer's input, oldest step first. */
    uint8_t received[SENONE_LAYERS];         /* Steps, counted until the layer can answer. */
    uint8_t outputs[SENONE_MAX_WIDTH];
    uint16_t lists[SENONE_MAX_LISTED];       /* For each bit, the inputs that have it set. */
    int32_t scores[SENONE_PADDED_SENONES];
} senone_network;

/* Columns are separate arrays, so that finding a row takes no multiplication. */
typedef struct {
    int32_t costs[SENONE_MAX_TOKENS];
    uint32_t acoustic_costs[SENONE_MAX_TOKENS];
    senone_index states[SENONE_MAX_TOKENS];
    senone_link traces[SENONE_MAX_TOKENS];
} senone_tokens;

typedef struct {
    const struct senone_grammar *grammar;
    senone_tokens first, second;
    uint32_t steps[SENONE_MAX_TRACES], acoustic_costs[SENONE_MAX_TRACES];
    senone_index labels[SENONE_MAX_TRACES];
    senone_link previous[SENONE_MAX_TRACES];
    senone_link users[SENONE_MAX_TRACES + 1];
    uint16_t queue[4 * SENONE_MAX_TOKENS];
    uint16_t queued_at[SENONE_MAX_TOKENS];
    uint16_t slots[SENONE_MAX_STATES];
    int32_t active, traced, beam;
    uint32_t now, base; /* The steps taken, and the cost that renormalising has removed. */
    int second_is_current;
} senone_search;

/* Builds a result from labels, which may come long before the utterance ends. */
typedef struct {
    senone_result result;
    size_t length, span_text; /* Of the text: now, and when the open word or pause began. */
    size_t opened[SENONE_MAX_OPEN], open_count;
    uint32_t span_step, span_acoustic_cost;
    uint32_t word_acoustic_cost, word_steps, speech_steps;
    int in_span, in_word, unspaced, was_unspaced, fits;
} senone_reader;

typedef struct {
    senone_front_end front_end;
    senone_network network;
    senone_search search;
    senone_reader reader;
    const struct senone_grammar *next_grammar;
    uint8_t step[SENONE_STEP_WIDTH];
    size_t step_filled;
    uint32_t quiet_steps;
    int mode, has_ended;
    unsigned padding, flushed_layers, flushed_steps, is_finished;
} senone_state;

#endif
