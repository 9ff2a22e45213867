import json
import os
import signal
import subprocess
import sys

import pytest
from helpers.builders import write_corpus
from helpers.environment import QUICK, SAMPLE, run_cli

from senone.corpus import read_corpus

SETTINGS = [f"--set={key}={value}" for key, value in QUICK.items()]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("wavs"), read_corpus(SAMPLE / "test.jsonl")[:3])


def test_the_demo_gives_the_same_model_as_the_api_with_the_same_seed(model_path, tmp_path):
    done = run_cli("demo", "-o", tmp_path / "demo.senone", *SETTINGS)
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stderr
    assert "in float and" in done.stderr
    assert "heard:" in done.stdout
    assert (tmp_path / "demo.senone").read_bytes() == model_path.read_bytes()


def test_one_recording_is_transcribed_without_the_code_for_corpora_or_scoring(model_path):
    command = ["-X", "importtime", "-m", "senone", "transcribe", model_path]
    audio = SAMPLE / "audio" / "m1.opus"
    done = subprocess.run([sys.executable, *command, audio], capture_output=True, text=True)
    assert done.stdout.strip()
    assert "senone.decoding.stream" in done.stderr
    assert not [
        name for name in ("corpus.folder", "corpus.lists", "rapidfuzz") if name in done.stderr
    ]


def test_transcribe_prints_a_line_for_each_input_in_order(model_path, manifest, recognizer):
    wavs = [manifest.parent / f"{index}.wav" for index in (2, 0, 1, 2)]
    expected = [recognizer.transcribe(wav) for wav in wavs]
    text = run_cli("transcribe", model_path, wavs[0], manifest)
    assert (text.stdout.splitlines(), text.stderr) == ([result.text for result in expected], "")
    lines = run_cli("transcribe", model_path, manifest, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line) for line in lines] == [
        {
            "audio_filepath": wav.name,
            "text": result.text,
            "confidence": result.confidence,
            "words": [vars(word) for word in result.words],
        }
        for wav, result in zip(wavs[1:], expected[1:], strict=True)
    ]


@pytest.mark.parametrize("missing", [False, True])
def test_one_bad_file_does_not_lose_the_others(model_path, manifest, missing):
    unusable = "missing.wav" if missing else model_path
    done = run_cli("transcribe", model_path, unusable, manifest.parent / "0.wav", "--format=jsonl")
    bad, good = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1
    assert bad["error"] in done.stderr
    assert (bad["text"], bool(good["text"])) == ("", True)


def test_eval_and_info(model_path, recognizer):
    expected = recognizer.evaluate(SAMPLE / "test.jsonl")
    assert f"WER {expected.wer:.2f}%" in run_cli("eval", model_path, SAMPLE / "test.jsonl").stdout
    result = json.loads(run_cli("eval", model_path, SAMPLE / "test.jsonl", "--json").stdout)
    assert (result["cer"], result["words"]) == (round(expected.cer, 2), expected.words)
    described = run_cli("info", model_path).stdout
    assert "16000 Hz" in described
    assert "network.width = 128" in described


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info missing.senone", "missing.senone: cannot read it"),
        ("info notes.txt", "notes.txt: not a usable senone model"),
        ("transcribe MODEL missing.wav", "missing.wav: cannot read it"),
        ("transcribe MODEL notes.txt", "notes.txt: has no recording beside it"),
        ("transcribe MODEL CORPUS --lm MODEL", "UTF-8"),
        ("transcribe MODEL CORPUS --encoding nonsense", "--encoding nonsense is unknown"),
        ("eval MODEL notes.txt", "notes.txt: has no recording beside it"),
        ("eval MODEL missing.wav", "has no transcripts"),
        ("train . -o m.senone", "holds no recordings"),
        ("train CORPUS -o notes.txt", "notes.txt: exists, and may hold your own work"),
        ("train CORPUS -o .", "is a folder"),
        ("train CORPUS -o notes.txt/m.senone", "cannot write it"),
        ("train CORPUS -o m.senone --lexicon notes.txt", "notes.txt, line 1"),
        ("train CORPUS -o m.senone --set network.widht=3", "Try network.width"),
        ("train CORPUS -o m.senone --set quantize.k=0", "quantize.k cannot be 0"),
        ("train CORPUS -o m.senone --set quantize.k", "KEY=VALUE"),
        ("train CORPUS -o m.senone --recipe huge", "no such recipe"),
        ("train CORPUS -o m.senone --recipe notes.txt", "Correct the TOML"),
        ("train CORPUS -o m.senone --seed -1", "seed"),
    ],
)
def test_a_mistake_gets_one_line(model_path, manifest, tmp_path, command, message):
    (tmp_path / "notes.txt").write_text("precious")
    names = {"MODEL": model_path, "CORPUS": manifest}
    done = run_cli(*(names.get(word, word) for word in command.split()), cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert message in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes.txt": "precious"}


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_run_leaves_the_old_model(model_path, tmp_path, name):
    output = tmp_path / "m.senone"
    output.write_bytes(model_path.read_bytes())
    command = [sys.executable, "-m", "senone", "train", SAMPLE / "test.jsonl", "-o", output]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith("Fine-tuning") for line in process.stderr)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [output]
    assert output.read_bytes() == model_path.read_bytes()


@pytest.mark.skipif(os.name == "nt", reason="uses a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(model_path, manifest):
    reader, terminal = os.openpty()
    command = [sys.executable, "-m", "senone", "eval", model_path, manifest]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"3/3" in os.read(reader, 1 << 16)


def test_a_long_run_collects_its_garbage_as_usual():
    program = """
import gc, time, senone.cli
usual = gc.get_threshold()
def run(**_):
    deadline = time.monotonic() + 30
    while gc.get_threshold() != usual:
        assert time.monotonic() < deadline
        time.sleep(0.05)
senone.cli.app = run
senone.cli.main()
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
