"""Get a local model ready to run, in the cache that all homes share."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nightdesk.domain.base import digest
from nightdesk.errors import SetupError
from nightdesk.store import disk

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


def _cause(name: str, error: Exception) -> str:
    if disk.is_lack_of_room(error):
        return "the disk is full. Free some space, or move NIGHTDESK_CACHE and HF_HOME to another disk."
    said = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    if isinstance(error, SetupError) or Path(name).is_absolute():
        return f"{said}."
    return f"{said}. Check its name and the connection, then run this again."


def prepare(name: str, cache: Path, say: Callable[[str], None]) -> Path:
    """`name` is a model on the Hugging Face hub, or the absolute path of a folder."""
    if (folder := model_folder(name, cache)).exists():
        return folder
    with disk.taking_turns(Path(f"{folder}.lock"), say, f"getting the model {name}"):
        if not folder.exists():
            origin = "Preparing" if Path(name).is_absolute() else "Downloading from huggingface.co"
            say(f"{origin}, once: the model {name}, into {folder.parent}")
            draft = folder.with_name(f"{folder.name}.partial")
            draft.mkdir(exist_ok=True)
            try:
                _assemble(name, draft)
                draft.rename(folder)
            except Exception as error:  # the hub's client raises many kinds, its HTTP library's among them
                raise SetupError(f"Cannot get the model {name}: {_cause(name, error)}") from error
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
