"""Finds the temperatures of `easy` and `medium` by playing matches. `hard` is the table at temperature 0.

Strength falls as the temperature rises, so each is found by bisection on its logarithm:

1. The widest even spacing puts `easy` at a temperature so high that it plays at random, and `medium` halfway to `hard`.
2. Unless the user has chosen it, the gap is two thirds of that, which leaves `easy` a gap above random play.
3. `medium` is placed that far below `hard`, and `easy` that far below `medium`, in games against each other.
4. All are measured in fresh games, since those of the search flatter its choices.

A mixed strategy in a game whose tree can be listed needs no search by games. Its levels are placed exactly, so that
`medium` gives up a third of what random play would against `hard`, and `easy` two thirds.
"""

import math
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import combinations, pairwise
from statistics import fmean

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import mix, seeded
from qarena.core.watchdog import Watch
from qarena.play.agent import Agent
from qarena.play.choice import PlayOptions
from qarena.play.exploitability import cost_of_temperature, listed_tree
from qarena.play.levels import LEVEL_NAMES, Calibration, Difficulty, LevelGap
from qarena.play.players import Player, as_learned, baseline, yardsticks
from qarena.play.playouts import advance, choose, draw_start
from qarena.play.ratings import ELO, Trial, fit
from qarena.play.referee import Referee, Scores, letters_of, points_of
from qarena.play.standings import trial_of
from qarena.search.policy import LEVEL, policy

LEAST_GAP = 150
"""Levels that are closer than this many Elo points get a warning."""
GAMES, SOLO_GAMES = 2000, 500
FEWEST_GAMES, MOST_GAMES = 20, 1_000_000
WIDEST_GAP = 800

_USUAL_GAPS = 200, 400
"""The range of the default gap. Its lower end leaves room for the error of the search."""
_UNEVEN = 1.5
_MARGIN = 30
"""The range of temperatures reaches this factor beyond the usual differences between the values of moves."""
_ODDS = 0.001, 1000.0
"""The range of a mixed strategy's temperatures."""
_STEPS = 10
_FIRST_LOOK = 24
_CLEAR_Z = 3.5
_SAMPLED_GAMES, _SAMPLED_MOVES = 20, 200
_SEARCH, _CHECK = range(2)
_STAGES = 3 * _STEPS + 3 + len(LEVEL_NAMES)

Entry = float | str
"""A temperature, or a baseline's name."""
OnProgress = Callable[[int, int], None]


