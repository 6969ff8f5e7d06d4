import pytest

from qarena.render.history import Point
from qarena.render.verdicts import by_match, by_scores


def estimate(value, margin):
    return Point(0, value, None if margin is None else (value - margin, value + margin))


@pytest.mark.parametrize(
    ("scores", "headline"),
    [
        ({"a": (10, 3), "b": (15.1, 4)}, "b is better"),  # The intervals overlap, but the difference's margin is 5.
        ({"a": (10, 3), "b": (14.9, 4)}, "Too close to tell"),
        ({"a": (1, 0), "b": (1, 0)}, "Too close to tell"),
        ({"a": (9, None), "b": (1, 1)}, "Too close to tell"),
        ({"a": (9, 1), "b": (5, 1), "c": (1, 1)}, "a is best"),
        ({"a": (9, 1), "b": (5, 1), "c": (1, 20)}, "Too close to tell between a, c"),
    ],
)
def test_a_run_is_better_only_beyond_the_margin_of_the_difference(scores, headline):
    assert by_scores({name: estimate(*score) for name, score in scores.items()}, "score").headline == headline


@pytest.mark.parametrize(("high", "headline"), [(-20, "b is better"), (5, "Too close to tell")])
def test_a_match_is_told_from_the_side_of_its_winner(high, headline):
    pair = {"a": "a", "b": "b", "wins": 3, "draws": 1, "losses": 6, "gap": {"value": -90, "low": -160, "high": high}}
    verdict = by_match({"players": [{"name": "b", "rating": 90}, {"name": "a", "rating": 0}], "pairs": [pair]})
    evidence = f"In the match against a, b won 6, drew 1 and lost 3: a lead of 90 Elo ({-high} to 160)."
    assert verdict == (headline, evidence)
