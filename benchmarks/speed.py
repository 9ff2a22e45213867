"""Times an AN4 model beside its peers, on one core. A missing peer's rows are skipped.

Each figure is the least CPU time of several rounds, in which senone and the peer take turns.
"""

import argparse
import importlib.util
import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from common import CORPORA, header, row

import senone
from senone.corpus import read_corpus
from senone.features import FeatureStream
from senone.network import INSTRUCTIONS, NetworkStream, pack


def race(jobs, rounds, repeats=1):
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.process_time()
            for _ in range(repeats):
                job()
            best[index] = min(best[index], (time.process_time() - start) / repeats)
    return best


def onnx_session(network):
    """The same int8 matrices. It is spared the biases, and splices a step with itself."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    constants = {"scale": np.float32(0.01), "zero": np.uint8(0), "weight_zero": np.int8(0)}
    nodes = []
    for index, layer in enumerate(network.layers):
        inputs, weights = f"source{index}", f"weights{index}"
        constants[weights] = np.ascontiguousarray(layer.weights.T)
        if index and len(layer.taps) > 1:
            nodes.append(
                helper.make_node("Concat", [inputs] * len(layer.taps), [f"spliced{index}"], axis=1)
            )
            inputs = f"spliced{index}"
        if layer is network.layers[-1]:
            nodes.append(helper.make_node("MatMulInteger", [inputs, weights], ["scores"]))
        else:
            operands = [inputs, "scale", "zero", weights, "scale", "weight_zero", "scale", "zero"]
            nodes.append(helper.make_node("QLinearMatMul", operands, [f"source{index + 1}"]))
    width = network.layers[0].weights.shape[1]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("source0", TensorProto.UINT8, ["batch", width])],
        [helper.make_tensor_value_info("scores", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def time_network(model, audio):
    network = model.network
    features = FeatureStream(model.front_end).push(np.concatenate(audio[:40]))
    stream, session = NetworkStream(pack(network)), onnx_session(network)
    for batch in (1, 2, 4, 8, 256):
        frames = features[: batch * network.stride]
        spliced = np.tile(frames.reshape(batch, -1), len(network.layers[0].taps))
        binding = session.io_binding()
        binding.bind_cpu_input("source0", spliced)
        scores = np.empty((batch, network.widths[-1]), np.int32)
        binding.bind_output("scores", "cpu", 0, np.int32, scores.shape, scores.ctypes.data)
        # New speech on every call: repeating one batch would keep its weights in the cache.
        batches = itertools.cycle(
            features[: len(features) // len(frames) * len(frames)].reshape(-1, *frames.shape)
        )
        jobs = (
            lambda batches=batches: stream.push(next(batches)),
            partial(session.run, None, {"source0": spliced}),
            partial(session.run_with_iobinding, binding),
        )
        ours, *theirs = race(jobs, 15, 2000 // batch)
        times = (f"{1e6 * seconds:.1f} µs" for seconds in (ours, min(theirs)))
        row(f"Network, batch {batch}", "ONNX Runtime int8", *times, f"{min(theirs) / ours:.1f}x")


def time_front_end(model, audio):
    import kaldi_native_fbank

    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, model.network.bands
    floats = [samples.astype(np.float32).tolist() for samples in audio]

    def peer():
        for samples in floats:
            kaldi_native_fbank.OnlineFbank(options).accept_waveform(16000, samples)

    ours, theirs = race([lambda: [FeatureStream(model.front_end).push(a) for a in audio], peer], 5)
    row(
        "Front end",
        "kaldi-native-fbank",
        f"{ours:.3f} s",
        f"{theirs:.3f} s",
        f"{theirs / ours:.1f}x",
    )


def time_recognition(model, audio, texts, data, folder):
    import pocketsphinx

    _, _, lexicon, lm = (data / path for path in CORPORA["an4"])
    entries = (line.split(maxsplit=1) for line in lexicon.read_text().splitlines())
    (folder / "dic").write_text("".join(f"{word.lower()} {phones}\n" for word, phones in entries))
    (folder / "lm").write_text(lm.read_text().lower())
    paths = [folder / f"{index}.wav" for index in range(len(audio))]
    for path, samples in zip(paths, audio, strict=True):
        soundfile.write(path, samples, 16000)
    recognizer, heard = senone.Recognizer(model), {}
    first_pass = {"fwdflat": False, "bestpath": False}
    narrow = first_pass | {"beam": 1e-30, "pbeam": 1e-30, "wbeam": 1e-20, "topn": 2, "ds": 2}
    peers = {"defaults": {}, "first pass only": first_pass, "tuned for speed": narrow}

    def ours():
        heard["senone"] = [recognizer.transcribe(path).text for path in paths]

    def theirs(name, decoder):
        heard[name] = []
        for path in paths:
            decoder.start_utt()
            decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
            decoder.end_utt()
            heard[name].append(decoder.hyp().hypstr if decoder.hyp() else "")

    files = {"lm": str(folder / "lm"), "dict": str(folder / "dic"), "loglevel": "FATAL"}
    jobs = [
        partial(theirs, name, pocketsphinx.Decoder(**files, **own)) for name, own in peers.items()
    ]
    seconds = dict(zip(["senone", *peers], race([ours, *jobs], 2), strict=True))
    cells = {
        name: f"{seconds[name]:.2f} s, WER {senone.score(zip(texts, words, strict=True)).wer:.1f}%"
        for name, words in heard.items()
    }
    for name in peers:
        ratio = f"{seconds[name] / seconds['senone']:.0f}x"
        row("Recognition", f"PocketSphinx, {name}", cells["senone"], cells[name], ratio)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("model", type=Path, help="a model trained on AN4")
    options = parser.parse_args()
    model = senone.load(options.model)
    utterances = read_corpus(options.data / CORPORA["an4"][1])
    audio = [soundfile.read(utterance.clip.path, dtype="int16")[0] for utterance in utterances]
    texts = [utterance.text for utterance in utterances]
    print(f"{sum(map(len, audio)) / 16000:.0f} s of audio, {INSTRUCTIONS.name} kernel\n")
    header("job", "peer", "senone", "peer", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for packages, job in (
            ("onnx onnxruntime", time_network),
            ("kaldi_native_fbank", time_front_end),
            (
                "pocketsphinx",
                partial(time_recognition, texts=texts, data=options.data, folder=Path(folder)),
            ),
        ):
            if all(map(importlib.util.find_spec, packages.split())):
                job(model, audio)
            else:
                row("skipped", f"{packages}: install the bench extra", "", "", "")


if __name__ == "__main__":
    main()
