/* Turns the best path's labels into text, an intent and slots, or rejects them. */
#include "senone_internal.h"

/* Whether `acoustic_cost` is over `spare` plus `allowance` for each of `steps`. */
static int exceeds(uint32_t acoustic_cost, uint32_t steps, uint32_t allowance, uint32_t spare)
{
    if (acoustic_cost <= spare) return 0;
    for (acoustic_cost -= spare; steps; steps >>= 1, allowance <<= 1) {
        if (allowance >= acoustic_cost) return 0;
        if (steps & 1) acoustic_cost -= allowance;
        if (allowance >> 31) return steps == 1;
    }
    return 1;
}

static void append(senone_reader *self, const char *text)
{
    const size_t before = self->length;
    for (; *text && !self->result.truncated; text++) {
        if (self->length + 1 < SENONE_MAX_TEXT) self->result.text[self->length++] = *text;
        else self->result.truncated = 1, self->length = before;
    }
}

static void close_span(senone_reader *self, const struct senone_grammar *grammar, uint32_t step,
                       uint32_t acoustic_cost)
{
    const uint32_t steps = step - self->span_step, cost = acoustic_cost - self->span_acoustic_cost;
    if (!self->in_span) return;
    if (!steps) { /* It began as the audio ended. */
        self->length = self->span_text, self->unspaced = self->was_unspaced;
    } else if (self->in_word) {
        self->word_acoustic_cost += cost, self->word_steps += steps;
        if (exceeds(cost, steps, grammar->word_allowance, grammar->word_spare)) self->fits = 0;
    } else if (exceeds(cost, steps, grammar->pause_allowance, grammar->pause_spare)) {
        self->fits = 0;
    }
}

static int same(const char *a, const char *b)
{
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

static void set_slot(senone_result *result, const senone_tag *tag, const char *value, size_t length)
{
    senone_slot *slot = result->slots;
    size_t index = 0;
    while (index < result->slot_count && !same(slot->name, tag->name)) index++, slot++;
    if (index == result->slot_count) result->slot_count++;
    else if (tag->meaning == SENONE_DEFAULT) return;
    slot->name = tag->name, slot->value = value, slot->length = length, slot->json = tag->json;
}

static void interpret(senone_reader *self, const senone_tag *tag)
{
    size_t at = 0;
    if (tag->meaning == SENONE_INTENT) {
        self->result.intent = tag->name;
    } else if (tag->meaning == SENONE_VALUE || tag->meaning == SENONE_DEFAULT) {
        const volatile char *const value = tag->value; /* Or this loop becomes a call of strlen. */
        while (value[at]) at++;
        set_slot(&self->result, tag, tag->value, at);
    } else if (tag->meaning == SENONE_OPEN) {
        self->opened[self->open_count++] = self->length;
    } else if ((at = self->opened[--self->open_count]) < self->length) {
        at += self->result.text[at] == ' ';
        set_slot(&self->result, tag, self->result.text + at, self->length - at);
    }
}

void senone_reader_start(senone_reader *self)
{
    self->result.intent = NULL, self->result.slot_count = 0, self->result.truncated = 0;
    self->length = self->open_count = 0;
    self->word_acoustic_cost = self->word_steps = self->speech_steps = 0;
    self->in_span = self->unspaced = 0, self->fits = 1;
}

void senone_reader_label(senone_reader *self, const struct senone_grammar *grammar, uint32_t label,
                         uint32_t step, uint32_t acoustic_cost)
{
    const uint32_t boundary = label & SENONE_BOUNDARY_MASK, number = label >> SENONE_BOUNDARY_BITS;
    if (boundary) {
        close_span(self, grammar, step, acoustic_cost);
        self->in_span = 1, self->in_word = boundary == SENONE_WORD_START;
        self->span_step = step, self->span_acoustic_cost = acoustic_cost;
        self->span_text = self->length, self->was_unspaced = self->unspaced;
    }
    if (number >= grammar->word_count) {
        interpret(self, grammar->tags[number - grammar->word_count]);
    } else if (number && self->in_span) { /* A word that is spelt out has a label for each letter. */
        const char *const word = grammar->words[number];
        const int begins = self->length == self->span_text, unspaced = word[0] == 'u';
        if (begins && self->length && !(unspaced && self->unspaced)) append(self, " ");
        self->unspaced = unspaced && (begins || self->unspaced);
        append(self, word + 1);
    }
}

void senone_reader_finish(senone_reader *self, const struct senone_grammar *grammar, int complete,
                          uint32_t step, uint32_t acoustic_cost)
{
    const uint32_t spare = self->speech_steps ? grammar->speech_spare : 0;
    close_span(self, grammar, step, acoustic_cost);
    if (exceeds(self->word_acoustic_cost, self->speech_steps, grammar->step_allowance, spare) ||
        exceeds(self->word_acoustic_cost, self->word_steps, grammar->sentence_allowance, 0))
        self->fits = 0;
    if (grammar->rejects && !(complete && self->fits)) self->length = 0;
    if (!complete || !self->length) self->result.intent = NULL, self->result.slot_count = 0;
    self->result.text[self->length] = '\0';
}
