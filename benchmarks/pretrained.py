"""Runs models with their trained weights: the difference from PyTorch, and the cost of compiling.

    python benchmarks/pretrained.py [NAME…]

Each model gets a process of its own. Time is CPU time from the exported program to the first
result. Memory is how far the peak then rose above what the process held with the exported model,
less the device's copy of the weights, which lavapipe keeps in the process too.
"""

import subprocess
import sys
import time
from pathlib import Path


def text(length):
    import torch

    return torch.randint(100, 20_000, (1, length))


def image():
    import torch

    return {"pixel_values": torch.randn(1, 3, 224, 224)}


def speech():
    import torch

    return {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": text(8)}


# The repository, the class of transformers that loads it, and the inputs.
MODELS = {
    "gpt2": ("openai-community/gpt2", "CausalLM", lambda: {"input_ids": text(16)}),
    "resnet-50": ("microsoft/resnet-50", "ImageClassification", image),
    "vit": ("google/vit-base-patch16-224", "ImageClassification", image),
    "minilm": (
        "sentence-transformers/all-MiniLM-L6-v2",
        "TextEncoding",
        lambda: {"input_ids": text(32)},
    ),
    "t5-small": (
        "google-t5/t5-small",
        "Seq2SeqLM",
        lambda: {"input_ids": text(16), "decoder_input_ids": text(8)},
    ),
    "whisper-tiny": ("openai/whisper-tiny", "SpeechSeq2Seq", speech),
}


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(name):
    import numpy as np
    import torch
    import transformers

    import spirvana

    repository, kind, make_inputs = MODELS[name]
    torch.manual_seed(0)
    model = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(
        repository, dtype=torch.float32
    )
    inputs = make_inputs()
    settings = {"use_cache": False} if hasattr(model, "generate") else {}
    with torch.no_grad():
        expected = model(**inputs, **settings)[0].numpy()
    exported = torch.export.export(model, (), inputs | settings)

    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = megabytes("VmRSS"), time.process_time()
    program = spirvana.compile(exported)
    compiled = time.process_time()
    results = program(**{key: value.numpy() for key, value in inputs.items()})
    end, memory = time.process_time(), megabytes("VmHWM") - before

    result = results[0] if isinstance(results, tuple) else results
    difference = np.abs(result - expected).max() / np.abs(expected).max()
    weights = sum(parameter.nbytes for parameter in model.parameters()) / 2**20
    print(
        f"| {name} | {weights:.0f} MB | {compiled - start:.1f} s "
        f"| {end - compiled:.1f} s | {memory - weights:.0f} MB | {difference:.0e} |"
    )
    assert difference < 1e-3


if __name__ == "__main__":
    if len(sys.argv) == 2:
        measure(sys.argv[1])
    else:
        print(
            "| Model | Weights | Compiling | First call | Memory | Difference |",
            flush=True,
        )
        for name in sys.argv[1:] or MODELS:
            subprocess.run([sys.executable, __file__, name], check=True)
