"""Grammars, checked by listing every sentence that their graphs accept."""

import itertools
import re
import time

import hassil
import numpy as np
import pytest
import yaml
from hassil.sample import sample_intents
from helpers.environment import HOME

import senone
from senone import SenoneError
from senone.corpus import read_corpus
from senone.decoding.decoder import Decoder
from senone.grammar import read_grammar
from senone.graph.arcs import FINAL, NO_SENONE, START
from senone.graph.compile import compile_graph
from senone.graph.expand import expand
from senone.hmm.phones import SILENCE, SILENCE_NAME
from senone.hmm.topology import ONE_STATE
from senone.hmm.tree import Tree
from senone.lexicon.lexicon import Lexicon
from senone.lexicon.pronouncer import Pronouncer
from senone.model.model import Decoding
from senone.search import Path

PHONES = (SILENCE_NAME, *"abcdefghijklmnopqrstuvwxyz'开关灯")


def compiled(tmp_path, text, name="g.yaml", language=None):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    grammar = read_grammar(tmp_path / name, language=language)
    tree = Tree.monophone(len(PHONES), 2)
    return compile_graph(
        grammar, Pronouncer(Lexicon(), PHONES), 0.5, lambda own: expand(own, tree, ONE_STATE)
    )


def sentences(language, most_letters=60):
    """Walks the decoding graph itself, with no pauses, and checks the sounds against the words."""
    decoder = Decoder(language, Decoding(1, 0, 10, 0.5), 1, 0.01, sensitivity=1)
    first_arcs, arcs, *_ = decoder.graph
    found, waiting = set(), [(START, "", ())]
    while waiting:
        state, sounds, labels = waiting.pop()
        if state == FINAL:
            marks, steps = np.array([*labels, (0, len(sounds))]).T
            heard = decoder.read(Path(marks[:-1], steps, 0 * steps, 0 * steps, 0, True))
            assert heard.text.lower().replace(" ", "") == sounds
            found.add((heard.text, heard.intent, *sorted(heard.slots.items())))
        for senone_, target, label, _ in arcs[
            first_arcs[2 * state] : first_arcs[2 * state + 2]
        ].tolist():
            passed = (*labels, (label, len(sounds))) if label else labels
            if senone_ == NO_SENONE:
                waiting.append((target, sounds, passed))
            elif senone_ % 2 == 0 and senone_ // 2 != SILENCE and len(sounds) < most_letters:
                waiting.append((target, sounds + PHONES[senone_ // 2], passed))
    return found


def by_hassil(text):
    intents = hassil.Intents.from_dict(yaml.safe_load(text))
    said = {" ".join(own.split()) for _, own in sample_intents(intents, language="en")}
    return {
        (own, result.intent.name, *sorted((k, e.value) for k, e in result.entities.items()))
        for own in said
        if not any(map(str.isdigit, own))
        for result in hassil.recognize_all(own, intents)
    }


def one_intent(*templates, **rest):
    return yaml.safe_dump(
        {"language": "en", "intents": {"it": {"data": [{"sentences": list(templates)}]}}} | rest
    )


def random_template(rng, words, depth=0):
    kind = rng.integers(5 if depth < 2 else 1)
    if kind == 0:
        return next(words)
    parts = [random_template(rng, words, depth + 1) for _ in range(2)]
    return ("({} {})", "({}|{})", "({} [{}])", "({};{})")[kind - 1].format(*parts)


@pytest.mark.parametrize("seed", range(15))
def test_random_templates_give_the_sentences_that_hassil_lists(tmp_path, seed):
    rng = np.random.default_rng(seed)
    words = (rng.choice(["a", "ab", "b", "ba[t]", "<rule>", "c(ab|d)"]) for _ in itertools.count())
    templates = [f"go {random_template(rng, words)} {{list}}" for _ in range(2)]
    lists = {"list": {"values": ["red", {"in": "[dark] blue", "out": 2}]}}
    text = one_intent(*templates, lists=lists, expansion_rules={"rule": "(x|y z)"})
    assert sentences(compiled(tmp_path, text)) == by_hassil(text)


def test_ranges_fixed_slots_and_local_lists(tmp_path):
    text = """
language: en
intents:
  dim:
    data:
      - sentences: ["dim [to] {level:brightness}", "dim {1..3:steps} steps"]
        slots: {domain: light}
  heat:
    data:
      - sentences: ["heat to {level}"]
        lists: {level: {range: {from: 9, to: 10, fractions: halves}}}
lists:
  level: {range: {from: 0, to: 20, step: 10, multiplier: 0.5}}
"""
    found = sentences(compiled(tmp_path, text))
    assert len(found) == 6 + 3 + 6  # A half is said in two ways.
    assert {
        ("dim to twenty", "dim", ("brightness", 10.0), ("domain", "light")),
        ("dim two steps", "dim", ("domain", "light"), ("steps", 2)),
        ("heat to nine point five", "heat", ("level", 9.5)),
    } < found


def test_context_chooses_list_values_and_skip_words_go_at_the_ends(tmp_path):
    text = """
skip_words: [please]
intents:
  lock: {data: [{sentences: ["lock {name}"], requires_context: {domain: lock}}]}
  on: {data: [{sentences: ["{name} on"], excludes_context: {domain: [lock]}}]}
lists:
  name:
    values:
      - {in: door, out: 1, context: {domain: lock}}
      - {in: lamp, out: 2, context: {domain: light}}
"""
    assert {own[:2] for own in sentences(compiled(tmp_path, text), most_letters=20)} == {
        ("please " * before + middle + " please" * after, intent)
        for middle, intent in (("lock door", "lock"), ("lamp on", "on"))
        for before in range(3)
        for after in range(3 - before)
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("turn {", "Turn, {").replace('s"]', 's!"]').encode(),
    ],
)
def test_a_grammar_however_it_was_typed(tmp_path, save):
    clean = sentences(compiled(tmp_path, HOME.read_text()))
    assert (
        "turn on the office fan",
        "switch",
        ("device", "fan"),
        ("room", "office"),
        ("state", "on"),
    ) in clean
    found = sentences(compiled(tmp_path, save(HOME.read_text()), "no extension"))
    assert {(text.lower(), *rest) for text, *rest in found} == clean


def test_a_script_without_spaces(tmp_path):
    assert sentences(compiled(tmp_path, one_intent("(开|关)灯"))) == {
        ("开灯", "it"),
        ("关灯", "it"),
    }


def test_jsgf(tmp_path):
    text = """#JSGF V1.0 UTF-8 en;
grammar com.example.phone; /* a comment */
public <call> = [please] /2/ call <digit>+ {number} | "hang up" {end=yes} <NULL>; // another
public <say> = say <phone.more> | <VOID> never;
<digit> = 1 | oh;
<more> = a | b <more>;
"""
    found = sentences(compiled(tmp_path, text, "g.txt"), most_letters=9)
    assert {own for own in found if own[1] == "call"} == {
        ("hang up", "call", ("end", "yes")),
        *((f"call {n}", "call", ("number", n)) for n in ("one", "oh", "oh oh", "oh one", "one oh")),
    }
    assert {own[0] for own in found if own[1] == "say"} == {f"say {'b ' * n}a" for n in range(6)}


def test_a_list_of_phrases(tmp_path):
    text = "# Lights\nLights on!\n\nlights  on!\nchannel 21\nI’d stop"
    assert sentences(compiled(tmp_path, text.replace("’", "'"), "g.txt", "en")) == {
        ("Lights on", "Lights on!"),
        ("channel twenty one", "channel 21"),
        ("channel two one", "channel 21"),
        ("I'd stop", "I'd stop"),
    }


def test_a_clumsy_grammar_gives_a_graph_no_larger(tmp_path):
    parts = "(big|small)", "(hot|iced)", "(black|white)"
    factored = one_intent(f"get ({';'.join(f'[{part}]' for part in parts)}) (tea|coffee)")
    listed = one_intent(*sorted({own[0] for own in sentences(compiled(tmp_path, factored))}))
    assert listed.count("get") == 2 * (1 + 6 + 24 + 48)
    assert len(compiled(tmp_path, listed).graph.arcs) == len(
        compiled(tmp_path, factored).graph.arcs
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "g.yaml",
            one_intent("play {song}", lists={"song": {"wildcard": True}}),
            "{song} is a wildcard",
        ),
        ("g.yaml", one_intent("go {nowhere}"), "{nowhere} is not defined"),
        ("g.yaml", one_intent("go <nowhere>"), "<nowhere> is not defined"),
        ("g.yaml", one_intent("go (left"), "'go \\(left' cannot be parsed"),
        ("g.yaml", one_intent("<a>", expansion_rules={"a": "(<a> x|x)"}), "<a> has left recursion"),
        (
            "g.yaml",
            one_intent(f"({';'.join('abcdefghijklmnopqrstuvwxyz')})"),
            "a;b;c.* is too large",
        ),
        (
            "g.yaml",
            one_intent(
                "<0>",
                expansion_rules={str(n): f"<{n + 1}> <{n + 1}>" for n in range(30)} | {"30": "a"},
            ),
            "<\\d+> is too large",
        ),
        ("g.yaml", one_intent("{1..99999999999:n}"), "range of"),
        ("g.yaml", one_intent("{1..9:n}", language=None), "language: en"),
        ("g.yaml", one_intent("(" * 2000 + "a" + ")" * 2000), "nest too deeply"),
        (
            "g.yaml",
            "intents:\n  a:\n    data:\n    - sentences:\n      - [please] go",
            "line 5.*quotes",
        ),
        ("g.yaml", "", "Correct the YAML"),
        ("g.jsgf", "public <a> = <b> x | x; <b> = <a>;", "<a> has left recursion"),
        ("g.jsgf", "public <a> = (x;", "line 1, at ;: expected \\)"),
        ("g.jsgf", "import <other.*>;", "imports are not read"),
        ("g.jsgf", "<a> = x;", "no public rule"),
        ("g.jsgf", "public <a> = y ([x] {t=1})*;", "repeats a tag"),
        ("g.txt", "play *", "line 1 has a template or a wildcard"),
        ("g.txt", "# nothing", "holds no sentence"),
    ],
    ids=lambda value: value[-24:],
)
def test_what_cannot_be_compiled_is_refused_by_name_and_soon(tmp_path, name, text, message):
    start = time.process_time()
    with pytest.raises(SenoneError, match=f"{name}: .*{message}"):
        compiled(tmp_path, text, name)
    assert time.process_time() - start < 20


