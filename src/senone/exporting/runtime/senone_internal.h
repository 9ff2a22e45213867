/* What the stages and the generated tables share. */
#ifndef SENONE_INTERNAL_H
#define SENONE_INTERNAL_H

#include "senone.h"

/* A compiler without a C library has no <string.h>, but still expects these two. */
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);

/* Only the front end multiplies, and only if this is 1. The results are the same either way. */
#ifndef SENONE_HAS_MULTIPLIER
#if defined(__riscv) && !defined(__riscv_mul) && !defined(__riscv_zmmul)
#define SENONE_HAS_MULTIPLIER 0
#else
#define SENONE_HAS_MULTIPLIER 1
#endif
#endif

typedef char senone_needs_arithmetic_shifts[(-3 >> 1) == -2 ? 1 : -1];

/* A number or, with no multiplier, its terms: a byte each, of twice (shift + 1), plus 1 if minus. */
typedef int32_t senone_constant;

typedef struct {
    const uint32_t *weights;   /* By panel, then input, then unit: a byte each, plus 128. */
    const int32_t *thresholds; /* By unit, then level. */
    uint16_t inputs, width;    /* In all, and of one step. */
    uint16_t panels;
    uint8_t context, input_bits, levels;
} senone_layer;

typedef struct {
    uint8_t meaning;
    const char *name, *value, *json;
} senone_tag;

struct senone_grammar {
    const senone_index *first_arcs, *targets, *labels;
    const uint16_t *senones;
    const senone_cost *costs;
    const char *const *words; /* Each begins with 'u' if its script has no spaces, else 's'. */
    const senone_tag *const *tags;
    uint32_t word_count;
    int32_t beam, most_tokens, most_traces;
    int rejects;
    uint32_t step_allowance, speech_spare, sentence_allowance;
    uint32_t word_allowance, word_spare, pause_allowance, pause_spare;
};

extern const uint8_t senone_reversed_bits[];
extern const senone_constant senone_cosines[], senone_sines[], senone_rising_weights[];
extern const int8_t senone_rising_bands[];
extern const int16_t senone_shape[];
extern const senone_layer *const senone_layers[];
extern const uint16_t senone_silence[];
extern const struct senone_grammar *const senone_grammars[];
extern const uint32_t senone_expected[];

void senone_front_end_start(senone_front_end *front_end);
/* Takes samples until it has a frame, and then returns 1 with the frame in `features`. */
int senone_front_end_push(senone_front_end *front_end, const int16_t **samples, size_t *count,
                          uint8_t *features);

void senone_network_start(senone_network *network);
/* Gives a layer its next step, or zeros for NULL. Returns 1 if that led to new scores. */
int senone_network_push(senone_network *network, unsigned layer, const uint8_t *step);
/* One layer on its spliced `inputs`, into the network's outputs or, if it has no levels, scores. */
void senone_layer_run(senone_network *network, const senone_layer *layer, const uint8_t *inputs);

void senone_search_start(senone_search *search, const struct senone_grammar *grammar);
void senone_search_advance(senone_search *search, senone_reader *reader, const int32_t *scores,
                           int32_t top);
int senone_search_could_finish(senone_search *search);
/* Reads out the best path, after which the search must start again. Returns the path's cost. */
uint32_t senone_search_finish(senone_search *search, senone_reader *reader);

void senone_reader_start(senone_reader *reader);
void senone_reader_label(senone_reader *reader, const struct senone_grammar *grammar,
                         uint32_t label, uint32_t step, uint32_t acoustic_cost);
void senone_reader_finish(senone_reader *reader, const struct senone_grammar *grammar,
                          int complete, uint32_t step, uint32_t acoustic_cost);

int32_t senone_top_score(const int32_t *scores);

#endif
