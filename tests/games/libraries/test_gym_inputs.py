"""The spaces, masks, options and sources of chance that environments have."""

import random

import numpy as np
import pytest
from gymnasium import spaces

from qarena.core.errors import InputError, RulesFault
from qarena.core.random import seeded
from qarena.games.registry import make, resolve
from qarena.games.stepping import lacks_its_mask
from qarena.play.evaluation import evaluate
from tests.games.libraries.environments import Probe, probe
from tests.learning.helpers import make_task, trained_agent

SPACES = [
    spaces.MultiDiscrete([3, 2], start=[-1, 5]),
    spaces.MultiDiscrete([[2, 2], [3, 2]], dtype=np.int8),
    spaces.MultiBinary(3),
    spaces.Box(-2, 2, (2,), np.int32),
    spaces.Box(0, 1, (2, 2), bool),
    spaces.Tuple([spaces.Discrete(32), spaces.MultiBinary(2)]),
    spaces.Dict([("my place", spaces.Box(0, 3, (1,), int)), ("door", spaces.Dict(open=spaces.Discrete(2)))]),
]


def step(game, state, action):
    return game.sample_outcome(game.play(state, action)[0], None)


@pytest.mark.parametrize("space", [*SPACES, spaces.Box(0, 2**62, (30,), int)], ids=str)
def test_an_observation_is_read_as_python_prints_it_and_as_qarena_does(space):
    game = make(probe(observations=space))
    for seed in range(20):
        state = game.start(seeded(seed))
        assert {game.parse(text) for text in (str(Probe.seen), repr(Probe.seen), game.show(state))} == {state}


@pytest.mark.parametrize(
    "text",
    ["(np.int64(14), np.int64(10), np.int64(0))", "(14, 10, np.False_)", "[14 10  0]", "14,10,false", "[14.0,10,0]"],
)
def test_numpys_numbers_are_numbers(text):
    game = make("gym:Blackjack-v1")
    assert game.show(game.parse(text)) == "[14,10,0]"


def test_no_text_is_run_and_any_text_is_read_or_refused():
    game, chooser = make(probe(observations=SPACES[-1])), random.Random(0)
    words = [*"[](){},:-. 01", "'door'", "array", "OrderedDict", "np.True_", "exit()", "**", "None", "1e999", "\0"]
    for _ in range(2000):
        with pytest.raises(InputError, match=r'write {"door": {"open": 0 to 1}, "my place": \[0 to 3\]}'):
            game.parse("".join(chooser.choices(words, k=chooser.randrange(9))))


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_an_action_has_the_type_of_its_spaces_samples(space):
    game = make(probe(actions=space))
    start = game.start(seeded(0))
    assert {step(game, start, action).reward for action in start.legal()} == {1}


@pytest.mark.parametrize(
    ("space", "words"), [(spaces.Box(0, 255, (84, 84), np.uint8), "7,056 numbers"), (spaces.Text(3), "the kind Text")]
)
def test_a_space_that_no_table_can_hold_is_refused(space, words):
    with pytest.raises(InputError, match=words):
        make(probe(observations=space))


@pytest.mark.parametrize("mask", ["info", "late", "method", "observation"])
def test_a_mask_gives_the_legal_moves(mask):
    game = make(f"gym:QarenaTokens-v0(mask={mask})")
    state = step(game, game.start(seeded(0)), 1)
    assert (state.legal().tolist(), lacks_its_mask(state)) == ([0, 2], False)
    typed = game.parse(game.show(state))
    assert (typed.legal().tolist(), lacks_its_mask(typed)) == (
        ([0, 2], False) if mask == "observation" else ([0, 1, 2], True)
    )


@pytest.mark.parametrize(
    "mask", [[0, 1, 1, 0, 1], (np.int8([0, 1]), np.int8([1, 0, 1])), np.array([[0, 0, 0], [1, 0, 1]])]
)
def test_a_mask_of_several_parts_allows_their_combinations(mask):
    assert make(probe(actions=spaces.MultiDiscrete([2, 3]), mask=mask)).start(seeded(0)).legal().tolist() == [3, 5]


def test_a_mask_of_another_size_is_a_fault():
    with pytest.raises(RulesFault, match="the action mask has 2 flags, and not 3"):
        make(probe(actions=spaces.Discrete(3), mask=[1, 1]))


def test_what_was_stored_before_masks_counted_is_played_without_them():
    old, new = make("gym:Taxi-v4", version=1), make("gym:Taxi-v4")
    assert (old.facts().version, new.facts().version, make("gym:FrozenLake-v1").facts().version) == (1, 2, 1)
    assert len(new.start(seeded(0)).legal()) < len(old.start(seeded(0)).legal()) == 6


@pytest.mark.parametrize("source", ["random", "numpy", "reseeded", "space"])
def test_one_seed_gives_one_episode_whatever_the_environment_draws_from(source):
    game = make(f"gym:QarenaDice-v0(source={source})")

    def episode(seed, meanwhile=lambda: None):
        states = [game.start(seeded(seed))]
        for _ in range(5):
            meanwhile()
            states.append(step(game, states[-1], 0))
        return [state.observation for state in states]

    def generators():
        return random.getstate(), np.random.get_state()[1].tolist()

    before, first = generators(), episode(1)
    assert generators() == before
    assert episode(1, random.random) == episode(1, np.random.random) == first != episode(2)
    assert episode(1, lambda: game.start(seeded(3))) == first


@pytest.mark.parametrize(
    ("options", "given"),
    [
        *((f"flag={word}", (False, 1, "on", None)) for word in ("no", "OFF", "'False'", "n")),
        ("flag=None, mode=off, extra=off", (None, 1, "off", False)),
        ("size=1_000,extra=['a, b', (1,), [SF,2.5]]", (True, 1000, "on", ["a, b", (1,), ["SF", 2.5]])),
        ("extra={'a': (1, 2)},", (True, 1, "on", {"a": (1, 2)})),
    ],
)
def test_an_option_is_what_it_reads_like(options, given):
    make(f"{probe()}({options})")
    assert Probe.given == given


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("flag=flase", "flag = 'flase': it should be a valid boolean"),
        ("size=big", "size = 'big'"),
        ("size=1,size=2", "an option twice"),
        ("extra=[1,2", "names no game"),
        (f"extra={'[' * 999}{']' * 999}", "names no game"),
        ("extra={a}", "is no dictionary"),
    ],
    ids=lambda text: text[:20],
)
def test_an_option_that_is_not_clear_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        make(f"{probe()}({options})")


def test_spaces_in_a_list_make_no_other_game():
    assert resolve("gym:A-v0(desc = [ 'S F', 'FG' ])") == "gym:A-v0(desc=['S F','FG'])"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "score"),
    [("QarenaKing-v0", -3), ("QarenaTokens-v0", 8), ("FrozenLake-v1(desc=['SFH','FFF','HFG'],is_slippery=no)", 1)],
)
def test_the_best_score_is_learned(name, score):
    assert evaluate(trained_agent(make_task(f"gym:{name}"), 1000), 5).score == score
