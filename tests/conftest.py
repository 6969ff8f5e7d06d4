import signal
from pathlib import Path

import pytest


def pytest_configure():
    """A script's background job ignores Ctrl-C, and so would every command that the tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    """The files and servers that tests name are kept out of the user's own state."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QARENA_STATE", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets beside the checkout, which only maintainers have."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared")
    return folder
