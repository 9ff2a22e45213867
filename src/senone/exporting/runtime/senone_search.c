/* The beam search, in fixed memory. When a pool fills, the beam narrows and the step is run again.
 *
 * A token is the best path into one state. Passing a label leaves a trace record, linked to the
 * path's previous one. A path's acoustic cost is how far its senones have scored below the best.
 */
#include "senone_internal.h"

enum { START, FINAL, NONE = -1, TOKENS_FULL = -1, TRACES_FULL = -2 };
#define NO_CUTOFF ((int32_t)1 << 30)

static senone_tokens *current(senone_search *self)
{
    return self->second_is_current ? &self->second : &self->first;
}

static senone_tokens *spare(senone_search *self)
{
    return self->second_is_current ? &self->first : &self->second;
}

static void copy(const senone_tokens *from, int32_t row, senone_tokens *to, int32_t place)
{
    to->states[place] = from->states[row], to->costs[place] = from->costs[row];
    to->traces[place] = from->traces[row], to->acoustic_costs[place] = from->acoustic_costs[row];
}

/* Pass the old tokens along arcs with senones, then the new ones along those without. Returns the
 * number of new tokens, or which pool filled. With no scores, it sets out from the start. */
static int32_t step(senone_search *self, const int32_t *scores, int32_t top)
{
    const struct senone_grammar *const graph = self->grammar;
    const senone_index *const first_arcs = graph->first_arcs;
    senone_tokens *const old = current(self), *const fresh = spare(self);
    const int32_t beam = self->beam, active = self->active;
    int32_t count = 0, queued = 0, traced = self->traced, cutoff = NO_CUTOFF, turn;
    if (!scores) {
        fresh->states[0] = START, fresh->costs[0] = 0, fresh->traces[0] = NONE;
        fresh->acoustic_costs[0] = 0;
        self->slots[START] = self->queue[0] = self->queued_at[0] = 0;
        count = queued = 1;
    }
    for (turn = 0; turn < active + queued; turn++) {
        const int heard = turn < active;
        const senone_tokens *const pool = heard ? old : fresh;
        const int32_t token = heard ? turn : self->queue[turn - active], cost = pool->costs[token];
        const senone_link trace = pool->traces[token];
        const uint32_t acoustic_cost = pool->acoustic_costs[token];
        const senone_index *const group = first_arcs + 2 * pool->states[token] + !heard;
        uint32_t arc;
        if (cost > (heard ? beam : cutoff)) continue;
        if (!heard && self->queued_at[token] != turn - active) continue; /* It is queued again. */
        for (arc = group[0]; arc < group[1]; arc++) {
            const int32_t gap = heard ? top - scores[graph->senones[arc]] : 0;
            const int32_t total = cost + graph->costs[arc] + gap;
            senone_index target, label;
            int32_t slot;
            int known, onward, no_trace;
            if (total > cutoff || (!heard && cost > cutoff)) continue;
            target = graph->targets[arc], slot = self->slots[target];
            known = slot < count && fresh->states[slot] == target;
            if (known && fresh->costs[slot] <= total) continue;
            label = graph->labels[arc];
            /* A token that a heard arc improves is still waiting in the queue. */
            onward = first_arcs[2 * target + 1] < first_arcs[2 * target + 2] && !(known && heard);
            no_trace = label && traced == graph->most_traces;
            if (no_trace || (!known && count == graph->most_tokens) ||
                (onward && queued == 4 * graph->most_tokens)) {
                if (beam > 0) return no_trace ? TRACES_FULL : TOKENS_FULL;
                continue;
            }
            if (!known) self->slots[target] = (uint16_t)(slot = count++);
            fresh->states[slot] = target, fresh->costs[slot] = total;
            fresh->traces[slot] = trace;
            fresh->acoustic_costs[slot] = acoustic_cost + (uint32_t)gap;
            if (label) {
                self->labels[traced] = label, self->steps[traced] = self->now + (uint32_t)!heard;
                self->previous[traced] = trace, self->acoustic_costs[traced] = acoustic_cost;
                fresh->traces[slot] = (senone_link)traced++;
            }
            if (onward) self->queued_at[slot] = (uint16_t)queued, self->queue[queued++] = (uint16_t)slot;
            if (total + beam < cutoff) cutoff = total + beam;
        }
    }
    self->traced = traced;
    return count;
}

/* Make the best cost zero, and put its token first, where it sets a tight cutoff early. */
static void renormalize(senone_search *self, int32_t count)
{
    senone_tokens *const tokens = spare(self), *const unused = current(self);
    int32_t token, best = 0, least = tokens->costs[0];
    for (token = 1; token < count; token++)
        if (tokens->costs[token] < least) least = tokens->costs[best = token];
    for (token = 0; token < count; token++) tokens->costs[token] -= least;
    copy(tokens, 0, unused, 0), copy(tokens, best, tokens, 0), copy(unused, 0, tokens, best);
    self->base += (uint32_t)least;
}

