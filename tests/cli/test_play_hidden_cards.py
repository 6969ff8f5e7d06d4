from tests.cli.test_play import play

KUHN = "tests.games.card_games:Kuhn"


def test_a_person_sees_the_same_whatever_the_other_player_holds():
    one, other = (
        play(KUHN, "random", "human", "--position", deal, "--seed", 1, typed="hint\nquit\n") for deal in ("KQ", "JQ")
    )
    assert one == other
    assert "Values by ismcts:200" in one
    assert "random (first) moves." in one
