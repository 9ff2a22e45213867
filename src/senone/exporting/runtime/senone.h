/* Speech recognition: 16-bit samples in; words, an intent and slots out.
 *
 *     static senone_state state;
 *     senone_start(&state, 0, SENONE_FIND_ENDS);
 *     for (;;) {
 *         const int16_t *samples = ...;  size_t count = ...;
 *         const senone_result *result;
 *         while ((result = senone_push(&state, &samples, &count)) != NULL)
 *             if (result->intent) act(result);
 *     }
 *
 * Samples are mono, at SENONE_SAMPLE_RATE. The library allocates nothing, and has no data but
 * constants and the state that you give it, so each state may be used by its own thread.
 */
#ifndef SENONE_H
#define SENONE_H

#include <stddef.h>
#include <stdint.h>

#include "senone_model.h" /* SENONE_SAMPLE_RATE, and a number for each grammar. */

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    const char *value; /* UTF-8 of `length` bytes, which may not end in a zero. */
    size_t length;
    const char *json; /* The value as JSON, or NULL if it is words that were said. */
} senone_slot;

/* What a grammar rejects has no text and no intent. It lasts until the next call on its state. */
typedef struct {
    const char *intent; /* Or NULL. */
    size_t slot_count;
    senone_slot slots[SENONE_MAX_SLOTS];
    int truncated; /* The words did not all fit in `text`. */
    char text[SENONE_MAX_TEXT];
} senone_result;

#include "senone_state.h" /* Only so that you can allocate a senone_state. */

enum { SENONE_ONE_UTTERANCE, SENONE_FIND_ENDS };

/* Begin new audio. With SENONE_ONE_UTTERANCE, only senone_finish gives a result.
 * Returns 0 if there is no such grammar, and then the state must not be used. */
int senone_start(senone_state *state, unsigned grammar, int mode);

/* Take samples, advancing *samples and *count past them. Stops early, with a result, where an
 * utterance ends; returns NULL once all are taken. How they are divided makes no difference. */
const senone_result *senone_push(senone_state *state, const int16_t **samples, size_t *count);

/* The audio has ended. Call this until it returns NULL, and then senone_start for more. */
const senone_result *senone_finish(senone_state *state);

/* Use another grammar from the next utterance on. Returns 0 if there is no such grammar. */
int senone_switch(senone_state *state, unsigned grammar);

enum { SENONE_PASSED, SENONE_FRONT_END_FAILED, SENONE_NETWORK_FAILED, SENONE_SEARCH_FAILED };

/* Run a second of made-up sound through each stage, and compare it with what Python computed.
 * Returns the first stage that differs. It overwrites the state. */
int senone_self_test(senone_state *state);

#ifdef __cplusplus
}
#endif
#endif
