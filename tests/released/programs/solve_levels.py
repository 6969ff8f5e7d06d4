"""Solves Sokoban levels, and reads the fields that the documentation of commit a480fe9 lists."""

import qarena

quiet = {"tournament_share": 0, "evaluation_games": 0}
easy, hopeless = qarena.solve("levels.xsb", time="10m", choose="1,3", improve=True, set=quiet, seed=1, in_process=True)
assert isinstance(easy, qarena.Solution)
assert (easy.level.number, easy.level.title, list(easy.level.rows)) == (1, "Corridor", ["######", "#@$ .#", "######"])
assert (easy.solved, easy.solution, easy.moves, easy.pushes, easy.shortest) == (True, "RR", 2, 2, True)
assert (hopeless.solved, hopeless.solution, hopeless.reason) == (False, None, "unsolvable")
assert hopeless.to_json().items() >= {"level": 3, "solved": False, "reason": "unsolvable"}.items()
