"""Trains, resumes and queries a run, through the names that the documentation of commit a480fe9 lists."""

import qarena

seen = []
settings = {
    "running_mean": False,
    "learning_rate": 0.5,
    "learning_rate_decay": 0.9,
    "tournament_share": 0,
    "evaluation_games": 0,
}
run = qarena.train(
    "tic-tac-toe",
    name="demo",
    preset="classic",
    episodes=200,
    time="10m",
    seed=1,
    workers=1,
    threads=1,
    set=settings,
    runs="mine",
    in_process=True,
    progress=seen.append,
)
assert isinstance(run, qarena.Run) and run.name == "demo" and run.folder.endswith("demo")
assert isinstance(seen[-1], qarena.RunStatus)

qarena.resume("demo", episodes="1k", runs="mine", threads=1, in_process=True)
run = qarena.open_run("demo", runs="mine", redis=None)
status = run.wait(timeout=1)
assert (status.run, status.state, status.active, status.error) == ("demo", "finished", False, None)
assert run.stop(wait=True).to_json()["state"] == "finished" and isinstance(status.warnings, list)
assert run.remove_keys() == 0

task = run.status().tasks["tictactoe"]
assert (task.episodes, task.budget.episodes, task.progress, task.checkpoint) == (1200, 1200, 1, 2)
assert task.moves >= 5 * task.episodes and task.rows > 0 and not task.settled
assert (task.workers, task.pending, task.ratings, task.evaluation) == ([], [], [], None)
for field in ("seconds", "play_seconds", "sync_seconds", "sync_share", "unseen_share", "counts", "champion"):
    assert hasattr(task, field) and field in task.to_json(), field
assert [line["episodes"] for line in run.metrics() if line["kind"] == "checkpoint"] == [200, 1200]

agent = run.agent(game="tictactoe", checkpoint=1)
assert isinstance(agent, qarena.Agent)
assert sum(option.visits for option in agent.query("start").actions) == 200
answer = agent.query("XX.OO....", depth=1)
assert (answer.position, answer.terminal, answer.best, answer.value) == ("XX.OO....", False, "2", 1.0)
assert answer.grid[0] == ["X", "X", ""] and answer.to_json()["best"] == "2"
win = next(option for option in answer.actions if option.action == "2")
assert (win.q, win.reward, win.after) == (1.0, 1.0, "XXXOO....")
assert agent.query(win.after).result == "first"
assert agent.act("XX.OO....", 1, 0) == "2"
assert agent.act("start", depth=1, temperature=0.3) in set("012345678")

evaluation = run.evaluate(game="tictactoe", games=10, depth=1, seed=0)
assert 0 <= evaluation.score <= 1 and evaluation.headline
for opponent in ("random", "heuristic"):
    record = evaluation.to_json()["against"][opponent]
    assert record["wins"] + record["draws"] + record["losses"] == 10 and {"score", "interval"} <= record.keys()

for mistake in (lambda: agent.act("XXXOO...."), lambda: agent.query("XX......."), lambda: run.scale(2, game=None)):
    try:
        mistake()
    except qarena.InputError as error:
        assert isinstance(error, ValueError) and isinstance(error, qarena.QarenaError)
    else:
        raise AssertionError("a mistake was not refused")