/* Hand the reader the records that end in `last`. Their links are reversed, and so used up. */
static void read_out(senone_search *self, senone_reader *reader, senone_link last)
{
    senone_link next = NONE;
    while (last != NONE) {
        const senone_link before = self->previous[last];
        self->previous[last] = next, next = last, last = before;
    }
    for (; next != NONE; next = self->previous[next])
        senone_reader_label(reader, self->grammar, self->labels[next], self->steps[next],
                            self->acoustic_costs[next]);
}

static int32_t drop_worse_half(senone_tokens *tokens, int32_t count)
{
    int32_t token, worst = 0, kept = 1;
    for (token = 0; token < count; token++)
        if (tokens->costs[token] > worst) worst = tokens->costs[token];
    for (token = 1; token < count; token++)
        if (tokens->costs[token] < worst >> 1) copy(tokens, token, tokens, kept++);
    return kept;
}

/* Free at least half of the trace pool, reading out the records that every path now shares. */
static void collect(senone_search *self, senone_reader *reader)
{
    senone_tokens *const tokens = current(self);
    senone_link *const users = self->users + 1, *const moved = users, shared;
    int32_t count = self->active, record, token, live, kept = 0;
    for (;;) {
        memset(self->users, 0, sizeof self->users);
        for (token = 0; token < count; token++) users[tokens->traces[token]]++;
        shared = NONE, live = 0;
        for (record = self->traced - 1; record >= 0; record--) {
            senone_link *const before = users + self->previous[record];
            *before = (senone_link)(*before + users[record]);
            live += users[record] > 0 && users[record] < count;
            if (users[record] == count && record > shared) shared = (senone_link)record;
        }
        if (live <= self->grammar->most_traces >> 1) break;
        count = drop_worse_half(tokens, count);
    }
    read_out(self, reader, shared);
    moved[NONE] = NONE;
    for (record = 0; record < self->traced; record++) {
        if (users[record] > 0 && users[record] < count) {
            self->labels[kept] = self->labels[record], self->steps[kept] = self->steps[record];
            self->acoustic_costs[kept] = self->acoustic_costs[record];
            self->previous[kept] = moved[self->previous[record]];
            moved[record] = (senone_link)kept++;
        } else {
            moved[record] = NONE;
        }
    }
    for (token = 0; token < count; token++) tokens->traces[token] = moved[tokens->traces[token]];
    self->active = count, self->traced = kept;
}

void senone_search_advance(senone_search *self, senone_reader *reader, const int32_t *scores,
                           int32_t top)
{
    const struct senone_grammar *const graph = self->grammar;
    int32_t count, beam;
    while ((count = step(self, scores, top)) < 0) {
        if (count == TRACES_FULL && self->traced > graph->most_traces >> 1) collect(self, reader);
        else self->beam -= (self->beam >> 2) + 1;
    }
    if (!count) /* A dead end: the paths wait where they are. */
        for (; count < self->active; count++) copy(current(self), count, spare(self), count);
    renormalize(self, count);
    self->active = count, self->now++, self->second_is_current ^= 1;
    beam = self->beam;
    beam += count > graph->most_tokens >> 1 ? -(beam >> 3) : (beam >> 3) + 1;
    self->beam = beam < graph->beam ? beam : graph->beam;
}

void senone_search_start(senone_search *self, const struct senone_grammar *grammar)
{
    self->grammar = grammar;
    self->active = self->traced = 0, self->beam = grammar->beam;
    self->base = 0, self->now = UINT32_MAX; /* The step before the first hears nothing. */
    senone_search_advance(self, NULL, NULL, 0);
}

static int32_t final_token(senone_search *self)
{
    const senone_tokens *const tokens = current(self);
    int32_t token;
    for (token = 0; token < self->active; token++)
        if (tokens->states[token] == FINAL) return token;
    return NONE;
}

int senone_search_could_finish(senone_search *self)
{
    const int32_t token = final_token(self);
    return token != NONE && current(self)->costs[token] <= self->grammar->beam >> 1;
}

uint32_t senone_search_finish(senone_search *self, senone_reader *reader)
{
    const senone_tokens *const tokens = current(self);
    const int32_t found = final_token(self), token = found == NONE ? 0 : found;
    read_out(self, reader, tokens->traces[token]);
    senone_reader_finish(reader, self->grammar, found != NONE, self->now,
                         tokens->acoustic_costs[token]);
    return self->base + (uint32_t)tokens->costs[token];
}
