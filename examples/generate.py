"""Generates text with a language model from Hugging Face, whose cache stays on the device.

pip install torch transformers
python examples/generate.py --model HuggingFaceTB/SmolLM2-135M-Instruct "Why is the sky blue?"
"""

import argparse

import numpy as np
import torch
import torch.nn.functional as F
from quantized import KINDS, quantize
from transformers import AttentionInterface, AutoModelForCausalLM, AutoTokenizer, TextStreamer

import spirvana


def cached_attention(layer, query, key, value, _mask, *, scaling, positions, length, **options):
    """Writes the new keys and values into the layer's buffers, and attends to all up to them."""
    if any(options.get(name) is not None for name in ("softcap", "s_aux")):
        raise SystemExit("this example's attention has no capped scores and no sinks")
    for name, new in (("keys", key), ("values", value)):
        if not torch.compiler.is_exporting():
            layer.register_buffer(name, new.new_zeros(1, new.shape[1], length, new.shape[3]))
        getattr(layer, name).index_copy_(2, positions, new)
    mask = torch.arange(length) <= positions[:, None]
    if window := options.get("sliding_window"):
        mask = mask & (torch.arange(length) > positions[:, None] - window)
    mixed = F.scaled_dot_product_attention(
        query, layer.keys, layer.values, mask, scale=scaling, enable_gqa=True
    )
    return mixed.transpose(1, 2).contiguous(), None


class Generator(torch.nn.Module):
    """Takes the tokens from position `start` on, and gives the next one."""

    def __init__(self, model, length, temperature, top_k):
        super().__init__()
        self.model, self.length, self.temperature, self.top_k = model, length, temperature, top_k
        AttentionInterface.register("cached", cached_attention)
        model.set_attn_implementation("cached")
        with torch.no_grad():
            self(torch.zeros(1, 1, dtype=torch.int64), 0)  # Gives each layer its buffers.
        caches = [name for name, _ in model.named_buffers() if name.endswith(".keys")]
        if len(caches) != model.config.num_hidden_layers:
            raise SystemExit("this example needs a model whose layers all use AttentionInterface")

    def forward(self, tokens, start):
        positions = start + torch.arange(tokens.shape[1])
        logits = self.model(
            tokens,
            position_ids=positions[None],
            positions=positions,
            length=self.length,
            use_cache=False,
            logits_to_keep=1,
        ).logits[:, -1]
        if not self.temperature:
            return logits.argmax(-1, keepdim=True)
        best, choices = logits.topk(self.top_k)
        return choices.gather(1, (best / self.temperature).softmax(-1).multinomial(1))


def compiled(generator, tokens, device):
    sizes = None, torch.export.Dim.DYNAMIC
    exported = torch.export.export(generator, (tokens, 2), dynamic_shapes=sizes)
    return spirvana.compile(exported, device=device)


def generate(model, prompt, count, temperature=0, top_k=40, device=None):
    """Yields `count` tokens, each as an array of shape (1, 1)."""
    start = prompt.shape[1]
    generator = Generator(model, start + count + 1, temperature, top_k).eval()

    # Two programs over one copy of the weights and one cache: for the prompt, and for each token.
    read_prompt = compiled(generator, prompt, device)
    step = compiled(generator, prompt[:, :1], device).with_state(read_prompt.state)

    token = read_prompt(read_prompt.device.upload(prompt), 0)
    yield np.asarray(token)
    for position in range(start, start + count - 1):
        token = step(token, position)
        yield np.asarray(token)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("prompt")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--quantize", choices=KINDS)
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--top-k", type=int, default=40, help="how many tokens to sample from")
    parser.add_argument("--device", help="as `spirvana devices` lists them")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": options.prompt}]
        encoded = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True)
    else:
        encoded = tokenizer(options.prompt)
    prompt = torch.tensor([encoded["input_ids"]])
    count = min(options.tokens, model.config.max_position_embeddings - prompt.shape[1])
    if not prompt.numel() or count < 1:
        parser.error("the prompt is empty, or leaves no room for a token")
    if options.quantize:
        quantize(model.base_model, options.quantize)
        quantize(model, "int8")  # Only the output layer is left, which 4 bits would ruin in GPT-2.

    streamer = TextStreamer(tokenizer, skip_special_tokens=True)
    for token in generate(model, prompt, count, options.temperature, options.top_k, options.device):
        streamer.put(token)
        if token.item() in np.ravel(model.generation_config.eos_token_id):
            break
    streamer.end()


if __name__ == "__main__":
    main()
