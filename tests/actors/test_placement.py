from dataclasses import replace

import pytest

from qarena.actors.placement import Demand, Node, plan_cluster, plan_machine

TUPLES = Demand(threaded=True, table_bytes=10**9)
EXACT = Demand(threaded=False, table_bytes=0)
LEVELS = replace(EXACT, divisible=True)
ALL_FOUR = {"tictactoe": EXACT, "connect4": TUPLES, "2048": TUPLES, "sokoban": LEVELS}


def threads(plan):
    return [[slot.threads for slot in slots] for slots in plan.values()]


@pytest.mark.parametrize(
    ("demands", "cores", "expected"),
    [
        ([TUPLES], 8, [[8]]),
        ([EXACT], 8, [[1]]),
        ([LEVELS], 3, [[1, 1, 1]]),
        ([replace(TUPLES, workers=2)], 8, [[4, 4]]),
        ([replace(TUPLES, workers=3)], 2, [[1, 1, 1]]),
        ([replace(TUPLES, threads=3)], 8, [[3]]),
        ([replace(EXACT, threads=3, workers=2)], 8, [[1, 1]]),
        ([replace(TUPLES, workers=0)], 8, [[]]),
        (ALL_FOUR.values(), 2, [[1], [1], [1], [1]]),
        (ALL_FOUR.values(), 10, [[1], [4], [4], [1]]),
    ],
)
def test_a_machine_shares_its_cores(demands, cores, expected):
    assert threads(plan_machine({str(index): demand for index, demand in enumerate(demands)}, cores)) == expected


@pytest.mark.parametrize("cpus", [0.5, 1, 2, 3, 4, 7, 64])
@pytest.mark.parametrize("asked", [None, 3])
def test_every_node_with_cpus_gets_a_worker_for_each_task_and_they_all_fit(cpus, asked):
    demands = {name: replace(demand, threads=asked) for name, demand in ALL_FOUR.items()}
    plan = plan_cluster(demands, [Node("head", 0), Node("a", cpus), Node("b", 4)])
    assert all([slot.node for slot in slots] == ["a", "b"] for slots in plan.values())
    reserved = [slots[0].cpus for slots in plan.values()]
    assert sum(reserved) <= cpus
    assert all(0 < share < 1 or share == int(share) for share in reserved)


def test_a_node_that_joins_leaves_the_other_slots_as_they_were():
    before = plan_cluster(ALL_FOUR, [Node("a", 8)])
    after = plan_cluster(ALL_FOUR, [Node("a", 8), Node("b", 2)])
    assert all(after[name][:1] == before[name] for name in ALL_FOUR)


def test_a_lone_collection_of_levels_takes_every_cpu_of_a_cluster():
    (slots,) = plan_cluster({"sokoban": LEVELS}, [Node("head", 0), Node("a", 0.5), Node("b", 2.5)]).values()
    assert [(slot.node, slot.cpus) for slot in slots] == [("a", 0.5), ("b", 1), ("b", 1)]


def test_counted_workers_ask_for_real_cpus_anywhere():
    (slots,) = plan_cluster({"2048": replace(TUPLES, workers=4)}, [Node("a", 8), Node("b", 8)]).values()
    assert [(slot.node, slot.threads, slot.cpus) for slot in slots] == [(None, 4, 4)] * 4


def test_a_cluster_without_cpus_is_asked_for_one():
    (slots,) = plan_cluster({"2048": TUPLES}, [Node("head", 0)]).values()
    assert [(slot.node, slot.cpus) for slot in slots] == [(None, 1)]
