"""The published weights of ResNet-18 load unchanged, and do what they do in PyTorch."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn

CATS = range(281, 286)  # ImageNet's classes of domestic cat: tabby, tiger, Persian, and so on


@pytest.fixture(scope="module")
def weights_file():
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except OSError as error:
        pytest.skip(f"the weights cannot be fetched: {error}")


@pytest.fixture(scope="module")
def photograph():
    """scikit-image's photograph of a cat (Stefan van der Walt, CC0), as the network expects it."""
    skimage = pytest.importorskip("skimage")
    pixels = skimage.transform.resize(skimage.data.chelsea()[:, 75:375], (224, 224))
    standard = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return standard.transpose(2, 0, 1)[None]


def resnet18_in_torch(torch, weights, x):
    """The network in evaluation, written out from the paper on PyTorch's own functions."""
    F = torch.nn.functional

    def conv_and_norm(x, conv, norm, stride=1):
        w = weights[f"{conv}.weight"]
        parts = ("running_mean", "running_var", "weight", "bias")
        y = F.conv2d(x, w, stride=stride, padding=w.shape[-1] // 2)
        return F.batch_norm(y, *(weights[f"{norm}.{part}"] for part in parts))

    x = F.max_pool2d(conv_and_norm(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{i}" for stage in (1, 2, 3, 4) for i in (0, 1)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = conv_and_norm(x, f"{block}.conv1", f"{block}.bn1", stride).relu()
        if stride == 2:
            x = conv_and_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (conv_and_norm(y, f"{block}.conv2", f"{block}.bn2") + x).relu()
    return F.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


@pytest.fixture
def model(weights_file):
    model = nn.models.resnet18().eval().requires_grad_(False)
    model.load_state_dict(cg.load(weights_file))
    return model


def test_it_recognizes_a_photograph(model, photograph):
    logits = model(cg.tensor(photograph, dtype=cg.float32))
    assert logits.argmax().item() in CATS


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-11)])
def test_logits_and_input_gradient(torch, weights_file, model, photograph, dtype, tolerance):
    from safetensors.torch import load_file

    weights = {name: w.to(getattr(torch, dtype)) for name, w in load_file(weights_file).items()}
    networks = {
        cg: model.to(getattr(cg, dtype)),
        torch: lambda x: resnet18_in_torch(torch, weights, x),
    }
    results = []
    for T, network in networks.items():
        x = T.tensor(photograph.astype(dtype), requires_grad=True)
        logits = network(x)
        logits[0, CATS[0]].backward()
        results.append((logits.detach().numpy(), x.grad.numpy()))
    (logits, gradient), (expected_logits, expected_gradient) = results
    np.testing.assert_allclose(logits, expected_logits, rtol=0, atol=tolerance, strict=True)
    # In float32 a few of the two million ReLUs fall on the other side of 0, and shift the gradient.
    error = np.linalg.norm(gradient - expected_gradient) / np.linalg.norm(expected_gradient)
    assert error < 100 * tolerance
