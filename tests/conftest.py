from pathlib import Path

import pytest

from fewlabels import InputError
from fewlabels.encoders import models


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which lies beside the checkout where there is one."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture
def minilm():
    try:
        return models.load_model(models.MINILM)
    except InputError:
        pytest.skip("MiniLM cannot be downloaded here")
