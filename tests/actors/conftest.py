import pytest

from qarena.store.redis.client import in_memory
from tests.store.conftest import checkpoints  # noqa: F401
from tests.store.helpers import new_manager


@pytest.fixture
def manager():
    return new_manager(in_memory())
