"""AWQ, GPTQ and FP8 layers that their own libraries pack, against the weights that those unpack."""

import numpy as np
import pytest
from support import peer_packages
from support.quantized import random_weights, weights_of, write_folder

pytestmark = pytest.mark.peer


def rounding_of(matrix, bits, groups):
    """The scales and zero points of each output's groups of inputs."""
    import torch

    parts = [matrix[:, groups == group] for group in range(groups.max() + 1)]
    least, most = (torch.stack([end(part, 1) for part in parts], 1) for end in (torch.amin, torch.amax))
    scales = ((most - least) / (2**bits - 3)).half().float()
    return scales, (1 - least / scales).round()


def check(tolka, folder, pack, **quantization):
    """`pack` gives a linear layer's tensors and the weights that they stand for, which are float16."""
    import torch

    stored, expected = random_weights(), {}
    for name in [name for name in stored if "_proj" in name]:
        linear = torch.nn.Linear(*stored[name].shape[::-1], bias=False).requires_grad_(False)
        linear.weight.copy_(torch.from_numpy(stored.pop(name)))
        tensors, expected[name] = pack(linear)
        stored |= {
            name.removesuffix("weight") + key: value.contiguous().numpy() for key, value in tensors.items()
        }
    ours = weights_of(tolka, write_folder(folder, stored, quantization_config=quantization), folder / "read")
    for name, values in expected.items():
        np.testing.assert_array_equal(ours[name].astype(np.float16), values.half().numpy())
        assert len(np.unique(ours[name])) > 100


@pytest.mark.parametrize("size", [16, 64, 128])
def test_awq(tolka, tmp_path, size):
    import torch

    gemm = peer_packages.module_of("autoawq==0.2.9", "awq.modules.linear.gemm")

    def pack(linear):
        scales, zeros = rounding_of(linear.weight, 4, torch.arange(linear.in_features) // size)
        layer = gemm.WQLinear_GEMM.from_linear(linear, 4, size, scales=scales.T, zeros=zeros.T)
        return layer.state_dict(), gemm.dequantize_gemm(layer.qweight, layer.qzeros, layer.scales, 4, size).T

    check(tolka, tmp_path, pack, quant_method="awq", bits=4, group_size=size, version="gemm", zero_point=True)


@pytest.mark.parametrize(
    ("bits", "size", "desc_act"),
    [(4, 128, False), (4, -1, False), (4, 32, True), (2, 32, False), (8, 128, False)],
)
def test_gptq(tolka, tmp_path, bits, size, desc_act):
    import torch

    qlinear = peer_packages.module_of("auto-gptq==0.7.1", "auto_gptq.nn_modules.qlinear.qlinear_cuda")
    torch.manual_seed(1)

    def pack(linear):
        inputs = linear.in_features
        layer = qlinear.QuantLinear(bits, size, inputs, linear.out_features, bias=False)
        groups = layer.g_idx[torch.randperm(inputs)] if desc_act else layer.g_idx
        scales, zeros = rounding_of(linear.weight, bits, groups)
        layer.pack(linear.half(), scales, zeros, groups)
        return layer.state_dict(), layer(torch.eye(inputs).half()).T

    check(
        tolka, tmp_path, pack, quant_method="gptq", bits=bits, group_size=size, desc_act=desc_act, sym=False
    )


@pytest.mark.parametrize("strategy", ["tensor", "channel", "block"])
def test_fp8_of_compressed_tensors(tolka, tmp_path, strategy):
    import torch
    import transformers
    from compressed_tensors import ModelCompressor, quantization

    weights = {"num_bits": 8, "type": "float", "strategy": strategy}
    weights |= {"block_structure": [128, 128]} if strategy == "block" else {}
    config = quantization.QuantizationConfig(
        config_groups={"all": {"targets": ["Linear"], "weights": weights}}, ignore=["lm_head"]
    )
    folder = write_folder(tmp_path, random_weights())
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)
    quantization.apply_quantization_config(model, config)
    torch.manual_seed(1)
    for name, values in model.named_parameters():
        if name.endswith("weight_scale"):
            values.data.uniform_(0.001, 0.002)
    compressor = ModelCompressor.from_pretrained_model(model, quantization_format="float-quantized")
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)
    ours = weights_of(tolka, folder, tmp_path / "read")
    compressor.decompress_model(model)
    theirs = model.state_dict()
    assert (folder / "model.safetensors").stat().st_size < 0.4 * sum(
        values.nbytes for values in ours.values()
    )
    np.testing.assert_equal(ours, {name: theirs[name].numpy() for name in ours})
