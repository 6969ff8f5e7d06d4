"""Stored tables with a row for each seat keep their meaning."""

from pathlib import Path

import pytest

from qarena import load_agent
from tests.games.turn_games import TRIO
from tests.learning.helpers import largest_error


@pytest.mark.parametrize("algorithm", ["exact", "ntuple"])
def test_a_stored_table_for_three_players_still_has_every_players_values(algorithm):
    agent = load_agent(Path(__file__).parent / "samples" / f"seats-{algorithm}-1.qarena", game=TRIO)
    assert largest_error(agent) < 0.01
