"""A cluster of three hosts that share a network and nothing else."""

import time

import pytest

from tests.chaos.hosts import hosts
from tests.live_runs import COUNTING_FLAGS, NIM, until

pytestmark = pytest.mark.slow

LEVEL = "######\n#@ $.#\n######\n"


def nodes_playing(task):
    return sorted(worker["node"] for worker in task["workers"] if worker["state"] == "playing")


def when(host, redis, condition):
    def look():
        status = host.status("demo", redis)
        assert status["state"] in ("starting", "running"), status
        return status if condition(status) else time.sleep(1)

    return until(look, seconds=900)


def visits(host, redis):
    answer = host.qarena_json("query", "demo", "tictactoe", "start", "--redis", redis)
    return sum(action["visits"] for action in answer["actions"])


def test_three_hosts_train_one_table_while_a_node_joins_and_another_dies():
    with hosts(3) as (head, doomed, late):
        redis = head.start_redis()
        head.start_ray(head, cpus=1)
        doomed.start_ray(head, cpus=1)
        (head.files / "mine.xsb").write_text(LEVEL)
        (head.files / "nim.py").write_text(NIM.read_text())
        job = ["tictactoe", "sokoban", "nim.py:Nim", "--levels", "mine.xsb", "--name", "demo", "--episodes", "1e12"]
        job += [*COUNTING_FLAGS, "--set=nim.preset=default"]
        head.qarena_json("train", *job, "--ray", "auto", "--redis", redis, "--detach")

        def training_on(*alive):
            wanted = [host.address for host in alive]
            return when(
                late, redis, lambda status: all(nodes_playing(task) == wanted for task in status["tasks"].values())
            )

        training_on(head, doomed)
        findings = head.qarena_json("doctor", "--ray", "auto", "--redis", redis)["findings"]
        assert [finding for finding in findings if doomed.address in finding["subject"]]
        late.start_ray(head, cpus=1)
        training_on(head, doomed, late)
        doomed.power_off()
        before = training_on(head, late)["tasks"]["tictactoe"]["episodes"]
        when(late, redis, lambda status: status["tasks"]["tictactoe"]["episodes"] > before)
        when(late, redis, lambda status: not any(task["pending"] for task in status["tasks"].values()))

        assert late.qarena_json("status", "demo", "--redis", redis)["state"] == "running"
        status = late.qarena_json("stop", "demo", "--redis", redis)
        assert status["state"] == "stopped"
        assert visits(late, redis) == visits(head, redis) == status["tasks"]["tictactoe"]["episodes"]
        assert late.qarena_json("query", "demo", "sokoban", "start", "--redis", redis)["best"] == "r"
        assert list((head.files / "runs/demo/checkpoints/tictactoe").iterdir())
        assert not (late.files / "runs").exists()


def test_a_worker_that_comes_back_after_its_replacement_started_is_refused():
    with hosts(2) as (head, far):
        redis = head.start_redis()
        head.start_ray(head, cpus=2)
        far.start_ray(head, cpus=1)
        job = ["tictactoe", "--name", "demo", "--time", "1h", "--workers", 3, *COUNTING_FLAGS]
        head.qarena_json("train", *job, "--ray", "auto", "--redis", redis, "--detach")

        def playing_on(*where):
            wanted = [host.address for host in where]
            return when(head, redis, lambda status: nodes_playing(status["tasks"]["tictactoe"]) == wanted)

        *_, cut_off = sorted(
            playing_on(head, head, far)["tasks"]["tictactoe"]["workers"], key=lambda worker: worker["node"]
        )
        far.sh("nft 'add table ip cut; add chain ip cut out { type filter hook output priority 0; }'")
        far.sh(f"nft add rule ip cut out ip daddr {head.address} drop")
        replaced = when(
            head, redis, lambda status: any("has not answered" in warning for warning in status["warnings"])
        )
        assert [worker["id"] for worker in replaced["tasks"]["tictactoe"]["pending"]] == [cut_off["id"]]
        head.qarena_json("scale", "demo", "--workers", 0, "--redis", redis)
        paused = when(head, redis, lambda status: not status["tasks"]["tictactoe"]["workers"])["tasks"]["tictactoe"]

        # Redis alone can be reached again, so Ray cannot end the worker before it has tried to write.
        client = f"redis-cli -h {head.address} -a only-for-this-test --no-auth-warning"
        head.start("sh", "-c", f"{client} monitor > commands")
        until(lambda: (head.files / "commands").exists() and (head.files / "commands").read_text())
        far.sh("nft insert rule ip cut out tcp dport 6379 accept")

        def tried_to_write():
            """Its first script may be a reservation or a commit, and it ends as soon as one is refused."""
            lines = (head.files / "commands").read_text().splitlines()
            return any(f" {far.address}:" in line and '"EVAL' in line for line in lines)

        until(tried_to_write)
        status = head.qarena_json("stop", "demo", "--redis", redis)
        assert visits(head, redis) == status["tasks"]["tictactoe"]["episodes"] == paused["episodes"]


