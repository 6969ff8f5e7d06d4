"""The standing tournament of a run: each new checkpoint meets the baselines, the champion and earlier checkpoints."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

from qarena.core.errors import QarenaError
from qarena.core.random import mix
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.players import BASELINES, Player, as_learned, baseline, pausing, yardsticks
from qarena.play.ratings import Trial, fit
from qarena.play.referee import Referee, Scores, letters_of
from qarena.play.sequential_test import Decision
from qarena.play.standings import trial_of

VERSION = 1
MOST_RATED = 40
"""Beyond this many checkpoints, old neighbours of like strength are rated as one."""

_RATED_GAMES, _GAMES_IN_PYTHON, _SOLO_TRIALS = 200, 40, 40
_EARLIER = 2
_RESAMPLES = 400
_GATES_KEPT = 100

Entrant = int | str
"""A checkpoint's number, or a baseline's name."""


class Ladder:
    """Its `state` is JSON, and holds all that it needs to go on."""

    def __init__(self, task: Task, seed: int, state: dict[str, Any] | None = None) -> None:
        state = state or {"version": VERSION, "champion": None, "results": [], "gates": [], "ratings": []}
        if state["version"] > VERSION:
            raise QarenaError(f"these ratings have format {state['version']}, from a newer qarena: upgrade it")
        self._rules, self._seed = task.rules, seed
        self.champion: int | None = state["champion"]
        self._results: dict[tuple[int, Entrant], Counter[str]] = {
            (row["checkpoint"], row["against"]): Counter(row["trials"]) for row in state["results"]
        }
        self._gates: list[dict[str, Any]] = list(state["gates"])
        self._ratings: list[dict[str, Any]] = list(state["ratings"])

    def state(self) -> dict[str, Any]:
        results = [
            {"checkpoint": checkpoint, "against": against, "trials": dict(sorted(trials.items()))}
            for (checkpoint, against), trials in self._results.items()
        ]
        gates, champion = self._gates[-_GATES_KEPT:], self.champion
        return {"version": VERSION, "champion": champion, "ratings": self._ratings, "gates": gates, "results": results}

    def enter(
        self,
        checkpoint: int,
        open_agent: Callable[[int], Agent],
        earlier: Sequence[int],
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        """`earlier` are the checkpoints that can still be opened; at most two tables are open at a time.

        `pause` is called between games, or moves where they are slow. It may sleep, or raise, which spoils the ladder.
        """
        agent, referee = open_agent(checkpoint), Referee(self._rules, self._seed)
        games = _CheckpointGames(referee, checkpoint, as_learned("", agent), self._results, pause)
        others = [number for number in earlier if number != self.champion]
        for number in sorted(others, key=lambda number: mix(mix(self._seed ^ checkpoint) ^ number))[:_EARLIER]:
            with suppress(FileNotFoundError):  # Retention does not wait for these, which is why they come first.
                games.play_rated(number, as_learned("", open_agent(number)))
        for name in yardsticks(self._rules):
            games.play_rated(name, baseline(self._rules, name, agent))
        if self.champion is None or self.champion not in earlier:
            self.champion = checkpoint
        else:
            decision = games.challenge(self.champion, as_learned("", open_agent(self.champion)))
            self._gates.append({"checkpoint": checkpoint, "against": self.champion, **decision._asdict()})
            self.champion = checkpoint if decision.wins else self.champion
        self._merge_neighbours({self.champion, *earlier})
        self._rate()

    def _merge_neighbours(self, spared: set[int]) -> None:
        """A dropped checkpoint's games go to its neighbour, because they tie the newest ratings to `random`."""
        ratings = {row["checkpoint"]: row["rating"] for row in self._ratings if row["checkpoint"] is not None}
        neighbours = [pair for pair in pairwise(sorted(ratings)) if spared.isdisjoint(pair)]
        if len(ratings) < MOST_RATED or not neighbours:
            return
        old, successor = min(neighbours, key=lambda pair: abs(ratings[pair[0]] - ratings[pair[1]]))
        for checkpoint, against in [key for key in self._results if old in key]:
            trials = self._results.pop((checkpoint, against))
            key = successor if checkpoint == old else checkpoint, successor if against == old else against
            if key[0] != key[1]:
                self._results.setdefault(key, Counter()).update(trials)

    def _rate(self) -> None:
        met = {entrant for key in self._results for entrant in key}
        entrants: list[Entrant] = [*(name for name in BASELINES if name in met), *sorted(met.difference(BASELINES))]
        trials: Counter[Trial] = Counter()
        for (checkpoint, against), counts in self._results.items():
            for letters, times in counts.items():
                trials[trial_of(entrants.index(checkpoint), entrants.index(against), letters)] += times
        ratings = fit(len(entrants), trials, turns=self._rules.facts.players == 2, resamples=_RESAMPLES)
        rows: list[dict[str, Any]] = []
        for at, entrant in enumerate(entrants):
            name, number = (entrant, None) if isinstance(entrant, str) else (f"checkpoint {entrant}", entrant)
            rows.append({"name": name, "checkpoint": number, **ratings.row(at, entrants.index("random"))})
        self._ratings = sorted(rows, key=lambda row: -row["rating"])


class _CheckpointGames:
    """One checkpoint's games. A trial is a rotation of the seats, or in a solo game a seed or start for both."""

    def __init__(
        self,
        referee: Referee,
        checkpoint: int,
        player: Player,
        results: dict[tuple[int, Entrant], Counter[str]],
        pause: Callable[[], None],
    ) -> None:
        self._referee, self._checkpoint, self._player = referee, checkpoint, pausing(referee.rules, player, pause)
        self._results, self._pause = results, pause

    def play_rated(self, entrant: Entrant, opponent: Player) -> None:
        rules = self._referee.rules
        seats, games = rules.facts.players, _RATED_GAMES if rules.definition.compiled else _GAMES_IN_PYTHON
        trials = self._referee.most_games(games // seats if seats > 1 else _SOLO_TRIALS)
        list(self._scores(entrant, opponent, trials))

    def challenge(self, champion: int, opponent: Player) -> Decision:
        return self._referee.challenge(partial(self._scores, champion, opponent))

    def _scores(self, entrant: Entrant, opponent: Player, trials: int) -> Iterator[Scores]:
        referee, results = self._referee, self._results.setdefault((self._checkpoint, entrant), Counter())
        stream = self._checkpoint, entrant if isinstance(entrant, int) else -1 - BASELINES[entrant]
        for number in range(trials):
            self._pause()
            games = referee.trial(self._player, opponent, stream, number, trials)
            results[letters_of(games)] += 1
            yield games
