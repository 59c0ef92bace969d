"""A pretrained model for texts or pictures. Only safetensors are loaded, and never remote code."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from pljax._files import digest
from pljax.errors import InputError

_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_TIMEOUT_SECONDS = 8


def _extra() -> Any:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError:
        raise InputError("--encoder needs an extra. Run: pip install 'pljax[encoders]'") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _folder_of(name: str, commit: str | None) -> Path:
    if Path(name).is_dir():
        return Path(name)
    try:
        from huggingface_hub import hf_hub_download, snapshot_download
    except ImportError:
        _extra()
        raise
    try:
        if commit is None:  # this call has a time-out, and falls back on the cache
            commit = Path(
                hf_hub_download(name, "config.json", etag_timeout=_TIMEOUT_SECONDS)
            ).parent.name
        wanted: Any = {
            "revision": commit,
            "allow_patterns": _FILES,
            "ignore_patterns": ["onnx/*", "openvino/*"],
        }
        return Path(snapshot_download(name, etag_timeout=_TIMEOUT_SECONDS, **wanted))
    except Exception as error:  # the hub's errors have no common class
        raise InputError(
            f"Cannot fetch the model {name!r} from Hugging Face ({type(error).__name__}).\n"
            "Check its name and your connection, or pass a folder that holds it."
        ) from error


class Encoder:
    """Attributes:
    identity: its name, the hub's commit if it has one, and a checksum of its files, "revision".
    kind: "text" or "picture".
    """

    def __init__(self, name: str, commit: str | None = None) -> None:
        self._folder = folder = _folder_of(name, commit)
        if not any(folder.glob("*.safetensors")) or not (folder / "config.json").is_file():
            raise InputError(
                f"{name} lacks config.json or safetensors weights. Name another model."
            )
        files = sorted(path for pattern in _FILES for path in folder.glob(pattern))
        local = Path(name).is_dir()
        self.identity = {
            "name": str(folder.resolve()) if local else name,
            "commit": None if local else folder.name,
            "revision": hashlib.sha256("".join(map(digest, files)).encode()).hexdigest(),
        }
        self.kind = "picture" if (folder / "preprocessor_config.json").is_file() else "text"

    def _settings(self, name: str) -> dict[str, Any]:
        path = self._folder / name
        return json.loads(path.read_text("utf-8")) if path.is_file() else {}

    @functools.cached_property
    def _parts(self) -> tuple[Any, Any]:
        library, safely = _extra(), {"trust_remote_code": False, "local_files_only": True}
        prepare = library.AutoImageProcessor if self.kind == "picture" else library.AutoTokenizer
        try:
            model = library.AutoModel.from_pretrained(self._folder, use_safetensors=True, **safely)
            return prepare.from_pretrained(self._folder, **safely), model.eval()
        except Exception as error:
            raise InputError(
                f"Cannot load {self.identity['name']}: {str(error).strip().splitlines()[0][:150]}\n"
                "pljax never runs a model's own code. Name one that transformers supports."
            ) from error

    def prepared(self, picture: Any) -> Any:
        """A picture at the model's own size, so that a batch never holds large ones."""
        return self._parts[0](images=picture, return_tensors="pt")["pixel_values"]

    def __call__(self, items: list[Any]) -> np.ndarray:
        """Unit vectors for texts, or for `prepared` pictures, by the model's own pooling."""
        prepare, model = self._parts
        import torch

        with torch.inference_mode():
            if self.kind == "picture" and hasattr(model, "get_image_features"):
                output = model.get_image_features(pixel_values=torch.cat(items))
                vectors = getattr(output, "pooler_output", output)
            elif self.kind == "picture":
                # A classifier's checkpoint has no trained pooler. Its first token is the summary.
                output = model(pixel_values=torch.cat(items))
                hidden = output.last_hidden_state
                vectors = (
                    hidden[:, 0]
                    if hidden.ndim == 3 and not hasattr(model.config, "window_size")
                    else output.pooler_output
                )
            else:
                longest = min(
                    prepare.model_max_length, getattr(model.config, "max_position_embeddings", 512)
                )
                longest = self._settings("sentence_bert_config.json").get("max_seq_length", longest)
                batch = prepare(
                    items, padding=True, truncation=True, max_length=longest, return_tensors="pt"
                )
                hidden, mask = model(**batch).last_hidden_state, batch["attention_mask"][..., None]
                by_first = self._settings("1_Pooling/config.json").get("pooling_mode_cls_token")
                vectors = hidden[:, 0] if by_first else (hidden * mask).sum(1)
            return torch.nn.functional.normalize(vectors.flatten(1).float()).numpy()
