"""How the width and the steps follow a network's age: the millions of samples that it has learned from.

The age is stored with the weights. So no budget has to be known, and a run that is resumed or extended goes on as a
longer one would have.
"""

_FIRST_STEP, _SETTLING_AGE = 0.006, 2.0
_WIDENING_AGE, _WIDENING_POWER = 1.0, 0.4
_FIRST_BATCH, _LARGEST_BATCH, _BATCH_AGE = 32, 512, 0.1
_AVERAGED_SHARE = 0.15
_ROUNDS_TO_COUNT, _REACH_GROWTH, _AGEING_A_REACH = 0.5, 1.3, 2.0
_MOST_BOOST = 1.5
_LEAST_BOOST, _REACH_AT_FULL_STEPS = 0.6, 6.0
REPLAYED_ROUNDS, _MOST_SHRINKING = 2, 10


def blocks(age: float) -> int:
    """The width in blocks. It doubles when the age has grown about sixfold."""
    return int((1 + age / _WIDENING_AGE) ** _WIDENING_POWER)


def step_size(age: float, width_in_blocks: int) -> float:
    """All units' steps add up in the output, so a layer that is wide for its age takes smaller ones."""
    return _FIRST_STEP * (min(blocks(age) / width_in_blocks, 1) / (1 + age / _SETTLING_AGE)) ** 0.5


def batch_size(age: float, rows: int) -> int:
    """A young network gains more from many rough steps than from a few exact ones, unless its rows make steps dear."""
    return int(min(max(_FIRST_BATCH * (1 + age / _BATCH_AGE) ** 0.5, rows / 16), _LARGEST_BATCH))


def averaging(age: float, learned: float, replicas: int, chance: bool) -> float:
    """The share by which the served weights move towards the latest, after `learned` more of that age.

    The mean of several replicas has less noise to be rid of, so it is followed more closely, unless `chance` makes
    noise the limit even then.
    """
    haste = 2 if replicas > 1 and not chance else 1
    return min(1.0, learned * haste / (_AVERAGED_SHARE * age)) if age else 0.0


def ageing(replicas: int, rounds: int, chance: bool) -> float:
    """How many times as fast as one replica they age the table. In the first rounds most of them add little.

    It keeps in step with the momentum: a layer that is wide for what it has learned makes rounds swing.
    """
    others = replicas - 1
    counted = 1 + others * rounds / max(rounds + others * _ROUNDS_TO_COUNT, 1)
    return min(counted, _AGEING_A_REACH * reach(replicas, rounds) * boost(replicas, rounds, chance))


def reach(replicas: int, rounds: int) -> float:
    """How many times as far as the replicas' mean change the table goes, by a momentum of 1 - 1 / reach.

    N times as far is their sum. But momentum lags by as many rounds, which a young run cannot afford.
    """
    return min((1 + replicas) / 2, 1 + _REACH_GROWTH * rounds**0.5)


def boost(replicas: int, rounds: int, chance: bool) -> float:
    """Longer steps make up for some of the reach that a young run lacks. Far longer ones spoil a replica's play.

    With `chance` the limit is noise, which a long reach adds to, so the steps shorten as it grows.
    """
    if chance:
        return min(max(_REACH_AT_FULL_STEPS / reach(replicas, rounds), _LEAST_BOOST), 1.0)
    return min((1 + replicas) / 2 / reach(replicas, rounds), _MOST_BOOST)


def replay_window(size: int, replicas: int, recent: int) -> int:
    """How many of its latest positions a thread learns from: at least the `recent` ones of `REPLAYED_ROUNDS` rounds.

    Their targets come from the table as it was then, which many replicas leave behind sooner. But a few games
    alone would be learned by heart.
    """
    return min(max(size // min(replicas, _MOST_SHRINKING), recent, 1), size)
