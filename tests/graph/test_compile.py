import itertools
import math
from collections import Counter
from functools import partial

import numpy as np
import pytest
from helpers.builders import random_tree, sentence_cost

from senone.decoding.decoder import Decoder
from senone.graph.compile import compile_graph
from senone.graph.ctc import expand_ctc
from senone.graph.expand import expand
from senone.graph.transcript import FIRST_PHONE, NEXT_STATE, transcript_graph
from senone.hmm.phones import SILENCE, SILENCE_NAME, placed
from senone.hmm.topology import ONE_STATE, THREE_STATE, part_count
from senone.hmm.tree import Tree
from senone.lexicon.lexicon import Lexicon
from senone.lexicon.pronouncer import Pronouncer
from senone.lm import estimate
from senone.model.model import Decoding
from senone.search import Limits, Search

PHONES = (SILENCE_NAME, "a", "b", "c")
# Homophones, a word that begins another, variants, and a word of one phone.
WORDS = {"x": ["a"], "ab": ["ab"], "aab": ["ab"], "abc": ["abc", "cc"], "ba": ["bca"]}
LEXICON = Lexicon.of(
    {word: [tuple(v) for v in variants] for word, variants in WORDS.items()},
    {("abc", ("c", "c")): 0.75},
)
PAUSE = 0.3
UNITS = 10_000


def walk(tree, left, phone, right, part):
    link, aspects = tree.roots[phone // 4, part], (left // 4, right // 4, phone % 2, phone // 2 % 2)
    while link >= 0:
        aspect, question, no, yes = tree.nodes[link]
        link = yes if tree.questions[question, aspects[aspect]] else no
    return ~link


def states_of(phones, tree, topology):
    padded = [SILENCE, *phones, SILENCE]
    return [
        [walk(tree, *padded[at : at + 3], part) for part in state]
        for at in range(len(phones))
        for state in topology
    ]


def best_fit(states, acoustic_costs):
    costs = np.r_[0, np.full(len(states), np.inf)]
    entries, loops = np.array(states).T
    for row in acoustic_costs:
        costs = np.r_[np.inf, np.minimum(costs[:-1] + row[entries], costs[1:] + row[loops])]
    return costs[-1]


def phones_of(text):
    """Spaces divide words, and _ is a pause."""
    words = ([SILENCE] if w == "_" else placed([*map(PHONES.index, w)]) for w in text.split())
    return [phone for word in words for phone in word]


def ways_to_say(words):
    """Each phone sequence, with the cost of its variants and pauses."""
    for variants in itertools.product(*(WORDS[word] for word in words)):
        for pauses in itertools.product((0, 1), repeat=len(words) + 1):
            phones = [SILENCE] * pauses[0]
            for variant, pause in zip(variants, pauses[1:], strict=True):
                phones += phones_of(variant + " _" * pause)
            yield (
                phones,
                0.75 * variants.count("cc")
                - sum(math.log(PAUSE if pause else 1 - PAUSE) for pause in pauses),
            )


def decode(lm, tree, topology, scores, penalty=0.0):
    language = compile_graph(
        lm, Pronouncer(LEXICON, PHONES), PAUSE, lambda own: expand(own, tree, topology)
    )
    decoder = Decoder(language, Decoding(1.0, penalty, 1000.0, PAUSE), 1 / UNITS, 0.01)
    search = decoder.search()
    search.advance(scores.astype(np.int32))
    return search.finish(), decoder.read(search.finish())


@pytest.mark.parametrize("topology", [ONE_STATE, THREE_STATE])
@pytest.mark.parametrize("seed", range(8))
def test_decoding_equals_trying_every_sentence(topology, seed):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng, len(PHONES), part_count(topology), 25 if seed % 4 else 0)
    # Backing off is an epsilon arc, so the graph is exact only where it never beats a listed
    # n-gram. That holds for an interpolated bigram.
    lm = estimate([list(WORDS), *(list(rng.choice(list(WORDS), 3)) for _ in range(4))], order=2)
    scores = rng.integers(0, 12 * UNITS, (4 * len(topology), tree.senone_count))
    acoustic_costs = (scores.max(axis=1, keepdims=True) - scores) / UNITS
    costs = {
        words: sentence_cost(lm, words)
        + 0.5 * len(words)
        + min(
            (
                cost + best_fit(states_of(phones, tree, topology), acoustic_costs)
                for phones, cost in ways_to_say(words)
                if 0 < len(phones) <= 4
            ),
            default=np.inf,
        )
        for length in range(5)
        for words in itertools.product(WORDS, repeat=length)
    }
    path, transcript = decode(lm, tree, topology, scores, penalty=0.5)
    assert path.cost / UNITS == pytest.approx(min(costs.values()), abs=0.02)
    assert costs[tuple(transcript.text.split())] == pytest.approx(min(costs.values()), abs=0.02)


def planted_scores(states, lengths, senones):
    spoken = [
        senone
        for (entry, loop), length in zip(states, lengths, strict=True)
        for senone in [entry] + [loop] * (length - 1)
    ]
    return np.eye(senones)[spoken] * 50 * UNITS


