"""Embeds sentences with MiniLM's ONNX files, and compares the results with onnxruntime's.

One compiled program serves every batch size and sequence length. PyTorch is not needed.

pip install onnx huggingface_hub onnxruntime tokenizers
"""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import spirvana

NAME = "Xenova/all-MiniLM-L6-v2"
SENTENCES = ["A cat sits on the mat.", "A kitten rests on a rug.", "Rates rose in March."]

tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
tokenizer.enable_padding()
encoded = tokenizer.encode_batch(SENTENCES)
inputs = {
    "input_ids": np.array([each.ids for each in encoded]),
    "attention_mask": np.array([each.attention_mask for each in encoded]),
    "token_type_ids": np.array([each.type_ids for each in encoded]),
}


def pooled(tokens):
    sums = (tokens * inputs["attention_mask"][..., None]).sum(1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


# The quantized model rounds to 8 bits at run time, which magnifies differences in the last digit.
for file, tolerance in [("model.onnx", 1e-5), ("model_quantized.onnx", 2e-2)]:
    path = hf_hub_download(NAME, f"onnx/{file}")
    embeddings = pooled(spirvana.compile(path)(**inputs))
    expected = pooled(onnxruntime.InferenceSession(path).run(None, inputs)[0])
    difference = np.abs(embeddings - expected).max()
    print(f"{file}: similarities {(embeddings[1:] @ embeddings[0]).round(2)}", end="; ")
    print(f"the largest difference from onnxruntime is {difference:.1e}")
    assert difference < tolerance