def test_intents_and_slots_come_from_speech_and_other_speech_is_rejected(model_path, spoken):
    recognizer = senone.Recognizer(model_path, grammar=HOME)
    intents = hassil.Intents.from_dict(
        yaml.safe_load(HOME.read_text().replace("[on, off]", "['on', 'off']"))
    )
    right, taken, cut = [], [], []
    for text, samples in spoken:
        heard = recognizer.transcribe(samples)
        if meant := hassil.recognize(text, intents):
            slots = {name: entity.value for name, entity in meant.entities.items()}
            right.append((heard.intent, heard.slots) == (meant.intent.name, slots))
            cut.append(
                bool(
                    recognizer.transcribe(
                        samples[: round(16000 * (heard.words[-1].start if heard.words else 0))]
                    ).intent
                )
            )
        else:
            taken.append(heard != senone.Transcript("", 0, ()))
    assert min(len(right), len(taken)) > 20
    assert np.mean(right) > 0.9
    assert np.mean(taken) < 0.15
    assert np.mean(cut) < 0.3


def test_sensitivity_orders_what_is_accepted(model_path, spoken):
    counts = []
    for sensitivity in (0, 0.5, 1):
        recognizer = senone.Recognizer(model_path, grammar=HOME, sensitivity=sensitivity)
        counts.append(sum(bool(recognizer.transcribe(samples).intent) for _, samples in spoken))
    assert counts[0] < counts[1] < counts[2]
    with pytest.raises(SenoneError, match="0 to 1"):
        senone.Recognizer(model_path, grammar=HOME, sensitivity=50)