@pytest.mark.parametrize("topology", [ONE_STATE, THREE_STATE])
@pytest.mark.parametrize("seed", range(5))
def test_a_planted_sentence_is_recovered_with_its_times(topology, seed):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng, len(PHONES), part_count(topology), 25 if seed % 4 else 0)
    words = ["ba", "abc", "ab", "x", "ba"]
    lm = estimate([words, words, ["aab", "x"]])
    phones = phones_of("_ bca cc _ ab a bca")
    lengths = rng.integers(1, 5, (len(phones), len(topology)))
    states = states_of(phones, tree, topology)
    _, heard = decode(
        lm, tree, topology, planted_scores(states, lengths.ravel(), tree.senone_count)
    )
    edges = np.r_[0, lengths.sum(axis=1).cumsum()] / 100
    spans = [(1, 4), (4, 6), (7, 9), (9, 10), (10, 13)]
    assert [(w.word, w.start, w.end) for w in heard.words] == [
        (word, edges[start], edges[end]) for word, (start, end) in zip(words, spans, strict=True)
    ]


def test_alignment_recovers_planted_states_variants_and_pauses():
    rng = np.random.default_rng(0)
    tree = random_tree(rng, len(PHONES), 3, 25)
    phones = phones_of("cc _ a ba _")
    lengths = rng.integers(1, 5, 3 * len(phones))
    graph = expand(
        transcript_graph([[(1, 2, 3), (3, 3)], [(1,)], [(2, 1)]]), tree, THREE_STATE, NEXT_STATE
    )
    search = Search(graph.weigh(UNITS), Limits(100 * UNITS))
    scores = planted_scores(states_of(phones, tree, THREE_STATE), lengths, tree.senone_count)
    search.advance(scores.astype(np.int32))
    path = search.finish()
    assert (path.labels[::3] - FIRST_PHONE).tolist() == phones
    assert np.diff(path.steps).tolist() == lengths.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_ctc_decoding_equals_trying_every_path(seed):
    """Senones 1 to 3 are the letters, 0 the blank and 4 the space."""
    rng, words = np.random.default_rng(seed), ["a", "aa", "ab", "cbb"]
    lm = estimate([words, words[::-1], words[:2]], order=2)
    expansion = partial(expand_ctc, senones=np.arange(4), blank=0, space=4)
    language = compile_graph(lm, Pronouncer(Lexicon(), PHONES), 0.5, expansion)
    scores = rng.integers(0, 9 * UNITS, (6, 5)).astype(np.int32)
    acoustic_costs, costs = (scores.max(axis=1, keepdims=True) - scores) / UNITS, []
    for path in itertools.product(range(5), repeat=len(scores)):
        *said, rest = "".join("_abc "[own] for own, _ in itertools.groupby(path) if own).split(" ")
        if not rest and set(said) <= set(words):
            pauses = (len(said) + 1) * math.log(2)
            costs.append(
                acoustic_costs[range(len(scores)), path].sum() + sentence_cost(lm, said) + pauses
            )
    search = Search(language.graph.weigh(UNITS), Limits(1000 * UNITS))
    search.advance(scores)
    assert search.finish().cost / UNITS == pytest.approx(min(costs), abs=0.01)


@pytest.mark.parametrize("is_open", [True, False])
def test_a_word_that_the_language_model_never_saw_is_spelt_out(is_open):
    rng = np.random.default_rng(0)
    words = sorted({"".join(rng.choice(list("ABC"), 6)) for _ in range(300)})
    lm = estimate([words[at : at + 5] for at in range(0, len(words), 5)], open_vocabulary=is_open)
    assert np.exp(-lm.orders[0].costs).sum() == pytest.approx(1)
    tree, said = random_tree(rng, len(PHONES), 2, 25), f"{words[3]} CCABBACA {words[9]} BA"
    language = compile_graph(
        lm, Pronouncer(Lexicon(), PHONES), PAUSE, lambda own: expand(own, tree, ONE_STATE)
    )
    senones = np.ravel(states_of(phones_of(said.lower().replace(" ", " _ ")), tree, ONE_STATE))
    decoder = Decoder(language, Decoding(1.0, 0.0, 100.0, PAUSE), 1, 0.01)
    search = decoder.search()
    search.advance(30 * np.eye(tree.senone_count, dtype=np.int32)[senones])
    assert (decoder.read(search.finish()).text == said) == is_open


def test_a_word_that_is_spelt_out_ends_as_greek_words_do():
    stems = ["".join(letters) for letters in itertools.product("ασοκ", repeat=4)]
    lm = estimate([[stem + "ς"] for stem in stems], open_vocabulary=True)
    pronouncer = Pronouncer(Lexicon(), ("<sil>", *"ασοκ"))
    compiled = compile_graph(
        lm, pronouncer, 0.5, lambda g: expand(g, Tree.monophone(5, 2), ONE_STATE)
    )
    assert Counter(compiled.vocabulary[len(lm.vocabulary) :]) == Counter("αασσοοκκς")
