import pytest

from qarena.learning.kit import algorithm, kernel


@pytest.fixture
def uncompiled(monkeypatch):
    """Runs the training kernel as Python, because each pair of a game and an algorithm takes seconds to compile."""
    monkeypatch.setattr(algorithm, "train", kernel.play)
