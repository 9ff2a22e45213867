"""Prints transcripts in each format."""

import json
import sys
from collections.abc import Sequence
from dataclasses import astuple
from enum import StrEnum
from typing import TYPE_CHECKING

from senone.errors import SenoneError
from senone.formats.ctm import CtmLine, ctm_lines
from senone.formats.subtitles import Subtitles
from senone.formats.transcript import NOTHING, Transcript

if TYPE_CHECKING:
    from senone.corpus import Utterance


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CTM = "ctm"
    SRT = "srt"
    VTT = "vtt"


class Printer:
    def __init__(self, style: Format, utterances: Sequence[Utterance], with_intent: bool) -> None:
        self.failed = False
        self._style = style
        self._with_intent = with_intent
        self._subtitles = Subtitles(web=style == Format.VTT)
        files = {utterance.clip.path for utterance in utterances}
        if style in (Format.SRT, Format.VTT) and len(files) > 1:
            raise SenoneError(
                f"Subtitles are for one recording, and there are {len(files):,}. Give one."
            )
        self._waveforms: dict[int, tuple[str, str]] = {}
        self._held: list[CtmLine] = []
        if style == Format.CTM:
            from senone.alignment.names import waveforms

            named = waveforms(utterances, by_stem=True)
            self._waveforms = dict(zip(map(id, utterances), named, strict=True))

    def begin(self) -> None:
        sys.stdout.write(self._subtitles.header)

    def show(self, utterance: Utterance, heard: Transcript, **more: str) -> None:
        offset = utterance.clip.offset
        if self._style == Format.TEXT:
            print(heard.text)
        elif self._style == Format.JSONL:
            row = utterance.fields() | heard.fields(self._with_intent) | more
            print(json.dumps(row, ensure_ascii=False))
        elif self._style == Format.CTM:
            self._held += ctm_lines(
                self._waveforms[id(utterance)], map(astuple, heard.words), offset
            )
            if len(self._waveforms) == 1:  # It may be live.
                self.end()
        else:
            sys.stdout.writelines(self._subtitles.cues(word.later(offset) for word in heard.words))

    def end(self) -> None:
        """CTM waits for the end, since it must be in order."""
        sys.stdout.writelines(map(str, sorted(self._held)))
        self._held.clear()

    def fail(self, utterance: Utterance, error: SenoneError) -> None:
        self.failed = True
        print(f"error: {error}", file=sys.stderr)
        self.show(utterance, NOTHING, error=str(error))
