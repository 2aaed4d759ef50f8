"""Judges meaning with all-MiniLM-L6-v2, apart from Planroom's own links and word matching."""

from functools import cache
from typing import Any

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2
COVERED = 0.6  # the cosine from which a requirement counts as covering a story


@cache
def _model() -> tuple[Tokenizer, Any]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    return tokenizer, onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def _embed(text: str) -> Any:
    tokenizer, session = _model()
    encoded = tokenizer.encode(text)
    ids = numpy.array([encoded.ids[: sum(encoded.attention_mask)]])  # without the padding
    hidden = session.run(None, {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": ids * 0})[0]
    mean = hidden[0].mean(axis=0)
    return mean / numpy.linalg.norm(mean)


def similarities(texts: list[str], others: list[str]) -> Any:
    return numpy.array([*map(_embed, texts)]) @ numpy.array([*map(_embed, others)]).T


def covered(stories: list[str], requirements: list[str]) -> int:
    return int((similarities(stories, requirements).max(axis=1) >= COVERED).sum()) if requirements else 0
