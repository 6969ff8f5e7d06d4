from qarena.runs.status import RunStatus, TaskStatus, newer_status


def status(session, resumes, updated_at, generation=""):
    tasks = {"game": TaskStatus(generation=generation)}
    return RunStatus(run="run", tasks=tasks, folder="", session=session, resumes=resumes, updated_at=updated_at)


def test_a_replaced_session_that_overwrites_the_folder_does_not_displace_its_successor():
    woken, successor = status("first", 0, updated_at=9), status("second", 1, updated_at=5)
    assert newer_status(woken, successor.to_json()).session == "second"
    assert newer_status(successor, woken.to_json()).session == "second"


def test_a_failure_recorded_without_redis_keeps_the_generation_of_the_last_heartbeat():
    stored = status("only", 0, updated_at=1).ended("failed", "Redis does not answer")
    chosen = newer_status(stored, status("only", 0, updated_at=2, generation="g").to_json())
    assert (chosen.state, chosen.error, chosen.tasks["game"].generation) == ("failed", "Redis does not answer", "g")


def test_an_end_in_the_folder_outranks_the_last_heartbeat():
    stored = status("only", 0, updated_at=1).ended("finished")
    assert newer_status(stored, status("only", 0, updated_at=2).to_json()).state == "finished"


def test_a_run_is_paused_while_every_unfinished_task_is_scaled_to_nothing():
    def status(*tasks):
        named = {str(number): task for number, task in enumerate(tasks)}
        return RunStatus(run="a", state="running", tasks=named, folder="", session="", updated_at=0)

    idle, done = TaskStatus(state="running", requested_workers=0), TaskStatus(state="finished")
    assert (status(idle, done).shown_state, status(idle, done).to_json()["paused"]) == ("paused", True)
    assert status(idle, TaskStatus(state="running")).shown_state == status(done).shown_state == "running"
    assert status(idle).ended("stopped").shown_state == "stopped"
