"""The Wyoming server, through the protocol's own client."""

import asyncio
import contextlib
import subprocess
import sys

import numpy as np
import pytest
import soxr
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.info import Describe, Info

from senone import SenoneError
from senone.serving import server
from senone.serving.server import Server


@pytest.fixture(scope="module")
def uri(model_path):
    command = [
        sys.executable,
        "-m",
        "senone",
        "serve",
        model_path,
        "--language=en",
        "--uri=tcp://127.0.0.1:0",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        yield process.stderr.readline().split()[-1]
        process.terminate()
        assert "Traceback" not in process.stderr.read()


async def send(client, data, form=(16000, 2, 1)):
    await client.write_event(Transcribe(language="en").event())
    await client.write_event(AudioStart(*form).event())
    for start in range(0, len(data), 1001):
        await client.write_event(AudioChunk(*form, data[start : start + 1001]).event())
        await asyncio.sleep(0)


async def ask(uri, data, form=(16000, 2, 1)):
    async with AsyncClient.from_uri(uri) as client:
        await send(client, data, form)
        await client.write_event(AudioStop().event())
        event = await asyncio.wait_for(client.read_event(), 60)
    return Transcript.from_event(event).text if event.type == "transcript" else event


def test_it_describes_itself(uri):
    async def describe():
        async with AsyncClient.from_uri(uri) as client:
            await client.write_event(Describe().event())
            return Info.from_event(await client.read_event())

    (model,) = asyncio.run(describe()).asr[0].models
    assert (model.name, model.languages, model.installed) == ("sample", ["en"], True)


def test_several_clients_at_once(uri, recognizer, spoken):
    async def everyone():
        return await asyncio.gather(
            *(ask(uri, own.tobytes()) for _, own in spoken[:8]), ask(uri, b"")
        )

    assert asyncio.run(everyone()) == [
        *(recognizer.transcribe(own).text for _, own in spoken[:8]),
        "",
    ]


@pytest.mark.parametrize("form", [(48000, 2, 2), (22050, 3, 1), (44100, 4, 1), (16000, 1, 1)])
def test_other_rates_widths_and_channels(uri, spoken, form):
    (text, samples), (rate, width, channels) = spoken[1], form
    wide = soxr.resample(samples, 16000, rate).astype("<i4").repeat(channels) << 16
    data = wide.view(np.uint8).reshape(-1, 4)[:, -width:] ^ np.uint8(0x80 * (width == 1))
    assert asyncio.run(ask(uri, data.tobytes(), form)) == text


def test_bad_clients_do_not_stop_the_others(uri, spoken):
    text, samples = spoken[1]

    async def vanish():
        async with AsyncClient.from_uri(uri) as client:
            await send(client, samples.tobytes())

    async def babble(line):
        reader, writer = await asyncio.open_connection("127.0.0.1", uri.rpartition(":")[2])
        writer.write(line)
        answer = await reader.read()
        writer.close()
        return answer

    async def endless():
        async with AsyncClient.from_uri(uri) as client:
            reply, seconds = asyncio.create_task(client.read_event()), 0
            with contextlib.suppress(ConnectionError):
                while not reply.done():
                    await client.write_event(AudioChunk(16000, 2, 1, bytes(32000)).event())
                    await asyncio.sleep(0)
                    seconds += 1
            return await reply, seconds

    async def everyone():
        huge = b'{"type": "audio-chunk", "payload_length": 1000000000000}\n'
        others = (
            vanish(),
            babble(b"[1]\n"),
            babble(huge),
            ask(uri, bytes(99), (16000, 9, 1)),
            endless(),
        )
        return await asyncio.gather(*others, ask(uri, samples.tobytes()))

    _, nonsense, huge, odd, (stopped, seconds), heard = asyncio.run(everyone())
    assert b"not a Wyoming event" in nonsense
    assert b"smaller chunks" in huge
    assert "9-byte" in odd.data["text"]
    assert (stopped.type, seconds > server.MAX_SECONDS) == ("error", True)
    assert heard == asyncio.run(ask(uri, samples.tobytes())) == text


def test_a_system_with_no_unix_sockets_says_so(recognizer, monkeypatch):
    monkeypatch.delattr(asyncio, "start_unix_server")
    with pytest.raises(SenoneError, match="no Unix sockets"):
        asyncio.run(Server(recognizer, "m", "en").start("unix:///a"))
