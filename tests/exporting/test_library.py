"""The C library against Python: on this computer under sanitizers, and on emulated cores."""

import ctypes
import dataclasses
import json
import shutil
import subprocess

import msgspec
import numpy as np
import pytest
import soundfile
from helpers.builders import read_samples
from helpers.emulator import CORES, WARNINGS, Board, compile_objects, run
from helpers.environment import HOME, ROOT, require, run_cli
from helpers.searching import decode, random_graph, random_scores

import senone
from senone.base.fixedpoint import Levels
from senone.corpus import read_corpus
from senone.decoding import decoder
from senone.features import FeatureStream, FrontEnd
from senone.features.normalize import EVERY_FRAME, USUAL_TRACKING
from senone.graph.arcs import COST, LABEL, SENONE, TARGET
from senone.network import Layer, Network, NetworkStream, Tap, pack, stack_frames
from senone.search import Limits

GAP = np.zeros(2 * 16000, np.int16)


def build(folder, main):
    require(shutil.which("cc"), "needs a C compiler")
    checks = "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    program = folder / main.stem
    run("cc", *WARNINGS, *checks, f"-I{folder}", main, *folder.glob("senone*.c"), "-o", program)
    return program


def feed(program, samples):
    return subprocess.run(
        program, input=samples.tobytes(), stdout=subprocess.PIPE, check=True
    ).stdout


def recognize(program, samples, *options):
    soundfile.write(wav := program.with_name("audio.wav"), samples, 16000)
    return [json.loads(line) for line in run(program, *options, wav).splitlines()]


def meaning(heard):
    return {"text": heard.text, "intent": heard.intent, "slots": heard.slots}


def assert_every_stage_is_equal(recognizer, program, samples):
    """The cost after each step changes if the search prunes anything differently."""
    model, output = recognizer.model, feed(program, samples)
    network, front_end = model.network, FeatureStream(model.front_end)
    features = np.concatenate((front_end.push(samples), front_end.finish()))
    scores = NetworkStream(pack(network)).whole(features)
    layout = [
        ("features", np.uint8, network.widths[:1]),
        ("scores", "<i4", network.widths[-1:]),
        ("cost", "<u4"),
    ]
    steps = np.frombuffer(output[:-4], layout)
    assert len(steps) >= len(scores) - network.lags[-1] - 2
    expected = stack_frames(features, network.stride)[network.lags[-1] :]
    np.testing.assert_array_equal(steps["features"], expected[: len(steps)])
    np.testing.assert_array_equal(steps["scores"], scores[: len(steps)])
    search, costs = recognizer.engine.decoder.search(), []
    for own in scores:
        search.advance(own[None])
        costs.append(search.best_cost % 2**32)
    assert steps["cost"].tolist() == costs[: len(steps)]
    assert int.from_bytes(output[-4:], "little") == (costs or [search.best_cost % 2**32])[-1]


