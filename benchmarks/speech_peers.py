"""Kaldi and PocketSphinx, on the same WAV files as senone."""

from collections import Counter

import kaldifst
import soundfile
from common import read_samples
from timing import run

import senone
from senone.grammar import read_grammar
from senone.lexicon.pronouncer import Pronouncer

_FAST = {"fwdflat": False, "beam": 1e-30, "pbeam": 1e-30, "wbeam": 1e-20, "topn": 2, "ds": 2}


class Speech:
    """A corpus as 16-bit WAV files."""

    def __init__(self, utterances, folder):
        folder.mkdir()
        self.folder, self.utterances = folder, utterances
        self.audio = [read_samples(utterance.clip) for utterance in utterances]
        self.paths = [folder / f"{index:05}.wav" for index in range(len(utterances))]
        for path, samples in zip(self.paths, self.audio, strict=True):
            soundfile.write(path, samples, 16000)

    def cell(self, seconds, heard):
        if self.utterances[0].text is None:
            return f"{seconds:.2f} s"
        pairs = zip((utterance.text for utterance in self.utterances), heard, strict=True)
        return f"{seconds:.2f} s, WER {senone.score(pairs).wer:.1f}%"

    def kaldi_lists(self, count=None):
        """Kaldi is given the speakers' names, which senone is not."""
        keyed = [*zip(self.paths, self.utterances, strict=True)][:count]
        wavs, speakers = self.folder / "wav.scp", self.folder / "utt2spk"
        wavs.write_text("".join(f"{path.stem} {path}\n" for path, _ in keyed))
        speakers.write_text("".join(f"{p.stem} {own.speaker or p.stem}\n" for p, own in keyed))
        return wavs, speakers


def kaldi(speech, peers, model, beam, count=None):
    lines = run(peers / "kaldi-decode", peers / model, *speech.kaldi_lists(count), beam)
    return [line.partition(" ")[2] for line in lines.splitlines()]


def kaldi_front_end(speech, bands, count=None):
    wavs, _ = speech.kaldi_lists(count)
    options = "--dither=0", f"--num-mel-bins={bands}"
    run("compute-fbank-feats", *options, f"scp:{wavs}", "ark:/dev/null")


def sphinx_with_lm(speech, lexicon, lm):
    entries = (line.split(maxsplit=1) for line in lexicon.read_text().splitlines())
    (lower := speech.folder / "lm").write_text(lm.read_text().lower())
    decoder = _sphinx(speech, [(word.lower(), phones) for word, phones in entries], str(lower))
    return lambda: _listen(decoder, speech)


def sphinx_with_grammar(speech, model, path):
    """It gets the smallest automaton of the grammar's words, and the same pronunciations."""
    grammar = read_grammar(path, model.lexicon.entries, model.language)
    words, fst = [word.lower() for word in grammar.vocabulary], kaldifst.StdVectorFst()
    for _ in range(1 + max(target for _, _, target in grammar.arcs)):
        fst.add_state()
    fst.start = 0
    for source, symbol, target in grammar.arcs:
        label = symbol * (symbol < len(words))
        fst.add_arc(source, kaldifst.StdArc(label, label, 0, target))
    for state in grammar.finals:
        fst.set_final(state, 0)
    kaldifst.determinize_star(fst)
    kaldifst.minimize_encoded(fst)
    moves, end = [], fst.num_states
    for state in range(end):
        moves += [
            (state, a.nextstate, 1.0, words[a.ilabel]) for a in kaldifst.ArcIterator(fst, state)
        ]
        moves += [(state, end, 1.0)] * (fst.final(state).value == 0)
    pronounce = Pronouncer(model.lexicon, model.phones, model.language)
    entries = [(word, " ".join(phones)) for word in words for phones in pronounce(word)]
    decoder = _sphinx(speech, entries, None)
    decoder.add_fsg("grammar", decoder.create_fsg("grammar", fst.start, end, moves))
    decoder.activate_search("grammar")
    return lambda: _listen(decoder, speech)


def _sphinx(speech, entries, lm):
    import pocketsphinx

    seen, lines = Counter(), []
    for word, phones in entries:
        seen[word] += 1
        lines.append(f"{word}({seen[word]}) {phones}" if seen[word] > 1 else f"{word} {phones}")
    (dictionary := speech.folder / "dic").write_text("\n".join(lines) + "\n")
    options = _FAST if lm else {}  # They would triple its errors on a grammar.
    return pocketsphinx.Decoder(
        dict=str(dictionary), lm=lm, bestpath=False, loglevel="FATAL", **options
    )


def _listen(decoder, speech):
    heard = []
    for path in speech.paths:
        decoder.start_utt()
        decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
        decoder.end_utt()
        heard.append(decoder.hyp().hypstr if decoder.hyp() else "")
    return heard
