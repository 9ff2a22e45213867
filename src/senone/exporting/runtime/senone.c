/* Joins the stages, and finds the end of speech. */
#include "senone_internal.h"

static void begin(senone_state *self)
{
    self->has_ended = 0, self->quiet_steps = 0;
    senone_reader_start(&self->reader);
    senone_search_start(&self->search, self->next_grammar);
}

static int heard_speech(const senone_state *self)
{
    return self->reader.speech_steps >= SENONE_LEAST_SPEECH;
}

/* The next utterance begins only at the next call, so that this result lasts until then. */
static const senone_result *end(senone_state *self)
{
    senone_search_finish(&self->search, &self->reader);
    self->has_ended = 1;
    if (self->mode == SENONE_ONE_UTTERANCE || self->reader.length || heard_speech(self))
        return &self->reader.result;
    return NULL;
}

static const senone_result *take_scores(senone_state *self)
{
    const int32_t *const scores = self->network.scores, top = senone_top_score(scores);
    uint32_t quiet, steps;
    int is_speech = 1, index;
    if (self->has_ended) begin(self);
    for (index = 0; index < SENONE_SILENCE_SENONES; index++)
        if (top - scores[senone_silence[index]] <= SENONE_SPEECH_LEAD) is_speech = 0;
    self->reader.speech_steps += (uint32_t)is_speech;
    senone_search_advance(&self->search, &self->reader, scores, top);
    if (self->mode == SENONE_ONE_UTTERANCE) return NULL;
    /* A click only halves the count, so that a noisy pause ends too. */
    self->quiet_steps = quiet = is_speech ? self->quiet_steps >> 1 : self->quiet_steps + 1;
    steps = self->search.now;
    if (quiet >= 2 * SENONE_PAUSE || steps >= (quiet > 1 ? SENONE_LONGEST : 2 * SENONE_LONGEST) ||
        (quiet == SENONE_PAUSE && heard_speech(self) && senone_search_could_finish(&self->search)))
        return end(self);
    return NULL;
}

static const senone_result *take_step(senone_state *self, unsigned layer, const uint8_t *step)
{
    self->step_filled = 0;
    return senone_network_push(&self->network, layer, step) ? take_scores(self) : NULL;
}

int senone_start(senone_state *self, unsigned grammar, int mode)
{
    if (grammar >= SENONE_GRAMMARS) return 0;
    memset(self, 0, sizeof *self);
    self->mode = mode, self->next_grammar = senone_grammars[grammar];
    senone_front_end_start(&self->front_end);
    senone_network_start(&self->network);
    begin(self);
    return 1;
}

int senone_switch(senone_state *self, unsigned grammar)
{
    if (grammar >= SENONE_GRAMMARS) return 0;
    self->next_grammar = senone_grammars[grammar];
    if (self->mode == SENONE_FIND_ENDS && !heard_speech(self)) self->has_ended = 1;
    return 1;
}

const senone_result *senone_push(senone_state *self, const int16_t **samples, size_t *count)
{
    const senone_result *result = NULL;
    while (!result &&
           senone_front_end_push(&self->front_end, samples, count, self->step + self->step_filled))
        if ((self->step_filled += SENONE_BANDS) == SENONE_STEP_WIDTH)
            result = take_step(self, 0, self->step);
    return result;
}

const senone_result *senone_finish(senone_state *self)
{
    const senone_result *result = NULL;
    while (!result && self->front_end.held && self->padding < SENONE_MARGIN) {
        const int16_t last = self->front_end.samples[self->front_end.held - 1], *samples = &last;
        size_t count = 1;
        self->padding++;
        result = senone_push(self, &samples, &count);
    }
    if (!result && self->step_filled) {
        memset(self->step + self->step_filled, 0, SENONE_STEP_WIDTH - self->step_filled);
        result = take_step(self, 0, self->step);
    }
    while (!result && self->flushed_layers < SENONE_LAYERS) { /* Each layer sees zeros ahead. */
        if (self->flushed_steps++ < senone_layers[self->flushed_layers]->context)
            result = take_step(self, self->flushed_layers, NULL);
        else
            self->flushed_layers++, self->flushed_steps = 0;
    }
    if (result || self->is_finished) return result;
    self->is_finished = 1;
    return self->has_ended ? NULL : end(self);
}
