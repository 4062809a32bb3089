"""Text to vectors. To add an embedder, match `Embedder` and name it in `open_embedder`."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, Protocol

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from ..errors import BadInput, needs_extra
from ..language.text import clip
from ..options import MemorySettings
from .lazy_model import REFUSALS, LazyModel, note_download

Vectors = NDArray[np.float32]
_Encode = Callable[[list[str]], ArrayLike]

LOCAL = "minilm-l6"
"""The default embedder's name. It reads only English, which ranking allows for."""
_TIMEOUT_SECONDS = 10
_MAX_TOKENS = 500  # many hosted models refuse more than 512
_RETRY_TOKENS = (200, 80)  # for models that read less, or that count more tokens in a text


class Embedder(Protocol):
    name: str
    """Stored with every vector. It must change whenever the vectors would."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each text, or raise Unavailable."""


def open_embedder(settings: MemorySettings) -> Embedder | None:
    """Choose the embedder. Nothing is loaded or contacted until a text is embedded."""
    keywords = "or set EMBEDDINGS=none to search by keyword alone."
    download = f"Its first use downloads it from huggingface.co: check the network, {keywords}"
    prefix = settings.embeddings_memory_prefix
    mark = f" after {prefix}" if prefix else ""  # the prefix changes every stored vector
    match settings.embeddings.split(":", 1):
        case ["none"]:
            return None
        case ["local"]:
            return _Batched(LOCAL + mark, _local, 16, download)
        case ["multilingual"]:
            return _Batched(f"multilingual-minilm-l12{mark}", _multilingual, 16, download)
        case ["openai", model] if model:
            cure = f"Check EMBEDDINGS and EMBEDDINGS_BASE_URL, {keywords}"
            # Some providers take no more than 10 texts in a request.
            return _Batched(settings.embeddings + mark, partial(_openai, model, settings), 10, cure)
    raise BadInput("Bad setting EMBEDDINGS: choose local, multilingual, openai:NAME or none.")


def prefixed(prefix: str, text: str) -> str:
    """Join a prefix and a text with a space, since settings lose a trailing one."""
    return f"{prefix.rstrip()} {text}" if prefix else text


def quantise(vectors: Vectors) -> list[bytes]:
    """One signed byte per dimension. Only direction matters, so each row fills the range."""
    peak = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-12)
    return [row.tobytes() for row in np.rint(vectors / peak * 127).astype(np.int8)]


def fetch_model(repository: str, *files: str) -> str:
    """The folder of a model in the user's Hugging Face cache. Only a miss uses the network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    for file in (*files, "tokenizer.json", "tokenizer_config.json", "config.json"):
        path = try_to_load_from_cache(repository, file)
        if not isinstance(path, str):
            note_download()
            path = hf_hub_download(repository, file)
    return str(path).removesuffix("config.json")


def sentence_transformer(kind: str, name: str, **options: object) -> Any:
    """Load a model of that library quietly, and without the network if it is cached."""
    load = partial(getattr(import_module("sentence_transformers"), kind), name, **options)
    import_module("transformers.utils.logging").disable_progress_bar()
    for library in ("sentence_transformers", "transformers", "huggingface_hub"):
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        return load(local_files_only=True)
    except (OSError, ValueError):
        note_download()
        return load()


class _Batched:
    def __init__(self, name: str, load: Callable[[], _Encode], batch: int, cure: str) -> None:
        self.name, self._batch = name, batch
        self._model = LazyModel("embedder", load, cure)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, 0), np.float32)
        return await self._model.run(partial(self._encode, texts))

    def _encode(self, texts: Sequence[str], encode: _Encode) -> Vectors:
        # A batch is padded to its longest text, so like lengths go together.
        order = np.argsort([len(text) for text in texts], kind="stable")
        ordered = [clip(texts[n], _MAX_TOKENS) for n in order]
        starts = range(0, len(texts), self._batch)
        batches = [_shortening(encode, ordered[n : n + self._batch]) for n in starts]
        rows = np.vstack(batches, dtype=np.float32)
        if len(rows) != len(texts) or not rows.size or not np.isfinite(rows).all():
            raise ValueError("the reply is not one vector for each text")
        rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
        return rows[np.argsort(order)]


def _shortening(encode: _Encode, texts: list[str]) -> ArrayLike:
    """Encode the texts, and if the server refuses them, their beginnings."""
    for tokens in _RETRY_TOKENS:
        shorter = [clip(text, tokens) for text in texts]
        if shorter == texts:
            continue
        try:
            return encode(texts)
        except Exception as error:
            if getattr(error, "status_code", None) not in REFUSALS:
                raise
            texts = shorter
    return encode(texts)


def _local() -> _Encode:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name, file = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
    # fastembed's own download draws progress bars, and sleeps for 12 seconds when offline.
    folder = fetch_model(name, file, "special_tokens_map.json")
    if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384, model_file=file
        )
    # More threads would spin after each call, and cost a turn several times its own CPU.
    model = TextEmbedding(name, cache_dir=folder, specific_model_path=folder, threads=1)
    return lambda texts: list(model.embed(texts))


def _multilingual() -> _Encode:
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    with needs_extra("multilingual"):
        model = sentence_transformer("SentenceTransformer", name)
    return partial(model.encode, show_progress_bar=False)


def _openai(model: str, settings: MemorySettings) -> _Encode:
    from openai import OpenAI

    key = settings.embeddings_api_key or settings.openai_api_key
    client = OpenAI(
        base_url=settings.embeddings_base_url or settings.openai_base_url,
        api_key=key.get_secret_value() if key else "unused",  # local servers need none
        timeout=min(_TIMEOUT_SECONDS, settings.model_timeout),
        max_retries=1,
    )

    def encode(texts: list[str]) -> ArrayLike:
        # The client's own parsing builds an object for each number, which costs more than the call.
        raw = client.embeddings.with_raw_response
        reply = raw.create(model=model, input=texts, encoding_format="float")
        rows = orjson.loads(reply.content)["data"]
        return [row["embedding"] for row in sorted(rows, key=lambda row: row.get("index") or 0)]

    return encode
