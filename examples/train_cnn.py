"""Trains a small CNN on the GPU through `torch.compile`, beside a copy that PyTorch trains.

pip install torch
python examples/train_cnn.py [--dropout 0.2]
"""

import argparse
import copy

import torch
import torch.nn.functional as F
from torch import nn


def batch(size=32):
    """Noisy images of stripes in one of four directions, and those directions."""
    labels = torch.randint(4, (size,))
    angles = (labels * torch.pi / 4).view(-1, 1, 1, 1)
    steps = torch.arange(16.0)
    waves = steps * angles.cos() + steps[:, None] * angles.sin() + 6 * torch.rand(size, 1, 1, 1)
    return waves.sin() + torch.randn(size, 1, 16, 16), labels


def block(inputs, outputs):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


def train(model, optimizer, images, labels):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return loss.item()


parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("--steps", type=int, default=30)
parser.add_argument("--dropout", type=float, default=0, help="the two draw different masks")
options = parser.parse_args()

torch.manual_seed(0)
model = nn.Sequential(
    block(1, 8), block(8, 16), nn.Flatten(), nn.Dropout(options.dropout), nn.Linear(256, 4)
)
reference = copy.deepcopy(model)
fast = torch.compile(model, backend="spirvana", options={"fallback": False})
optimizers = [torch.optim.SGD(each.parameters(), lr=0.02) for each in (model, reference)]

for step in range(1, options.steps + 1):
    images, labels = batch()
    ours = train(fast, optimizers[0], images, labels)
    theirs = train(reference, optimizers[1], images, labels)
    print(f"step {step:3}: loss {ours:.4f}, and in PyTorch {theirs:.4f}")
    assert options.dropout or abs(ours - theirs) < 1e-2

images, labels = batch(256)
with torch.no_grad():
    print(f"accuracy {(fast.eval()(images).argmax(1) == labels).float().mean():.0%}")
