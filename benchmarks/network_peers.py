"""The same int8 matrices in other runtimes, which skip the biases and splice a step with itself.

Each maker takes a network and a spliced batch, and returns the ways of running it once.
"""

import warnings
from functools import partial

import numpy as np


def _onnx(network):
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
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def onnx_runtime(network, batch):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(_onnx(network).SerializeToString(), options)
    binding, scores = session.io_binding(), np.empty((len(batch), network.widths[-1]), np.int32)
    binding.bind_cpu_input("source0", batch)
    binding.bind_output("scores", "cpu", 0, np.int32, scores.shape, scores.ctypes.data)
    # The binding holds only the address of `scores`.
    return partial(
        session.run, None, {"source0": batch}
    ), lambda kept=scores: session.run_with_iobinding(binding)


def open_vino(network, batch):
    """In the form that its int8 pass recognises: quantised inputs, and weights that are scaled."""
    import openvino
    from openvino import opset13 as ops

    source = parameter = ops.parameter(batch.shape, np.float32)
    low, high = np.float32(0), np.float32(255)
    for index, layer in enumerate(network.layers):
        source = ops.fake_quantize(source, low, high, low, high, 256)
        if index and len(layer.taps) > 1:
            source = ops.concat([source] * len(layer.taps), 1)
        weights = ops.multiply(
            ops.convert(ops.constant(layer.weights), np.float32), np.float32(0.01)
        )
        source = ops.matmul(source, weights, False, True)
    model = openvino.Model([source], [parameter])
    request = (
        openvino.Core()
        .compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
        .create_infer_request()
    )
    request.infer([batch.astype(np.float32)])
    return (partial(request.infer, share_outputs=True),)


def torch_int8(network, batch):
    import torch

    torch.set_num_threads(1)
    with warnings.catch_warnings(action="ignore"):
        floats = [torch.tensor(layer.weights).float() for layer in network.layers]
        packed = [
            torch.ops.quantized.linear_prepack(
                torch.quantize_per_tensor(own, 1, 0, torch.qint8), None
            )
            for own in floats
        ]
        inputs = torch.quantize_per_tensor(torch.tensor(batch).float(), 1, 0, torch.quint8)

    def run(source=inputs):
        for index, (layer, weights) in enumerate(zip(network.layers, packed, strict=True)):
            source = (
                torch.cat([source] * len(layer.taps), 1)
                if index and len(layer.taps) > 1
                else source
            )
            source = torch.ops.quantized.linear_relu(source, weights, 100.0, 0)

    return (run,)


# Each peer's maker, and the packages that it needs.
PEERS = {
    "ONNX Runtime": (onnx_runtime, "onnx onnxruntime"),
    "OpenVINO": (open_vino, "openvino"),
    "torch": (torch_int8, "torch"),
}
