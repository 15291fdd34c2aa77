"""The pretrained models that we run ourselves, and their files from the Hugging Face hub."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from fewlabels.errors import InputError, option

_TEXT_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    """A commit, so that a stored project's features never change under it."""
    megabytes: int
    files: tuple[str, ...] = _TEXT_FILES

    def __str__(self) -> str:
        return f"{self.repository} ({self.megabytes} MB)"

    def cached_folder(self) -> Path | None:
        """Where the files are, if all have been downloaded. This makes no request."""
        hub = hub_client()
        paths = [hub.try_to_load_from_cache(self.repository, f, revision=self.revision) for f in self.files]
        return Path(paths[0]).parent if all(isinstance(path, str) for path in paths) else None

    def folder(self) -> Path:
        """Where the files are. The first call on a machine says that it downloads them, and does."""
        if folder := self.cached_folder():
            return folder
        print(f"Downloading the model {self}. This is needed only once.", file=sys.stderr, flush=True)
        hub = hub_client()
        try:
            paths = [hub.hf_hub_download(self.repository, f, revision=self.revision) for f in self.files]
        except Exception as error:  # the client lets through the errors of whichever HTTP library it uses
            raise unavailable(self.repository, error, for_text="tokenizer.json" in self.files) from error
        return Path(paths[0]).parent


MINILM = Checkpoint("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 91)
E5 = Checkpoint("intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52", 134)
MULTILINGUAL = Checkpoint(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    480,
)
DINOV2 = Checkpoint(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    88,
    ("config.json", "model.safetensors"),
)


def hub_client() -> ModuleType:
    """`huggingface_hub`, told to send no telemetry."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants

    # The variable is read on import, which the user's program may have done already.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    return huggingface_hub


def unavailable(name: str, error: Exception, *, for_text: bool = True) -> InputError:
    words = f", or set {option('encoder')} to words, which needs no model" if for_text else ""
    return InputError(
        f"the model {name} could not be downloaded ({type(error).__name__}): check the connection, or copy "
        f"the folder {hub_client().constants.HF_HUB_CACHE} from a machine that has the model{words}"
    )
