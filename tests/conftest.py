from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets beside the checkout, which only maintainers have."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared")
    return folder