def test_a_head_is_also_found_by_its_loopback_address():
    with hosts(1) as (head,):
        redis = head.start_redis()
        head.start_ray(head, cpus=1)
        job = ["tictactoe", "--episodes", 1000, *COUNTING_FLAGS]
        assert head.qarena_json("train", *job, "--ray", "localhost:6380", "--redis", redis)["state"] == "finished"


def test_a_full_disk_fails_the_run_clearly_and_it_resumes_once_there_is_room():
    with hosts(1, size="64m") as (host,):
        assert host.qarena("train", "tictactoe", "--name", "demo", "--episodes", 1000, *COUNTING_FLAGS).returncode == 0
        host.sh("cat /dev/zero > ballast || truncate -s -48K ballast")  # room for the status, and not for a checkpoint
        failed = host.qarena("resume", "demo", "--episodes", 200_000)
        assert failed.returncode == 1
        assert "the disk has no room" in failed.stderr
        assert "Traceback" not in failed.stderr
        answer = host.qarena_json("query", "demo", "tictactoe", "start")
        assert sum(action["visits"] for action in answer["actions"]) == 1000

        host.sh("rm ballast")
        status = host.qarena_json("resume", "demo")
        assert (status["state"], status["tasks"]["tictactoe"]["episodes"]) == ("finished", 201_000)


Q_LEARNING = """
from qarena.learning.kit import Blend, TabularAlgorithm


class Mine(TabularAlgorithm):
    q = Blend()
    step_size: float = 0.3
    epsilon = 0.5

    def update(self, step):
        td_target = step.reward + step.discount * self.q.max(step.next_rows)
        self.q.learn(step.row, self.step_size, td_target - self.q[step.row])
"""
OWN_ALGORITHM = ["tictactoe", "--set=algorithm=mine.py:Mine", "--set=tournament_share=0", "--set=evaluation_games=0"]


@pytest.fixture
def far_workers():
    """The head has the user's files and no CPU for a worker. The other host has the CPUs and none of the files."""
    with hosts(2) as (head, far):
        redis = head.start_redis()
        head.start_ray(head, cpus=0)
        far.start_ray(head, cpus=2)
        (head.files / "mine.py").write_text(Q_LEARNING)
        yield head, far, redis


def test_an_algorithms_file_reaches_a_host_that_does_not_have_it(far_workers):
    head, far, redis = far_workers
    job = [*OWN_ALGORITHM, "--name", "demo", "--time", "1h", "--workers", 2]
    head.qarena_json("train", *job, "--ray", "auto", "--redis", redis, "--detach")
    when(far, redis, lambda status: nodes_playing(status["tasks"]["tictactoe"]) == [far.address] * 2)
    when(far, redis, lambda status: status["tasks"]["tictactoe"]["episodes"] > 100_000)
    answer = far.qarena_json("query", "demo", "tictactoe", "XX.OO....", "--redis", redis)
    assert answer["value"] == pytest.approx(1, abs=0.01)
    status = far.qarena_json("stop", "demo", "--redis", redis)
    assert visits(head, redis) == status["tasks"]["tictactoe"]["episodes"]
    assert not (far.files / "mine.py").exists()


def test_a_sweep_of_an_own_algorithm_trains_on_another_host(far_workers):
    head, far, redis = far_workers
    job = [*OWN_ALGORITHM, "--name", "grid", "--vary=step_size=0,0.5", "--seeds", 2, "--episodes", 50_000]
    results = head.qarena_json("sweep", *job, "--ray", "auto", "--redis", redis)
    assert results["states"] == {f"grid-{number}": "finished" for number in (1, 2, 3, 4)}
    values = []
    for name in results["states"]:
        answer = head.qarena_json("query", name, "tictactoe", "start")
        assert sum(action["visits"] for action in answer["actions"]) == 50_000
        values.append(head.qarena_json("query", name, "tictactoe", "XO.......")["value"])
        assert far.address in head.qarena("logs", name).stdout
    assert sorted(values) == pytest.approx([0, 0, 1, 1], abs=0.1)
