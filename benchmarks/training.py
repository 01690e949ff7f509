"""Times a training step through `torch.compile(backend="spirvana")`, beside PyTorch's own.

    python benchmarks/training.py [transformer|resnet18]

A step is the forward and backward pass and plain SGD, in f32 without TF32. Our tensors are on
the host, so the time includes their way to the device and back. PyTorch's stay on the GPU.
"""

import copy
import statistics
import sys
import time

import torch
import torch.nn.functional as F
import transformers
from torch import nn

from spirvana.dynamo.backend import backend


def transformer():
    layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True, norm_first=True)
    encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
    model = nn.Sequential(nn.Embedding(1000, 256), encoder, nn.Linear(256, 1000), nn.Flatten(0, 1))
    return model, torch.randint(1000, (8, 128)), torch.randint(1000, (8 * 128,))


def resnet18():
    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=10
    )
    model = transformers.ResNetForImageClassification(config)
    return model, torch.randn(16, 3, 64, 64), torch.randint(10, (16,))


def time_steps(model, inputs, labels, wrap=lambda function: function, steps=8):
    """The seconds of the first step and of a later one, and the loss after two updates."""

    @wrap
    def loss_of():
        outputs = model(inputs)
        return F.cross_entropy(getattr(outputs, "logits", outputs), labels)

    optimizer, times, losses = torch.optim.SGD(model.parameters(), lr=0.01), [], []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    return times[0], statistics.median(times[2:]), losses[2]


def with_spirvana(function):
    return torch.compile(function, backend=backend, options={"fallback": False})


torch.backends.cudnn.allow_tf32 = False
for name in sys.argv[1:] or ["transformer", "resnet18"]:
    torch.compiler.reset()  # Or Dynamo takes the sizes of the second model for dynamic ones.
    torch.manual_seed(0)
    model, inputs, labels = {"transformer": transformer, "resnet18": resnet18}[name]()
    rows = {"Spirvana": time_steps(copy.deepcopy(model), inputs, labels, with_spirvana)}
    rows["PyTorch, CPU"] = time_steps(copy.deepcopy(model), inputs, labels)
    if torch.cuda.is_available():
        rows["PyTorch, CUDA"] = time_steps(model.cuda(), inputs.cuda(), labels.cuda())
    for runner, (first, later, loss) in rows.items():
        print(f"{name}, {runner}: first {first:.1f} s, then {later * 1e3:.1f} ms; loss {loss:.4f}")
