"""Samples distilgpt2's next token, and compares the draws with the transformers library's filters.

Needs torch and transformers, and downloads the model.
"""

import numpy as np
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

import riffle

MODEL = "distilbert/distilgpt2"
PROMPT = "The best way to sort a billion numbers is"
BATCH, BATCHES = 1000, 100


def main() -> None:
    tokens = AutoTokenizer.from_pretrained(MODEL)(PROMPT, return_tensors="pt").input_ids
    with torch.no_grad():
        logits = AutoModelForCausalLM.from_pretrained(MODEL)(tokens).logits[:, -1]

    with riffle.connect() as r:
        rows = r.put(logits.numpy().repeat(BATCH, 0))
        for temperature, top_k, top_p in ((1.0, 50, 0.9), (1.5, 200, 0.95), (1.2, 1000, 0.8)):
            kept = TemperatureLogitsWarper(temperature)(tokens, logits.double())
            kept = TopPLogitsWarper(top_p)(tokens, TopKLogitsWarper(top_k)(tokens, kept))
            expected = kept.softmax(-1)[0].numpy() * BATCH * BATCHES
            drawn = [
                r.sample_logits(rows, temperature, top_k, top_p, seed=1, stream=batch).numpy()
                for batch in range(BATCHES)
            ]
            counts = np.bincount(np.concatenate(drawn), minlength=len(expected))
            support = expected > 0
            chi_square = ((counts - expected)[support] ** 2 / expected[support]).sum()
            print(
                f"temperature {temperature}, top_k {top_k}, top_p {top_p}: {support.sum()} tokens, "
                f"the same ones: {np.array_equal(counts > 0, support)}, chi-square {chi_square:.1f}"
            )


if __name__ == "__main__":
    main()
