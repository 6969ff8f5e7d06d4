"""Where an episode that has ended plays on from, so that more moves fall where games are lost."""

from typing import Any, NamedTuple

from qarena.core.jit.decorators import compiled
from qarena.core.random import Random

POINTS = 16
"""The positions that are kept for each episode."""
_BEYOND_THE_END = 5
"""A restart within a span is cut off so many spacings past the place where the game ended."""


@compiled
class Restarts(NamedTuple):
    """Without a `spacing`, each goes back to a random position of the latest attempt, and plays to the end.

    With one, each goes back to one of the first attempt's last `POINTS` positions, which lie so many moves apart.
    """

    times: int
    spacing: int

    def keep_point(self, episode: Any, random: Random) -> int:
        """Returns the place in which to keep the present position, and notes when the next is due."""
        if self.spacing:
            episode["points_kept"] += 1
            episode["next_restart_point"] += self.spacing
            return (episode["points_kept"] - 1) % POINTS
        # By reservoir sampling, wherever an attempt ends, each of its positions is equally likely to be the last kept.
        seen = episode["moves"] - episode["attempt_began"] + 1
        episode["next_restart_point"] = episode["attempt_began"] + int(min(seen / (1 - random.uniform()), 2.0**40))
        return 0

    def begin(self, episode: Any, max_moves: int, random: Random) -> int:
        """Begins the next attempt, and returns the place of its first position."""
        episode["attempts"], episode["attempt_began"] = episode["attempts"] + 1, episode["moves"]
        if not self.spacing:
            episode["next_restart_point"] = episode["moves"]
            return 0
        back = 1 + random.below(min(episode["points_kept"], POINTS))
        episode["next_restart_point"] = -1
        episode["last_move"] = min(episode["moves"] + (back + _BEYOND_THE_END) * self.spacing, max_moves)
        return (episode["points_kept"] - back) % POINTS
