"""Changes to the encoders of a project that exists. Its rows and answers stay as they are."""

import secrets
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fewlabels.errors import InputError
from fewlabels.features import Featurizer
from fewlabels.project.model_cache import ENCODER_VERSION, ModelCache
from fewlabels.store.settings import ENCODER
from fewlabels.store.workspace import Workspace


def set_encoder(workspace: Workspace, models: ModelCache, name: str) -> None:
    """Switches the encoder of texts. A model that cannot be had changes nothing."""
    with workspace.blobs.lock("rows"):
        old = models.features()
        if not old.encoder.text_columns:
            raise InputError("the project learns from no column of text, so it has no text encoder to change")
        new = old.encoder.with_text_encoder(name, pd.concat(old.samples()))
        if new.name == old.encoder.name and new.parts == old.encoder.parts:
            return
        new.fetch_models()
        _store(workspace, replace(new, cache_key=f"-{secrets.token_hex(4)}"))
        old.discard()


def set_picture_folder(workspace: Workspace, models: ModelCache, folder: Path) -> None:
    """Records where the project's pictures have moved to. Their features are kept."""
    with workspace.blobs.lock("rows"):
        features = models.features()
        old = features.encoder.pictures
        if not old:
            raise InputError("the project has no column of pictures, so it has no folder to change")
        new = old.moved_to(folder.absolute(), features.samples())
        encoders = [new if each is old else each for each in features.encoder.encoders]
        _store(workspace, replace(features.encoder, encoders=encoders))


def _store(workspace: Workspace, featurizer: Featurizer) -> None:
    # The stored encoder is long, so others learn of a change from this short mark.
    with workspace.store.writing() as db:
        ENCODER.set(db, featurizer.to_json())
        ENCODER_VERSION.set(db, secrets.token_hex(4))
