"""Makes the bundled sample of synthetic speech. Needs the espeak-ng program.

Usage: python scripts/make_sample.py src/senone/sample
"""

import io
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 16_000
SENTENCES_PER_VOICE = 12
TRAIN_VOICES = (
    "m1 m2 m3 m5 m6 m7 f1 f2 f3 f5 adam Alex Andy Annie antonio aunty belinda benjamin boris "
    "caleb david Denis ed edward Gene grandma iven john klatt klatt3 Lee linda max Michael Mike "
    "paul quincy rob shelby steph2"
)
TEST_VOICES = "m4 f4 Andrea michel robert travis victor zac"
ACCENTS = ("en-us", "en-us", "en", "en-gb-x-rp")

ROOMS = ("kitchen", "bedroom", "garden", "office", "hall")
THINGS = ("light", "fan", "heater", "radio")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def sentence(rng: random.Random) -> str:
    pick = rng.choice
    return pick(
        (
            f"turn {pick(('on', 'off'))} the {pick(ROOMS)} {pick(THINGS)}",
            f"{pick(('open', 'close'))} the {pick(ROOMS)} {pick(('door', 'window'))}",
            f"set the {pick(THINGS)} to {pick(DIGITS)}",
            f"call {' '.join(rng.choices(DIGITS, k=rng.randint(3, 4)))}",
            f"{pick(('start', 'stop'))} the {pick(('music', 'timer'))}",
            f"wait {pick(DIGITS[2:])} {pick(('minutes', 'hours'))}",
        )
    )


def speak(text: str, voice: str, rng: random.Random) -> np.ndarray:
    speed, pitch = rng.randint(150, 190), rng.randint(35, 65)
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "-p", str(pitch), text]
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32")
    before, after = (round(rng.uniform(0.05, 0.25) * RATE) for _ in range(2))
    return np.pad(0.7 * soxr.resample(np.trim_zeros(samples), rate, RATE), (before, after))


def write_part(folder: Path, name: str, voices: str, rng: random.Random) -> None:
    """One Opus file per voice: for short sentences, a file each would be mostly headers."""
    rows = []
    for voice in voices.split():
        accent = rng.choice(ACCENTS)
        texts = [sentence(rng) for _ in range(SENTENCES_PER_VOICE)]
        takes = [speak(text, f"{accent}+{voice}", rng) for text in texts]
        audio = f"audio/{voice.lower()}.opus"
        samples = np.concatenate(takes)
        soundfile.write(folder / audio, samples, RATE, "OPUS", format="OGG", compression_level=0.97)
        start = 0
        for text, take in zip(texts, takes, strict=True):
            span = {"offset": round(start / RATE, 3), "duration": round(len(take) / RATE, 3)}
            rows.append({"audio_filepath": audio, **span, "text": text, "speaker": voice.lower()})
            start += len(take)
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def main(folder: Path) -> None:
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    rng = random.Random(0)
    write_part(folder, "train", TRAIN_VOICES, rng)
    write_part(folder, "test", TEST_VOICES, rng)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
