"""A CTC model as a teacher: on its own or, if it writes letters, through our search."""

import difflib
import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers

from senone.base.arrays import Floats, Ints
from senone.base.device import best_device, fastest_dtype
from senone.base.files import PathLike
from senone.decoding.decoder import Decoder
from senone.errors import SenoneError, some
from senone.formats.transcript import Transcript, Word
from senone.grammar import Grammar, read_grammar
from senone.graph.compile import compile_graph
from senone.graph.ctc import expand_ctc
from senone.hmm.phones import SILENCE_NAME
from senone.labelling.codes import same_language
from senone.lexicon.lexicon import Lexicon
from senone.lexicon.pronouncer import Pronouncer
from senone.lm import NGram, read_lm
from senone.model.model import Decoding
from senone.text.folding import fold

_DECODING = Decoding(lm_weight=1.0, word_penalty=0.0, beam=25.0, pause_probability=0.5)
_NATS_PER_SCORE = 1 / 64
_FLOOR = -12.0  # These models are too sure of a misspelling for any language model to undo it.
_LEAST_SAMPLES = 1600
_BEGINS_WORD = "▁"  # SentencePiece's mark.


class CtcTeacher:
    sample_rate = 16000
    batch_size = 1

    def __init__(
        self,
        name: str,
        lm: PathLike | None,
        grammar: PathLike | None,
        language: str | None,
        encoding: str | None,
    ) -> None:
        device = best_device()
        auto: Any = transformers
        self._extractor = auto.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
        tokenizer = auto.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = auto.AutoModelForCTC.from_pretrained(name, trust_remote_code=False)
        if getattr(tokenizer, "target_lang", None):
            _choose_language(model, tokenizer, name, language)
        self._model = model.to(device, fastest_dtype(device)).eval()
        vocabulary, special = tokenizer.get_vocab(), set(tokenizer.all_special_ids)
        self._blank = tokenizer.pad_token_id
        self._space = vocabulary.get(getattr(tokenizer, "word_delimiter_token", None))
        if self._space is not None:
            self._tokens = {n: token for token, n in vocabulary.items() if len(token) == 1}
            self._tokens[self._space] = _BEGINS_WORD
            samples = getattr(model.config, "inputs_to_logits_ratio", 320)
        elif model.config.model_type != "parakeet_ctc":
            raise SenoneError(f"{name}: does not write letters and spaces. Use a wav2vec2 model.")
        elif lm or grammar:
            raise SenoneError(
                f"{name}: writes pieces of words, so --lm and --grammar cannot guide it. "
                "Leave them out, or use a model of letters such as wav2vec2."
            )
        else:
            self._tokens = {n: token for token, n in vocabulary.items() if n not in special}
            samples = self._extractor.hop_length * model.config.encoder_config.subsampling_factor
        self._step_seconds = samples / self.sample_rate
        self._decoder = None
        if lm:
            self._decoder = self._compile(read_lm(lm, (), encoding, language))
        elif grammar:
            self._decoder = self._compile(read_grammar(grammar, (), language, encoding))

    def _compile(self, source: NGram | Grammar) -> Decoder:
        assert self._space is not None
        phones = {SILENCE_NAME: self._blank} | {
            fold(letter): n for n, letter in self._tokens.items() if n != self._space
        }
        senones = np.array(list(phones.values()))
        expand = partial(expand_ctc, senones=senones, blank=self._blank, space=self._space)
        compiled = compile_graph(source, Pronouncer(Lexicon(), list(phones)), 0.5, expand)
        compiled.warn()
        return Decoder(compiled, _DECODING, _NATS_PER_SCORE, self._step_seconds)

    def __call__(self, pieces: Sequence[Ints]) -> list[Transcript]:
        read = self._search if self._decoder else self._greedy
        return [
            read(self._log_chances(samples), len(samples) / self.sample_rate) for samples in pieces
        ]

    @torch.inference_mode()
    def _log_chances(self, samples: Ints) -> Floats:
        floats = np.pad(samples / np.float32(1 << 15), (0, max(0, _LEAST_SAMPLES - len(samples))))
        inputs = self._extractor(floats, sampling_rate=self.sample_rate, return_tensors="pt")
        logits = self._model(**inputs.to(self._model.device, self._model.dtype)).logits
        chances: Floats = logits[0].float().log_softmax(1).cpu().numpy()
        return chances

    def _search(self, log_chances: Floats, seconds: float) -> Transcript:
        assert self._decoder
        # The last word needs its space, which a model may not write at the very end.
        ending = np.full(log_chances.shape[1], _FLOOR)
        ending[[self._blank, self._space]] = 0
        nats = np.maximum(np.vstack((log_chances, ending)), _FLOOR)
        path = self._decoder.best_path([np.rint(nats / _NATS_PER_SCORE).astype(np.int32)])
        return self._decoder.read(path, seconds)

    def _greedy(self, log_chances: Floats, seconds: float) -> Transcript:
        """A word is as sure as its least sure letter or piece."""
        best, chances = log_chances.argmax(axis=1).tolist(), np.exp(log_chances.max(axis=1))
        spellings: list[list[tuple[str, list[int]]]] = [[]]
        for token, run in itertools.groupby(range(len(best)), best.__getitem__):
            if (text := self._tokens.get(token, "")).startswith(_BEGINS_WORD):
                spellings.append([])
            if text := text.removeprefix(_BEGINS_WORD):
                spellings[-1].append((text, list(run)))
        words = []
        for parts in filter(None, spellings):
            first, end = parts[0][1][0], parts[-1][1][-1] + 1
            times = (min(seconds, round(step * self._step_seconds, 6)) for step in (first, end))
            sure = min(float(chances[steps].max()) for _, steps in parts)
            text = "".join(part for part, _ in parts)
            words.append(Word(text, next(times), next(times), round(sure, 3)))
        return Transcript.of(words)


def _choose_language(model: Any, tokenizer: Any, name: str, language: str | None) -> None:
    """A model such as MMS has letters and adapter layers for each language."""
    known = list(tokenizer.vocab)
    code = next((code for code in same_language(language or "") if code in known), None)
    if code is None:
        similar = [c for c in known if language and c.startswith(tuple(same_language(language)))]
        examples = similar or difflib.get_close_matches(language or "", known) or known
        raise SenoneError(
            f"{name}: needs --language with one of its own codes, such as {some(examples)}."
        )
    tokenizer.set_target_lang(code)
    if model.config.adapter_attn_dim:
        model.load_adapter(code, use_safetensors=True)
