"""Each token's 10 nearest neighbours, among the embeddings of all-MiniLM-L6-v2.

It finds them from Python and from the command line, and checks both against a stable NumPy sort.
"""

import argparse
import concurrent.futures
import subprocess
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import safetensors
from numpy.typing import NDArray

import riffle

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FIRST_WORD = 1996  # Before it come special tokens and single characters.
K = 10


def load_embeddings(count: int) -> tuple[list[str], NDArray[np.float32]]:
    words = Path(huggingface_hub.hf_hub_download(MODEL, "vocab.txt")).read_text("utf-8").split("\n")
    weights = huggingface_hub.hf_hub_download(MODEL, "model.safetensors")
    with safetensors.safe_open(weights, "numpy") as file:
        vectors = file.get_tensor("embeddings.word_embeddings.weight")
    chosen = slice(FIRST_WORD, FIRST_WORD + count)
    return words[chosen], vectors[chosen]


def show_neighbours(words: list[str], vectors: NDArray[np.float32]) -> None:
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = vectors @ vectors.T
    np.fill_diagonal(scores, np.nan)  # NaNs go last, so no token is its own neighbour.

    with riffle.connect() as r, tempfile.TemporaryDirectory() as folder:
        with r.trace() as trace:
            neighbours = r.topk(scores, K).indices
        np.save(f"{folder}/scores.npy", scores)
        command = f"riffle topk scores.npy -k {K} --indices at.npy --timing --server".split()
        subprocess.run([*command, r.address], cwd=folder, check=True)
        from_command_line = np.load(f"{folder}/at.npy")

    for token in range(0, len(words), len(words) // 6):
        print(f"{words[token]:>14}:", *(words[i] for i in neighbours[token]))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        expected = list(pool.map(lambda row: np.argsort(-row, kind="stable")[:K].copy(), scores))
    if not (np.array_equal(neighbours, expected) and np.array_equal(from_command_line, expected)):
        raise SystemExit("That differs from a stable NumPy sort.")
    call = trace.calls[0]
    print(f"{scores.size:,} scores on {call.device}: {call.compute_ms:.2f} ms to select,", end=" ")
    print(f"{call.total_ms:.0f} ms in all. Both equal a stable NumPy sort of each row.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=16384, help="how many to compare")
    show_neighbours(*load_embeddings(parser.parse_args().tokens))
