import os
from pathlib import Path

import pytest

from fewlabels import InputError
from fewlabels.features import embedding


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets: FEWLABELS_DATA, or else shared/data beside the checkout."""
    folder = Path(os.environ.get("FEWLABELS_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("set FEWLABELS_DATA to the folder of public data sets")
    return folder


@pytest.fixture
def pretrained():
    """A function that loads a model by name, and skips the test where it cannot be downloaded."""

    def load(name):
        try:
            return embedding.load_model(name)
        except InputError:
            pytest.skip(f"{name} cannot be downloaded here")

    return load


@pytest.fixture
def minilm(pretrained):
    """For a test that uses the default encoder of English texts."""
    pretrained("e5-int8")
    return pretrained("minilm-int8")


@pytest.fixture
def dinov2(pretrained):
    """For a test that embeds pictures. Each takes about 30 ms."""
    return pretrained("dinov2-int8")
