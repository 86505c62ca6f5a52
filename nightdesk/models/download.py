"""Get a local model ready to run, in the cache that all homes share."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from nightdesk.domain.base import digest
from nightdesk.errors import SetupError

_GRAPH_VERSION = 2
_ONNX_FILES = ("model.onnx", "onnx/model.onnx")


def model_folder(name: str, cache: Path) -> Path:
    """Holds model.onnx, config.json and tokenizer.json, once it exists."""
    changed = (
        [file.stat().st_mtime for file in sorted(Path(name).glob("**/model.*"))] if Path(name).is_absolute() else []
    )
    return cache / "models" / f"{Path(name).name}-{digest(name, _GRAPH_VERSION, changed)[:8]}"


def _fetch(name: str, *files: str) -> Path:
    """The first of `files` that the model has."""
    if Path(name).is_absolute():
        for file in files:
            if (Path(name) / file).exists():
                return Path(name) / file
    else:
        from huggingface_hub import errors, hf_hub_download

        for file in files:
            with suppress(errors.RemoteEntryNotFoundError):
                return Path(hf_hub_download(name, file))
    raise SetupError(f"it has no {' or '.join(files)}")


def _assemble(name: str, folder: Path) -> None:
    for file in ("config.json", "tokenizer.json"):
        shutil.copyfile(_fetch(name, file), folder / file)
    local = Path(name).is_absolute()
    weights = _fetch(name, *((*_ONNX_FILES, "model.safetensors") if local else ("model.safetensors", *_ONNX_FILES)))
    if weights.suffix == ".onnx":
        shutil.copyfile(weights, folder / "model.onnx")
        with suppress(SetupError):  # a large graph keeps its weights beside it
            shutil.copyfile(_fetch(name, *(f"{file}_data" for file in _ONNX_FILES)), folder / "model.onnx_data")
        return
    from nightdesk.models.converting import convert

    convert(weights, folder)


def prepare(name: str, cache: Path, say: Callable[[str], None]) -> Path:
    """`name` is a model on the Hugging Face hub, or the absolute path of a folder."""
    folder = model_folder(name, cache)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            origin = "Preparing" if Path(name).is_absolute() else "Downloading from huggingface.co"
            say(f"{origin}, once: the model {name}, into {folder.parent}")
            draft = folder.with_name(f"{folder.name}.partial")
            draft.mkdir(exist_ok=True)
            try:
                _assemble(name, draft)
            except Exception as error:  # the hub's client raises many kinds, its HTTP library's among them
                cause = (str(error).strip() or type(error).__name__).splitlines()[0]
                raise SetupError(f"Cannot get the model {name}: {cause}") from error
            draft.rename(folder)
    return folder