def test_defaults_templated_values_signs_and_symbols(tmp_path):
    text = """
language: en
intents:
  set: {data: [{sentences: ["up [{n}[ ]%]", "{room}"], slots: {n: 9}}]}
lists: {n: {values: [-5]}, room: {values: ["lamp[s]"]}}
"""
    assert sentences(compiled(tmp_path, text)) == {
        ("up", "set", ("n", 9)),
        *(
            (f"up {sign} five {unit}", "set", ("n", -5))
            for sign in ("minus", "negative")
            for unit in ("percent", "per cent")
        ),
        *((room, "set", ("n", 9), ("room", room)) for room in ("lamp", "lamps")),
    }
    with pytest.raises(SenoneError, match="never ends"):
        compiled(tmp_path, one_intent("<a>", expansion_rules={"a": "x[<a>]"}))


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_a_sentence_with_two_intents_gets_the_earlier(model_path, spoken, tmp_path, names):
    rules = "".join(f"public <{name}> = wait two hours | {name} /0/ never;" for name in names)
    (tmp_path / "g.jsgf").write_text(rules)
    recognizer = senone.Recognizer(model_path, grammar=tmp_path / "g.jsgf")
    assert recognizer.transcribe(spoken[0][1]).intent == names[0]


def test_numbers_in_a_range_are_heard_in_every_usual_way(tmp_path):
    text = 'language: en\nintents: {go: {data: [{sentences: ["{99..130:n}"]}]}}'
    heard = {said: slot[1] for said, _, slot in sentences(compiled(tmp_path, text))}
    ways = ("a hundred", "one oh five", "a hundred and thirty", "one thirty", "one two eight")
    assert [heard[said] for said in ways] == [100, 105, 130, 130, 128]


def test_prices_and_codes_are_said_as_people_say_them(tmp_path):
    said = {
        found[0] for found in sentences(compiled(tmp_path, "pay $5 million\nPM2.5", "g.txt", "en"))
    }
    assert said >= {"pay five million dollars", "P M two point five"}


def test_an_initialism_is_heard_as_its_letters_and_written_as_it_is(data):
    takes = [
        u
        for u in read_corpus(data / "an4" / "train.jsonl")
        if re.fullmatch(r"(\w ){3,4}\w", u.text)
    ]
    names = [u.text.replace(" ", "") for u in takes[:12]]
    recognizer = senone.Recognizer("english", grammar=names)
    heard = [recognizer.transcribe(u.clip).text for u in takes[:12]]
    assert sum(map(str.__eq__, heard, names, strict=True)) >= 10


def test_a_grammar_may_be_phrases_a_dict_or_several_files(tmp_path):
    (tmp_path / "a.txt").write_text("go")
    (tmp_path / "b.txt").write_text("stop")
    intents = {"intents": {name: {"data": [{"sentences": [name]}]} for name in ("go", "stop")}}
    for source in (["go", "stop"], intents, [tmp_path / "a.txt", str(tmp_path / "b.txt")]):
        assert [tag.name for tag in read_grammar(source).tags] == ["go", "stop"]