def calibrate_agent(
    agent: Agent, games: int | None = None, gap: float | None = None, seed: int = 0, progress: OnProgress | None = None
) -> Calibration:
    """`games` is the most that one comparison may take. `progress` is told how many steps are done, of how many."""
    games = games or (GAMES if agent.rules.facts.players > 1 else SOLO_GAMES)
    if not FEWEST_GAMES <= games <= MOST_GAMES:
        raise InputError(f"a calibration takes from {FEWEST_GAMES} to {MOST_GAMES:,} games a comparison, not {games:,}")
    if gap is not None and not (isinstance(gap, int | float) and 0 < gap <= WIDEST_GAP):
        raise InputError(f"the gap between levels is above 0 and at most {WIDEST_GAP} Elo points, not {gap!r}")
    if type(seed) is not int or not 0 <= seed < 2**63:
        raise InputError(f"a seed is a whole number from 0 to 2**63 - 1, not {seed!r}")
    matches = _TemperatureMatches(agent, seed, progress or (lambda done, total: None))
    trials = -(-games // agent.rules.facts.players)
    if agent.mixes and gap is None and listed_tree(agent.rules):
        return _by_cost(matches, trials)
    lowest, highest = _ODDS if agent.mixes else _temperature_range(agent, seed)

    def halfway(trials: int) -> float:
        return matches.bisect(
            lowest, highest, trials, lambda at, n: matches.lead(0, at, n) - matches.lead(at, highest, n)
        )

    def below(stronger: float, gap: float) -> float:
        wanted = 1 / (1 + math.exp(-gap / ELO))
        return matches.bisect(stronger or lowest, highest, trials, lambda at, n: matches.lead(stronger, at, n) - wanted)

    rough_trials = -(-trials // 4)
    widest = _elo(matches.lead(0, halfway(rough_trials), rough_trials))
    wanted = gap or float(np.clip(2 / 3 * widest, *_USUAL_GAPS))
    medium = below(0, wanted) if wanted < widest else highest
    if wanted < widest and _elo(matches.lead(medium, highest, trials)) > wanted:
        easy = below(medium, wanted)
    else:
        easy, medium = highest, halfway(trials)
    calibration = _measure(matches, (easy, medium, 0.0), trials)
    calibration.warnings = _warnings(calibration, gap, easy_is_random=easy == highest)
    if not calibration.warnings and easy > highest / _MARGIN:
        calibration.warnings = [
            "to be this far below medium, easy plays nearly at random: a smaller --gap gives more plausible mistakes"
        ]
    return calibration


class _TemperatureMatches:
    """Games between a table at any temperatures, and the baselines. None is played twice."""

    def __init__(self, agent: Agent, seed: int, progress: OnProgress) -> None:
        self.agent, self.rules, self._progress, self._done = agent, agent.rules, progress, 0
        self.referee = Referee(self.rules, seed)
        self._played: dict[tuple[Entry, Entry, int], list[Scores]] = {}
        self._player, self._solo_score = cache(self._make_player), cache(self._play_alone)
        progress(0, _STAGES)

    def scores(self, a: Entry, b: Entry, trials: int, phase: int) -> list[Scores]:
        """For each trial, the scores of `a` and `b` in each of its games."""
        played = self._played.setdefault((a, b, phase), [])
        played += [self._trial(a, b, phase, at) for at in range(len(played), trials)]
        return played[:trials]

    def lead(self, a: Entry, b: Entry, trials: int, phase: int = _SEARCH) -> np.ndarray:
        """The share of the points that `a` takes in each trial."""
        return np.array(list(map(points_of, self.scores(a, b, trials, phase))))

    def bisect(self, low: float, high: float, trials: int, excess: Callable[[float, int], np.ndarray]) -> float:
        """The temperature at which the mean of `excess` rises through 0. A step ends once its sign is clear."""
        for _ in range(_STEPS):
            middle, count = _rounded(math.sqrt(low * high)), min(_FIRST_LOOK, trials)
            while not _is_clear(samples := excess(middle, count)) and count < trials:
                count = min(2 * count, trials)
            low, high = (middle, high) if samples.mean() < 0 else (low, middle)
            self.step()
        return _rounded(math.sqrt(low * high))

    def step(self, last: bool = False) -> None:
        self._done = _STAGES if last else min(self._done + 1, _STAGES - 1)
        self._progress(self._done, _STAGES)

    def _make_player(self, entry: Entry) -> Player:
        if isinstance(entry, str):
            return baseline(self.rules, entry, self.agent)
        if self.agent.mixes:
            return as_learned("", self.agent, PlayOptions(temperature=entry))
        return Player("", policy(self.rules, LEVEL, self.agent.value_table.q_function(), entry))

    def _trial(self, a: Entry, b: Entry, phase: int, number: int) -> Scores:
        if self.rules.facts.players == 1:
            return [(self._solo_score(a, phase, number), self._solo_score(b, phase, number))]
        return self.referee.trial(self._player(a), self._player(b), (phase,), number, 0)

    def _play_alone(self, entry: Entry, phase: int, number: int) -> float:
        """Where a game has fixed starts, each trial draws one of them."""
        starts = self.referee.most_games(MOST_GAMES)
        return self.referee.solo_game(self._player(entry), (phase, number), mix(number) % starts, starts).scores[0]


def _by_cost(matches: _TemperatureMatches, trials: int) -> Calibration:
    cost = partial(cost_of_temperature, matches.agent)
    most = cost(_ODDS[1])

    def giving_up(share: float) -> float:
        return matches.bisect(*_ODDS, 1, lambda at, _: np.array([cost(at) - share * most]))

    # Where random play costs nothing, any temperatures will do that differ.
    temperatures = (giving_up(2 / 3), giving_up(1 / 3), 0.0) if most > 1e-6 else (2.0, 0.5, 0.0)
    calibration = _measure(matches, temperatures, trials)
    for level in calibration.levels.values():
        level.mean_score = round(-cost(level.temperature), 6) + 0.0
    if most <= 1e-6:
        calibration.warnings = ["the levels are equally strong: random moves lose nothing against this strategy"]
    return calibration


def _temperature_range(agent: Agent, seed: int) -> tuple[float, float]:
    """From one that hardly ever changes a move to one that ignores the values, judged by a sample of positions."""
    rules, random, regrets = agent.rules, seeded(seed), []
    starts = rules.definition.starts(rules.game)
    player = policy(rules, LEVEL, agent.value_table.q_function())
    for number in range(_SAMPLED_GAMES):
        state = starts[number % len(starts)] if starts else draw_start(rules, random)
        for _ in range(_SAMPLED_MOVES):
            with Watch(rules.facts.name):
                if not (actions := rules.legal(state)):
                    break
                best = choose(rules, player, state, random)
                scores = player.scores[: len(actions)]
                regrets += (scores.max() - scores).tolist()
                action = actions[random.below(len(actions))] if random.uniform() < 0.25 else best
                state = advance(rules, state, action, random)[0]
    small, large = np.quantile([regret for regret in regrets if 1e-6 < regret < math.inf] or [1.0], [0.05, 0.95])
    return _rounded(small / _MARGIN), _rounded(large * _MARGIN)


def _measure(matches: _TemperatureMatches, temperatures: tuple[float, ...], trials: int) -> Calibration:
    rules, results = matches.rules, Counter[Trial]()
    for weaker, stronger in combinations(range(len(temperatures)), 2):
        # Each pair has its own games, so that the trials are independent.
        for games in matches.scores(temperatures[stronger], temperatures[weaker], trials, _CHECK + weaker + stronger):
            results[trial_of(stronger, weaker, letters_of(games))] += 1
        matches.step()
    ratings, levels, gaps = fit(len(temperatures), results, turns=rules.facts.players == 2), {}, []
    for at, (name, temperature) in enumerate(zip(LEVEL_NAMES, temperatures, strict=True)):
        few = -(-trials // 4)
        against = {one: round(matches.lead(temperature, one, few, _CHECK).mean(), 3) for one in yardsticks(rules)}
        levels[name] = Difficulty(temperature=temperature, rating=ratings.gap(at, 0).value, against=against)
        if rules.facts.players == 1:
            scores = [games[0][0] for games in matches.scores(temperature, "random", few, _CHECK)]
            levels[name].mean_score = fmean(scores) if "mean_score" in matches.referee.figures(scores) else None
        matches.step(last=name == LEVEL_NAMES[-1])
    for (weaker, lower), (stronger, upper) in pairwise(enumerate(LEVEL_NAMES)):
        score = matches.lead(temperatures[stronger], temperatures[weaker], trials, _CHECK + weaker + stronger).mean()
        gaps.append(LevelGap(lower=lower, upper=upper, score=round(score, 3), **dict(ratings.gap(stronger, weaker))))
    return Calibration(game=rules.facts.name, levels=levels, gaps=gaps, games=trials * rules.facts.players)


def _warnings(calibration: Calibration, asked: float | None, easy_is_random: bool) -> list[str]:
    """A gap counts as the lesser of the fitted one and the one that the pair's own games show."""
    narrow, wide = sorted(min(gap.value, _elo(np.array([gap.score] * calibration.games))) for gap in calibration.gaps)
    least, apart = asked or LEAST_GAP, f"the levels are only {max(narrow, 0):.0f} Elo apart"
    if easy_is_random and narrow < least:
        return [
            f"{apart}, not {least:.0f}, and can be no further: easy already moves at random, except to win at once. "
            f"Either {calibration.game} has too many draws or too much luck for that, or the table needs more training"
        ]
    if narrow < min(LEAST_GAP, least / _UNEVEN if asked else least) or wide > _UNEVEN * max(narrow, 0):
        return [f"the search missed its aim, and the gaps are {narrow:.0f} and {wide:.0f} Elo: give it more --games"]
    return []


def _elo(points: np.ndarray) -> float:
    """The rating gap that a share of the points stands for. Half a trial is added to each side to keep it finite."""
    return ELO * math.log((points.sum() + 0.5) / (len(points) - points.sum() + 0.5))


def _is_clear(samples: np.ndarray) -> bool:
    """The variance is taken as if one sample had been off by 1, since a few equal results say little about it."""
    return bool(abs(samples.mean()) > _CLEAR_Z * math.sqrt((samples.var() + 1 / len(samples)) / len(samples)))


def _rounded(temperature: float) -> float:
    return float(f"{temperature:.3g}")
