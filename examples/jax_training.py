"""Trains a small network that is written in JAX. Each step is one call of a compiled program.

pip install jax
"""

import jax
import jax.numpy as jnp
import numpy as np

import spirvana


def loss(weights, x, y):
    hidden, bias, output = weights
    return jnp.mean((jnp.tanh(x @ hidden + bias) @ output - y) ** 2)


def step(weights, x, y):
    value, gradients = jax.value_and_grad(loss)(weights, x, y)
    return value, [weight - 0.05 * g for weight, g in zip(weights, gradients, strict=True)]


random = np.random.default_rng(0)
x = random.standard_normal((256, 2), np.float32)
y = np.sin(x[:, :1]) * x[:, 1:]
shapes = [(2, 32), (32,), (32, 1)]
weights = [0.5 * random.standard_normal(shape, np.float32) for shape in shapes]

program = spirvana.compile(jax.jit(step).lower(weights, x, y).as_text())

# Arguments and results are the leaves of JAX's trees. Device arrays stay on the device.
*state, inputs, targets = map(program.device.upload, [*weights, x, y])
for _ in range(200):
    value, *state = program(*state, inputs, targets)
    expected, weights = jax.jit(step)(weights, x, y)
print(f"the loss after 200 steps is {np.asarray(value):.5f}, and in JAX {expected:.5f}")
assert abs(np.asarray(value) - expected) < 1e-4
