"""Holds tournaments, and reads the fields that the documentation of commit a480fe9 lists."""

import qarena

players = ["exact@best", "exact.qarena:bare", "random"]
result = qarena.tournament("tictactoe", *players, games=10, opening=1, seed=1, save="mine.jsonl", in_process=True)
assert isinstance(result, qarena.Tournament)
assert (result.anchor, result.opening, result.seed) == ("random", 1, 1)
assert result.first_move.low <= result.first_move.value <= result.first_move.high
assert sorted(player.name for player in result.players) == sorted(players)
assert result.players[0].rating >= result.players[1].rating >= result.players[2].rating
assert all(player.low <= player.rating <= player.high for player in result.players)
assert {"players", "pairs", "anchor", "first_move", "opening", "seed"} <= result.to_json().keys()

pair = result.pairs[0]
assert [pair.a, pair.b] == players[:2] == [result.players[place].name for place in pair.places]
assert pair.wins + pair.draws + pair.losses == 10 and 1 <= pair.distinct <= 10
assert pair.gap.low <= pair.gap.value <= pair.gap.high
assert set(pair.from_start) == {"first", "second"} and pair.score_gap is None

result = qarena.tournament("tictactoe", "heuristic", "random", first_to=1, matches=3, in_process=True)
matches = result.pairs[0].matches
assert matches.wins + matches.draws + matches.losses == 3

result = qarena.tournament("2048", "tiles", "random", games=4, in_process=True)
assert all(player.mean_score.value > 0 and player.mean_max_tile.value >= 8 for player in result.players)
assert result.pairs[0].score_gap.low <= result.pairs[0].score_gap.high
