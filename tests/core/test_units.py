from contextlib import suppress
from random import Random

import pytest

from qarena.core.errors import InputError, unknown
from qarena.core.units import MAX_COUNT, parse_count, parse_duration


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("90s", 90),
        ("10m", 600),
        ("2h", 7200),
        ("1h30m", 5400),
        (" 1.5 MIN ", 90),
        ("500ms", 0.5),
        ("45", 45),
        (2.5, 2.5),
    ],
)
def test_durations(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize(
    ("typed", "count"),
    [("50000", 50_000), ("50k", 50_000), ("2M", 2 * 10**6), ("1e6", 10**6), ("1,000", 1000), ("1.1k", 1100), (3.0, 3)],
)
def test_counts(typed, count):
    assert parse_count(typed) == count


@pytest.mark.parametrize("typed", ["", "0", "-5", "nan", "inf", "1e99", "ten", "1,5", "1 2", "5x", True, None])
@pytest.mark.parametrize("parse", [parse_count, parse_duration])
def test_anything_else_is_refused_with_an_example(parse, typed):
    with pytest.raises(InputError, match="write it like"):
        parse(typed)


def test_a_count_is_never_rounded():
    with pytest.raises(InputError):
        parse_count("1.0005k")
    assert parse_count(str(MAX_COUNT - 1)) == MAX_COUNT - 1


@pytest.mark.parametrize("parse", [parse_count, parse_duration])
def test_any_text_is_refused_or_in_range(parse):
    random, read = Random(1), []
    for _ in range(5000):
        with suppress(InputError):
            read.append(parse("".join(random.choices("0159.e+-,_ kmsh²٣", k=random.randint(1, 6)))))
    assert len(read) > 100
    assert 0 < min(read) <= max(read) <= MAX_COUNT


def test_an_unknown_name_gets_a_suggestion_or_the_choices():
    assert "did you mean 'connect4'?" in str(unknown("game", "Conect4", ["2048", "connect4"]))
    assert "choose from 2048, connect4" in str(unknown("game", "chess", ["2048", "connect4"]))
