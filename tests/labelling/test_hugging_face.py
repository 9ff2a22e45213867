"""Outside teachers."""

import dataclasses
import json
import re

import numpy as np
import pytest
import safetensors.torch
import soundfile
import tokenizers
import torch
import transformers
from helpers.builders import make, write_corpus
from helpers.environment import require

import senone
from senone.corpus import read_corpus


def downloaded(name):
    import huggingface_hub

    try:
        huggingface_hub.snapshot_download(
            name, allow_patterns=["*.json", "*.txt", "model.safetensors"]
        )
    except Exception as error:
        require(False, f"needs {name} from the Hugging Face hub ({type(error).__name__})")
    return name


def test_whisper_speaks_its_digits_and_invents_nothing_in_silence(data, tmp_path):
    takes = [
        u for u in read_corpus(data / "an4" / "train.jsonl") if re.match("ENTER .*TY ", u.text)
    ][:3]
    manifest = write_corpus(tmp_path, [*takes, takes[0]])
    soundfile.write(tmp_path / "3.wav", np.random.default_rng(0).normal(0, 1e-3, 80000), 16000)
    rows = senone.label(
        downloaded("openai/whisper-tiny"), manifest, tmp_path / "out.jsonl", language="en"
    )
    assert not re.search(r"\d", " ".join(row["text"] for row in rows))
    assert all(re.search(r"ty\b", row["text"]) for row in rows[:3])
    assert rows[3]["text"] == ""


def test_a_grammar_corrects_the_spelling_of_a_ctc_teacher(data, tmp_path):
    name, coffee = downloaded("facebook/wav2vec2-base-960h"), data / "coffee"
    orders = [
        dataclasses.replace(u, text="") for u in read_corpus(coffee / "untranscribed.jsonl")[:4]
    ]
    manifest = write_corpus(tmp_path, orders)
    known = set(re.findall(r"[\w']+", (coffee / "coffee.yaml").read_text().lower()))
    free = senone.label(name, manifest, tmp_path / "free.jsonl")
    guided = senone.label(name, manifest, tmp_path / "guided.jsonl", grammar=coffee / "coffee.yaml")
    assert {word for row in free for word in row["text"].lower().split()} - known
    assert [row.get("intent") for row in guided] == ["orderDrink"] * 4
    assert senone.score((a["text"], b["text"]) for a, b in zip(guided, free, strict=True)).cer < 30


def test_whisper_takes_a_language_that_has_no_number_words(tmp_path):
    make(tmp_path, {"a.wav": None})
    assert senone.label(
        downloaded("openai/whisper-tiny"), tmp_path, tmp_path / "o.jsonl", language="yo"
    )


@pytest.fixture(scope="module")
def multilingual_ctc(tmp_path_factory):
    """A tiny model laid out as MMS is. Each language's adapter always writes that one's letter."""
    folder = tmp_path_factory.mktemp("mms")
    marks = {"<pad>": 0, "<s>": 1, "</s>": 2, "<unk>": 3, "|": 4}
    letters = {"eng": marks | {"e": 5}, "rus": marks | {"ж": 5, "я": 6}}
    (folder / "vocab.json").write_text(json.dumps(letters))
    transformers.Wav2Vec2CTCTokenizer(
        str(folder / "vocab.json"), target_lang="eng"
    ).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "conv_dim": [8] * 7,
    }
    for code in ("rus", "eng"):
        config = transformers.Wav2Vec2Config(
            vocab_size=len(letters[code]), adapter_attn_dim=2, do_stable_layer_norm=True, **sizes
        )
        model = transformers.Wav2Vec2ForCTC(config)
        with torch.no_grad():
            model.lm_head.bias[-1] = 100
        weights = {name: value.detach() for name, value in model._get_adapters().items()}
        safetensors.torch.save_file(weights, folder / f"adapter.{code}.safetensors")
    model.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("language", "letter"), [("ru", "я"), ("rus", "я"), ("en-GB", "e")])
def test_a_multilingual_ctc_teacher_is_told_the_language(
    multilingual_ctc, spoken, tmp_path, language, letter
):
    make(tmp_path, {"a.wav": spoken[0][1]})
    (row,) = senone.label(multilingual_ctc, tmp_path, tmp_path / "o.jsonl", language=language)
    assert row["text"] == letter


@pytest.mark.parametrize("language", [None, "fr"])
def test_it_names_its_codes_if_it_is_given_none_of_them(multilingual_ctc, tmp_path, language):
    with pytest.raises(senone.SenoneError, match="one of its own codes, such as eng, rus"):
        senone.label(
            multilingual_ctc, make(tmp_path, {"a.wav": None}), tmp_path / "o", language=language
        )


@pytest.fixture(scope="module")
def word_piece_ctc(tmp_path_factory):
    """A tiny model laid out as Parakeet is."""
    folder = tmp_path_factory.mktemp("parakeet")
    pieces = {piece: n for n, piece in enumerate(["<unk>", "▁", "▁bal", "lo", "on", "<pad>"])}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(tokenizers.models.WordLevel(pieces, "<unk>")),
        pad_token="<pad>",
        unk_token="<unk>",
    ).save_pretrained(folder)
    transformers.ParakeetFeatureExtractor().save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.ParakeetCTCConfig(vocab_size=6, pad_token_id=5, encoder_config=sizes)
    transformers.ParakeetForCTC(config).save_pretrained(folder)
    return folder


def test_pieces_are_joined_into_words(word_piece_ctc, spoken, tmp_path, monkeypatch):
    best, chances = [5, 2, 2, 5, 3, 4, 0, 1, 5, 4], [1, 0.6, 0.9, 1, 0.7, 0.8, 0.5, 0.5, 1, 0.95]
    logits = torch.tensor(np.log((1 - np.c_[chances]).repeat(6, 1) / 5 + 1e-9))
    logits[range(10), best] = torch.tensor(np.log(chances))
    answer = transformers.modeling_outputs.CausalLMOutput(logits=logits[None])
    monkeypatch.setattr(transformers.ParakeetForCTC, "forward", lambda *_, **__: answer)
    make(tmp_path, {"a.wav": spoken[0][1]})
    (row,) = senone.label(word_piece_ctc, tmp_path, tmp_path / "o.jsonl")
    assert [tuple(word.values()) for word in row["words"]] == [
        ("balloon", 0.08, 0.48, 0.7),
        ("on", 0.72, 0.8, 0.95),
    ]


def test_a_grammar_cannot_guide_pieces(word_piece_ctc, tmp_path):
    (grammar := tmp_path / "grammar.txt").write_text("balloon")
    with pytest.raises(senone.SenoneError, match="pieces of words"):
        senone.label(
            word_piece_ctc, make(tmp_path, {"a.wav": None}), tmp_path / "o", grammar=grammar
        )
