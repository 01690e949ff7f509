"""Embeds sentences with MiniLM, and compares the results with PyTorch's.

One compiled program serves every sequence length.

pip install torch transformers
"""

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import spirvana

NAME = "sentence-transformers/all-MiniLM-L6-v2"
PAIRS = [
    ["A cat sits on the mat.", "A kitten rests on a rug."],
    ["Rates rose in March.", "The compiler turns tensor programs into kernels for Vulkan. " * 4],
]


class Embedder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = AutoModel.from_pretrained(NAME)

    def forward(self, ids, mask):
        tokens = self.bert(input_ids=ids, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((tokens * mask[..., None]).sum(1))


def tokenize(sentences):
    encoded = tokenizer(sentences, padding=True, return_tensors="pt")
    return encoded["input_ids"], encoded["attention_mask"]


model, tokenizer = Embedder().eval(), AutoTokenizer.from_pretrained(NAME)
sizes = {1: torch.export.Dim("length", max=512)}
exported = torch.export.export(model, tokenize(PAIRS[0]), dynamic_shapes=(sizes, sizes))
program = spirvana.compile(exported)

for sentences in PAIRS:
    ids, mask = tokenize(sentences)
    embeddings = program(ids.numpy(), mask.numpy())
    difference = np.abs(embeddings - model(ids, mask).detach().numpy()).max()
    print(f"{ids.shape[1]} tokens: similarity {embeddings[0] @ embeddings[1]:.2f}", end="; ")
    print(f"the largest difference from PyTorch is {difference:.1e}")
    assert difference < 1e-3
