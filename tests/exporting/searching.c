/* Lets test_export.py run the search alone, on a graph of its own. */
#include "senone_internal.h"

static uint32_t *path;

void senone_reader_label(senone_reader *reader, const struct senone_grammar *grammar,
                         uint32_t label, uint32_t step, uint32_t acoustic_cost)
{
    *path++ = label, *path++ = step;
}

void senone_reader_finish(senone_reader *reader, const struct senone_grammar *grammar, int complete,
                          uint32_t steps, uint32_t acoustic_cost)
{
}

/* Writes the labels and their steps to `found`, and returns the cost. */
int32_t search(senone_index *first_arcs, senone_index *targets, senone_index *labels,
               uint16_t *senones, senone_cost *costs, int32_t *scores, int32_t *tops, uint32_t *found,
               int beam, int tokens, int steps, int width)
{
    static senone_search state;
    struct senone_grammar graph = {first_arcs, targets, labels, senones, costs};
    int step;
    graph.beam = beam, graph.most_tokens = tokens, graph.most_traces = 4 * tokens, path = found;
    senone_search_start(&state, &graph);
    for (step = 0; step < steps; step++)
        senone_search_advance(&state, NULL, scores + step * width, tops[step]);
    return (int32_t)senone_search_finish(&state, NULL);
}
