"""Write real sentence vectors: WordNet's definitions, embedded with all-MiniLM-L6-v2 (its 8-bit ONNX form).

python -m benchmarks.wordnet OUT.npz [--rows 100000] [--folder /usr/share/wordnet]

It needs Debian's wordnet-base, and onnxruntime and tokenizers 1.0. The labels are WordNet's 45 topic files.
"""

import argparse
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENS_A_BATCH = 512


def definitions(folder):
    """{definition without its examples: lexicographer file}"""
    found = {}
    for part in "noun", "verb", "adj", "adv":
        for line in (folder / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):  # the licence is indented
                found.setdefault(line.split("| ")[1].split('; "')[0].strip(), int(line.split()[1]))
    return found


def embed(sentences):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    encoder = tokenizer.compile()
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [list(encoder.encode(sentence).ids) for sentence in sentences]
    lengths, vectors = np.array([len(ids) for ids in tokens]), np.empty((len(tokens), 384), np.float32)
    for length in np.unique(lengths):  # batches of one length need no padding
        rows, size = np.flatnonzero(lengths == length), max(1, TOKENS_A_BATCH // length)
        for batch in np.split(rows, range(size, len(rows), size)):
            ids = np.array([tokens[row] for row in batch])
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
            vectors[batch] = model.run(None, feed)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, default=Path("/usr/share/wordnet"))
    arguments = parser.parse_args()
    topics = definitions(arguments.folder)
    every = list(topics)
    chosen = [every[row] for row in np.random.default_rng(0).permutation(len(every))[: arguments.rows]]
    np.savez(arguments.out, X=embed(chosen), labels=[topics[sentence] for sentence in chosen])