@pytest.fixture(scope="module")
def exported(model_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    (folder / "wake.txt").write_text("stop the timer")
    (folder / "call.jsgf").write_text(
        "public <call> = call ((<d> <d>) {area} <d>*) {number} | (stop {x=1}) the timer {x=2};"
        "<d> = zero|one|two|three|four|five|six|seven|eight|nine;"
    )
    grammars = HOME, folder / "wake.txt", folder / "call.jsgf"
    footprint = senone.export(model_path, folder, grammar=grammars)
    return folder, footprint, [senone.Recognizer(model_path, grammar=own) for own in grammars]


def test_the_same_text_intents_and_slots_with_each_grammar(exported, spoken):
    folder, _, recognizers = exported
    program = build(folder, folder / "recognize.c")
    assert run(program, "--self-test") == "Passed.\n"
    session = np.concatenate([part for _, own in spoken[:24] for part in (own, GAP)])
    for number, recognizer in enumerate(recognizers):
        expected = [*map(meaning, recognizer.stream().listen([session]))]
        assert {bool(own["intent"]) for own in expected} == {False, True}
        assert recognize(program, session, "--stream", "--grammar", number) == expected
    for samples in (
        spoken[21][1],
        GAP[:0],
        GAP[:100],
        np.stack((spoken[1][1], spoken[1][1] // 3), 1),
    ):
        assert recognize(program, samples) == [meaning(recognizers[0].transcribe(samples))]


def test_grammars_switch_between_utterances(model_path, spoken, tmp_path):
    (tmp_path / "wake.txt").write_text("stop the timer")
    senone.export(model_path, tmp_path, grammar=[tmp_path / "wake.txt", HOME])
    order = "set the light to five", "stop the timer", "set the light to five", "wait two hours"
    session = np.concatenate([part for text in order for part in (dict(spoken)[text], GAP)])
    output = feed(build(tmp_path, ROOT / "tests" / "exporting" / "switching.c"), session)
    assert output.decode().splitlines() == ["None", "stop the timer", "set", "None"]


@pytest.mark.parametrize("tokens", [2, 24, None])
def test_full_pools_narrow_the_beam_as_in_python(model_path, spoken, tmp_path, monkeypatch, tokens):
    if tokens:
        monkeypatch.setattr(decoder, "Limits", lambda beam: Limits(4 * beam, tokens, 4 * tokens))
    senone.export(model_path, tmp_path)
    recognizer, session = (
        senone.Recognizer(model_path),
        np.concatenate([own for _, own in spoken[:10]]),
    )
    assert_every_stage_is_equal(
        recognizer, build(tmp_path, ROOT / "tests" / "exporting" / "stages.c"), session
    )
    heard = recognize(build(tmp_path, tmp_path / "recognize.c"), session)
    assert heard == [meaning(recognizer.transcribe(session))]


def test_the_search_prunes_as_in_python_where_costs_are_negative(exported, tmp_path):
    require(shutil.which("cc"), "needs a C compiler")
    folder, library = exported[0], tmp_path / "search.so"
    assert "typedef uint16_t senone_index" in (header := (folder / "senone_model.h").read_text())
    assert "typedef int16_t senone_cost" in header
    sources = ROOT / "tests" / "exporting" / "searching.c", folder / "senone_search.c"
    run("cc", "-O1", "-shared", "-fPIC", f"-I{folder}", *sources, "-o", library)
    search = ctypes.CDLL(library).search
    for rng in map(np.random.default_rng, range(400)):
        graph, scores = random_graph(rng, 30)[0], random_scores(rng, 12) // 8
        graph.costs[:] -= 6000
        beam, tokens = int(rng.integers(500, 9000)), int(rng.choice([4, 16, 64]))
        first_arcs, arcs, *_ = graph.weigh(1)
        indices = first_arcs, arcs[:, TARGET], arcs[:, LABEL], arcs[:, SENONE].clip(0)
        arrays = [own.astype(np.uint16) for own in indices]
        arrays.append(arcs[:, COST].astype(np.int16, casting="same_value"))
        arrays += [scores, scores.max(axis=1), np.zeros((999, 2), np.uint32)]
        cost = search(*(own.ctypes for own in arrays), beam, tokens, *scores.shape)
        found = [(label, step) for label, step in arrays[-1].tolist() if label]
        assert (cost, found) == decode(graph, Limits(beam, tokens, 4 * tokens), [scores])


def random_model(model, tracking, rng):
    rate, bands = ((8000, 32), (16000, 40))[rng.integers(2)]
    stride, k, depth = int(rng.integers(2, 5)), int(rng.integers(1, 7)), rng.integers(1, 5)
    layers, width = [], bands * stride
    for index, units in enumerate([*rng.integers(1, 300, depth - 1), model.tree.senone_count]):
        reach = int(rng.integers(3))
        weights = rng.integers(-127, 128, (units, width * (2 * reach + 1)))
        weights[:2] = [[127], [-127]][:units]  # The extremes are where a lane would overflow.
        top, levels = 2**k if index else 63, 1 if index == depth - 1 else k + 1
        spread = 20 * top * weights.shape[1] ** 0.5
        thresholds = np.sort(
            rng.normal(weights.sum(axis=1) * top / 3, spread, (levels, units)), axis=0
        )
        scales = np.full(units, 4 / spread, np.float32)
        taps = tuple(Tap(index, offset) for offset in range(-reach, reach + 1))
        layers.append(
            Layer(taps, weights.astype(np.int8), thresholds.astype(np.int32), scales, scales)
        )
        width = units
    return dataclasses.replace(
        model,
        front_end=FrontEnd(rate, rng.integers(-500, 500, bands).astype(np.int16), tracking),
        network=Network(bands, stride, "clip", Levels("pow2", k), tuple(layers)),
    )


@pytest.mark.parametrize("seed", range(5))
def test_random_models_on_extreme_audio(recognizer, spoken, tmp_path, seed):
    rng = np.random.default_rng(seed)
    model = random_model(recognizer.model, USUAL_TRACKING if seed % 3 else EVERY_FRAME, rng)
    senone.export(model, tmp_path, grammar=HOME)
    if seed % 2:
        header = tmp_path / "senone_internal.h"
        header.write_text("#define SENONE_HAS_MULTIPLIER 0\n" + header.read_text())
    program = build(tmp_path, ROOT / "tests" / "exporting" / "stages.c")
    extremes = (
        np.tile([32767, -32768], 1000),
        rng.choice([32767, -32768], 2000),
        rng.integers(-1, 2, 2000),
    )
    audio = np.concatenate((*extremes, GAP[:1000], spoken[seed][1])).astype(np.int16)
    for length in (0, 1, 700, len(audio)):
        assert_every_stage_is_equal(senone.Recognizer(model, grammar=HOME), program, audio[:length])


def test_costs_too_large_for_16_bits(recognizer, spoken, tmp_path):
    decoding = msgspec.structs.replace(recognizer.model.decoding, impostor_cost=20_000)
    model = dataclasses.replace(recognizer.model, decoding=decoding)
    senone.export(model, tmp_path, grammar=HOME)
    assert "typedef int32_t senone_cost" in (tmp_path / "senone_model.h").read_text()
    program = build(tmp_path, ROOT / "tests" / "exporting" / "stages.c")
    assert_every_stage_is_equal(senone.Recognizer(model, grammar=HOME), program, spoken[0][1])


@pytest.mark.parametrize("core", CORES)
def test_each_core_runs_real_speech_within_the_printed_sizes(data, tmp_path, core):
    require(shutil.which(f"{CORES[core][0]}gcc"), f"needs {CORES[core][0]}gcc")
    grammar = data / "coffee" / "coffee.yaml"
    footprint = senone.export("english-tiny", tmp_path, grammar=grammar)
    board, recognizer = Board(tmp_path, core), senone.Recognizer("english-tiny", grammar=grammar)
    assert board.call("self_test") == 0
    texts = []
    for utterance in read_corpus(data / "coffee" / "untranscribed.jsonl")[:2]:
        texts.append(board.recognize(samples := read_samples(utterance.clip)))
        assert texts[-1] == recognizer.transcribe(samples).text
    assert any(texts)
    assert 0.95 < board.flash / footprint.flash <= 1
    assert 0.95 < (board.state_size + board.stack_used()) / footprint.ram <= 1
    assert footprint.flash < 256 * 1024
    assert footprint.ram < 50 * 1024


@pytest.mark.parametrize("optimization", ["-O0", "-Os", "-O2"])
def test_no_rv32i_object_multiplies_divides_or_needs_a_library(exported, optimization):
    require(shutil.which("riscv64-unknown-elf-gcc"), "needs riscv64-unknown-elf-gcc")
    objects = compile_objects(exported[0], "RV32I", optimization)
    lines = map(str.split, run("riscv64-unknown-elf-nm", *objects).splitlines())
    symbols = [own[-2:] for own in lines if len(own) > 1]
    outside = {name for kind, name in symbols if kind == "U" and not name.startswith("senone_")}
    assert outside == {"memcpy", "memset"}
    assert not [name for kind, name in symbols if kind in "bBdDsSgG"]  # Nothing but constants.


def test_the_self_test_names_a_stage_that_is_wrong(model_path, tmp_path):
    senone.export(model_path, tmp_path, grammar=HOME)
    source = tmp_path / "senone_network.c"
    source.write_text(source.read_text().replace("total << 7", "total << 6"))
    with pytest.raises(RuntimeError, match="Stage 2 failed"):
        run(build(tmp_path, tmp_path / "recognize.c"), "--self-test")


@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_the_command_and_its_build_files(model_path, spoken, tmp_path, tool):
    require(shutil.which(tool), f"needs {tool}")
    done = run_cli("export", model_path, "--grammar", HOME, "-o", tmp_path)
    assert [line.split()[0] for line in done.stdout.splitlines()][:3] == ["flash", "RAM", "work"]
    if tool == "cmake":
        run("cmake", "-S", tmp_path, "-B", tmp_path / "build")
        tmp_path /= "build"
    run("make", "-C", tmp_path)
    (heard,) = recognize(tmp_path / "recognize", spoken[21][1])
    assert heard["slots"] == {"state": "on", "room": "garden", "device": 'wireless "set" */ ??/'}


def test_what_export_refuses(recognizer, tmp_path):
    model = recognizer.model
    (tmp_path / "Makefile").write_text("mine")
    with pytest.raises(senone.SenoneError, match="Makefile: exists"):
        senone.export(model, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    *hidden, last = model.network.layers
    bare = [dataclasses.replace(own, thresholds=own.thresholds[:0]) for own in hidden]
    extreme = np.where(np.arange(last.units) % 2, 1 << 28, -1 << 28)[None].astype(np.int32)
    for changes, message in (
        ({"levels": Levels("linear", 4), "layers": (*bare, last)}, "needs a multiplier"),
        ({"layers": (*hidden, dataclasses.replace(last, taps=(Tap(1, 0),)))}, "skips a layer"),
        (
            {
                "layers": (
                    *hidden,
                    dataclasses.replace(last, thresholds=extreme, scales=last.scales / 1e4),
                )
            },
            "overflow",
        ),
    ):
        with pytest.raises(senone.SenoneError, match=message):
            senone.export(
                dataclasses.replace(model, network=dataclasses.replace(model.network, **changes)),
                tmp_path / "new",
            )


def test_the_example_reads_awkward_wavs_as_transcribe_does_or_says_so(model_path, spoken, tmp_path):
    senone.export(model_path, tmp_path, grammar=HOME)
    program, samples = build(tmp_path, tmp_path / "recognize.c"), spoken[21][1]
    expected = meaning(senone.Recognizer(model_path, grammar=HOME).transcribe(samples))
    assert expected["intent"]
    assert recognize(program, np.c_[samples, -samples]) == [expected]

    def with_header_of(count):
        soundfile.write(wav := tmp_path / "stale.wav", samples[:count], 16000)
        wav.write_bytes(wav.read_bytes() + samples[count:].tobytes())
        return json.loads(run(program, wav))

    assert with_header_of(0) == expected
    with pytest.raises(RuntimeError, match="goes on past"):
        with_header_of(8000)


def test_the_pause_is_an_option_and_none_is_no_grammar(model_path, tmp_path):
    senone.export(model_path, tmp_path, grammar=None, pause=1.5)
    assert "#define SENONE_PAUSE 50\n" in (tmp_path / "senone_model.h").read_text()
