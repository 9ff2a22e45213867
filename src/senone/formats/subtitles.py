"""Timed words as SRT and WebVTT."""

import html
from collections.abc import Iterable, Iterator

from senone.formats.transcript import Word
from senone.text.words import join_words

_LINE_CHARACTERS = 42
_CUE_SECONDS, _PAUSE_SECONDS = 6.0, 0.6


class Subtitles:
    """Numbers its cues across calls."""

    def __init__(self, web: bool) -> None:
        self.header = "WEBVTT\n\n" if web else ""
        self._web = web
        self._count = 0

    def cues(self, words: Iterable[Word]) -> Iterator[str]:
        """A cue has at most two lines, and ends at a pause."""
        lines: list[list[Word]] = []
        for word in words:
            fits = bool(lines) and len(_text([*lines[-1], word])) <= _LINE_CHARACTERS
            if lines and (
                (len(lines) == 2 and not fits)
                or word.start - lines[-1][-1].end >= _PAUSE_SECONDS
                or word.end - lines[0][0].start > _CUE_SECONDS
            ):
                yield self._cue(lines)
                lines = []
            if lines and fits:
                lines[-1].append(word)
            else:
                lines.append([word])
        if lines:
            yield self._cue(lines)

    def _cue(self, lines: list[list[Word]]) -> str:
        self._count += 1
        text = "\n".join(map(_text, lines))
        # SRT has no escapes, and players read tags in it.
        text = (
            html.escape(text, False) if self._web else text.translate(str.maketrans("<>{}", "‹›()"))
        )
        start, end = self._time(lines[0][0].start), self._time(lines[-1][-1].end)
        return f"{self._count}\n{start} --> {end}\n{text}\n\n"

    def _time(self, seconds: float) -> str:
        whole, thousandths = divmod(round(seconds * 1000), 1000)
        clock = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
        return f"{clock}{'.' if self._web else ','}{thousandths:03}"


def _text(words: list[Word]) -> str:
    return join_words([word.word for word in words])
