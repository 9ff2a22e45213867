"""A speech-to-text server in the Wyoming protocol, which Home Assistant speaks."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, cast
from urllib.parse import urlsplit

from wyoming.asr import Transcript
from wyoming.audio import AudioChunk
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from senone.audio.pcm import Pcm, PcmDecoder
from senone.decoding.recognizer import Recognizer
from senone.decoding.stream import Stream
from senone.errors import SenoneError

_log = logging.getLogger(__name__)

MAX_CLIENTS = 64
MAX_SECONDS = 300  # Of audio in one request.
MAX_EVENT_BYTES = 16 << 20
IDLE_SECONDS = 120
_LINGER_SECONDS = 2


class _BoundedReader:
    """The protocol's reader would wait for, and hold, any length that a client declares."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.readline = reader.readline
        self._reader = reader

    async def readexactly(self, length: int) -> bytes:
        if length > MAX_EVENT_BYTES:
            raise SenoneError(f"A message is over {MAX_EVENT_BYTES:,} bytes. Send smaller chunks.")
        return await self._reader.readexactly(length)


class _Request:
    """One utterance. The client says where it ends."""

    def __init__(self, recognizer: Recognizer, pcm: Pcm) -> None:
        self._pcm, self._decoder = pcm, PcmDecoder(pcm)
        self.stream: Stream = recognizer.stream(pcm.rate, pause=None)
        self._frames = 0

    def hear(self, pcm: Pcm, data: bytes) -> None:
        if pcm != self._pcm:
            raise SenoneError("The audio's format changed. Keep to one until audio-stop.")
        samples = self._decoder.push(data)
        self._frames += len(samples)
        if self._frames > MAX_SECONDS * pcm.rate:
            raise SenoneError(f"The audio is over {MAX_SECONDS} s long. Send audio-stop sooner.")
        self.stream.push(samples)


class Server:
    def __init__(self, recognizer: Recognizer, name: str, language: str) -> None:
        self._recognizer = recognizer
        credit = Attribution("senone", "")
        model = AsrModel(name, credit, True, name, None, [language])
        self._info = Info(
            asr=[AsrProgram("senone", credit, True, "senone", version("senone"), [model])]
        )
        self._clients = 0

    async def start(self, uri: str) -> asyncio.Server:
        try:
            address = urlsplit(uri)
            if address.scheme == "unix":
                if not hasattr(asyncio, "start_unix_server"):
                    raise ValueError("this system has no Unix sockets")
                return await asyncio.start_unix_server(self._serve, address.path)
            if address.scheme != "tcp" or not address.hostname or address.port is None:
                raise ValueError("it needs a scheme, a host and a port")
            return await asyncio.start_server(self._serve, address.hostname, address.port)
        except (ValueError, OSError) as error:
            raise SenoneError(
                f"Cannot listen at {uri} ({error}). Give a free address, such as tcp://127.0.0.1:10300."
            ) from None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients += 1
        try:
            try:
                if self._clients > MAX_CLIENTS:
                    raise SenoneError(f"There are already {MAX_CLIENTS} clients. Try again later.")
                await self._converse(reader, writer)
            except (SenoneError, KeyError, TypeError, AttributeError, RecursionError) as error:
                text = (
                    str(error) if isinstance(error, SenoneError) else "That is not a Wyoming event."
                )
                _log.warning("A client was turned away: %s", text)
                # Closing with its data unread would reset the connection before it got the message.
                async with asyncio.timeout(_LINGER_SECONDS):
                    await async_write_event(Error(text).event(), writer)
                    while await reader.read(1 << 16):
                        await asyncio.sleep(0)
        except OSError, asyncio.IncompleteReadError, asyncio.CancelledError:
            pass  # It has gone away or timed out, or the server is stopping.
        finally:
            self._clients -= 1
            writer.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        bounded, request = cast(Any, _BoundedReader(reader)), None
        while event := await asyncio.wait_for(async_read_event(bounded), IDLE_SECONDS):
            reply = None
            if event.type == "describe":
                reply = self._info.event()
            elif event.type == "ping":
                reply = Event("pong", event.data)
            elif event.type == "audio-start":
                request = None
            elif event.type == "audio-chunk":
                chunk = AudioChunk.from_event(event)
                pcm = Pcm(chunk.rate, chunk.width, chunk.channels)
                request = request or _Request(self._recognizer, pcm)
                await asyncio.to_thread(request.hear, pcm, chunk.audio)
            elif event.type == "audio-stop":
                heard = await asyncio.to_thread(request.stream.finish) if request else []
                reply, request = Transcript(heard[0].text if heard else "").event(), None
            if reply:
                await asyncio.wait_for(async_write_event(reply, writer), IDLE_SECONDS)


def serve(
    recognizer: Recognizer, uri: str, name: str, language: str, ready: Callable[[str], None]
) -> None:
    """Runs until interrupted. `ready` is given the address, once clients can connect."""

    async def run() -> None:
        recognizer.stream().finish()  # So that no client waits for the kernels to load.
        server = await Server(recognizer, name, language).start(uri)
        bound = server.sockets[0].getsockname()
        ready(uri if isinstance(bound, str) else f"{uri.rpartition(':')[0]}:{bound[1]}")
        stop = asyncio.Event()
        with contextlib.suppress(NotImplementedError):  # As on Windows.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        try:
            await stop.wait()
        finally:
            server.close()

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run())
