"""Whisper as a teacher. It writes text for readers, which has to be put back into spoken form."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from senone.base.arrays import Ints
from senone.base.device import best_device, fastest_dtype
from senone.errors import SenoneError
from senone.formats.transcript import NOTHING, Transcript, Word
from senone.labelling.codes import same_language
from senone.text.reader import Reader, confidences_of
from senone.text.words import is_unspaced, split_words

_TOKENS_PER_SECOND = 12
_NO_SPEECH = 0.6


class WhisperTeacher:
    """Decodes greedily. A word has its tokens' probability, and the times of its whole piece."""

    sample_rate = 16000
    batch_size = 16

    def __init__(self, name: str, language: str | None) -> None:
        device = best_device()
        self._processor: Any = transformers.WhisperProcessor.from_pretrained(name)
        # On a CPU, the fused attention is several times slower for one token at a time.
        model: Any = transformers.WhisperForConditionalGeneration.from_pretrained(
            name, attn_implementation="eager" if device.type == "cpu" else None
        )
        self._model = model.to(device, fastest_dtype(device)).eval()
        self._config = config = model.generation_config
        self._languages = {n: tag[2:-2] for tag, n in getattr(config, "lang_to_id", {}).items()}
        if language and self._languages:
            codes = same_language(language)
            self._languages = {n: tag for n, tag in self._languages.items() if tag in codes}
            if not self._languages:
                raise SenoneError(f"{name} does not know the language {language}. Leave it out.")

    @torch.inference_mode()
    def __call__(self, pieces: Sequence[Ints]) -> list[Transcript]:
        if not pieces:
            return []
        model, config, end = self._model, self._config, self._processor.tokenizer.eos_token_id
        floats = [samples.astype(np.float32) / (1 << 15) for samples in pieces]
        inputs = self._processor(floats, sampling_rate=self.sample_rate, return_tensors="pt")
        spectra = inputs.input_features.to(model.device, model.dtype).split(1)
        encoded = torch.cat([model.get_encoder()(one).last_hidden_state for one in spectra])
        cache = None

        def predict(tokens: torch.Tensor) -> torch.Tensor:
            nonlocal cache
            output = model(encoder_outputs=(encoded,), decoder_input_ids=tokens, cache=cache)
            cache = output.cache
            logits: torch.Tensor = output.logits[:, -1].float()
            return logits

        def every(token: int) -> torch.Tensor:
            return torch.full((len(pieces), 1), token, device=model.device)

        first = predict(every(config.decoder_start_token_id)).softmax(1)
        silent = (first[:, config.no_timestamps_token_id - 1] > _NO_SPEECH).tolist()
        prompt, languages = [every(config.no_timestamps_token_id)], ["en"] * len(pieces)
        if self._languages:
            options = torch.tensor(list(self._languages), device=model.device)
            chosen = options[first[:, options].argmax(1)]
            prompt[:0] = chosen[:, None], every(config.task_to_id["transcribe"])
            languages = [self._languages[token] for token in chosen.tolist()]
        limits = [round(_TOKENS_PER_SECOND * len(piece) / self.sample_rate) + 8 for piece in pieces]
        heard: list[list[tuple[int, float]]] = [[] for _ in pieces]
        tokens, rows = torch.cat(prompt, 1), list(range(len(pieces)))
        while rows:
            logits = predict(tokens)
            logits[:, config.suppress_tokens or []] = logits[:, end + 1 :] = -math.inf
            chances, tokens = logits.softmax(1).max(1, keepdim=True)
            going = []
            for at, (row, token) in enumerate(zip(rows, tokens.flatten().tolist(), strict=True)):
                heard[row] += [(token, float(chances[at]))] * (token != end)
                silent[row] |= len(heard[row]) > limits[row]  # It is repeating itself.
                going += [at] * (token != end and not silent[row])
            if len(going) < len(rows):
                rows, tokens = [rows[at] for at in going], tokens[going]
                assert cache is not None
                cache.batch_select_indices(torch.tensor(going, dtype=torch.int64))
                encoded = encoded[going]
        return [
            NOTHING if quiet else self._spoken(said, language, len(samples) / self.sample_rate)
            for said, language, quiet, samples in zip(heard, languages, silent, pieces, strict=True)
        ]

    def _spoken(self, tokens: list[tuple[int, float]], language: str, seconds: float) -> Transcript:
        decode = self._processor.tokenizer.decode
        groups: list[list[tuple[int, float]]] = []
        for token, chance in tokens:
            if not groups or decode([token]).startswith(" "):
                groups.append([])
            # Doubt about a comma is no doubt about the word before it.
            groups[-1].append((token, chance if decode([token]).strip(' .,;:!?"') else 1.0))
        scored = []
        for group in groups:
            written = decode([token for token, _ in group])
            # In a script with no spaces, a group is a whole phrase.
            count = max(sum(map(is_unspaced, split_words(written))), 1)
            chance = round(math.prod(chance for _, chance in group) ** (1 / count), 3)
            scored.append((written, chance))
        read = Reader(language=language)("".join(written for written, _ in scored))
        return Transcript.of(
            [
                Word(word, 0.0, seconds, chance)
                for token, chance in zip(read, confidences_of(read, scored), strict=True)
                for word in token.readings[0]
            ]
        )
