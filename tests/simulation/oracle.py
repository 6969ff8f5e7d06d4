"""Checks the promises of docs/design/reliability.md against what the learners played and what Redis accepted."""

import traceback
from collections import Counter
from contextlib import contextmanager

from qarena.actors.failures import as_qarena_error
from qarena.core.errors import QarenaError
from qarena.store.redis import names, round_scripts, scripts
from tests.simulation.learner import HOT, SHARED_ROWS, CountingLearner, VisitTable

_WRITERS_SCRIPTS = {round_scripts.RESERVE, round_scripts.PUBLISH, round_scripts.CLAIM, round_scripts.FINISH}
_CLOCK_FAULTS = {"sleep_machine", "step_clock"}
_HARMLESS_FAULTS = {*_CLOCK_FAULTS, "scale", "stop", "flaky_network", "freeze_redis", "copy_folder"}
_STARTING_SECONDS = 1.5
"""A worker that is not yet known to be playing is ended without a sync."""
# Any reader may note its position and the time. Fields are sorted, as reading a hash can change their order.
_CONTENTS = """
local found = {}
for _, key in ipairs(KEYS) do
  if redis.call('TYPE', key).ok == 'hash' then
    local fields = redis.call('HKEYS', key)
    table.sort(fields)
    for _, field in ipairs(fields) do
      if field ~= 'last_reading' and field ~= 'skipped' then
        found[#found + 1] = {field, redis.call('HGET', key, field)}
      end
    end
  else
    found[#found + 1] = redis.call('DUMP', key)
  end
end
return found
"""


class BrokenPromise(BaseException):
    """It is no `Exception`, so that the product cannot catch it."""


def require(condition, complaint):
    if not condition:
        raise BrokenPromise(complaint)


def _files_in(place):
    return place.exists() and {path: path.is_file() and path.read_bytes() for path in place.rglob("*")}


class Oracle:
    def __init__(self, world):
        self._world = world
        self._learners, self._by_token = {}, {}
        self._published = {}
        """For each learner's row, its episodes in all after each sync that Redis accepted."""
        self._owed = {}
        """For each learner's row, the episodes that no fault so far excuses the table from holding."""
        self._checkpoints = {}
        self._issued, self._replaced, self._in_charge = {}, set(), []
        self._loss_pending = False
        self._resets = set()
        self._misled = set()
        """These learners may have read what Redis has lost since."""
        self._foreign = {}
        self.losses = 0

    @property
    def learners(self):
        return len(self._learners)

    def new_learner(self):
        row = SHARED_ROWS + len(self._learners)
        world, self._published[row] = self._world, [0]
        self._learners[row] = CountingLearner(
            world.scheduler, row, world.schedule.merges_beside_play, world.schedule.hot_rows, self._check_replica
        )
        return self._learners[row]

    def note_token(self, token, replica):
        [self._by_token[token]] = [row for row, learner in self._learners.items() if learner.table is replica]

    def note_accepted(self, sender, script, arguments):
        if script == "PUBLISH":
            token, earlier_syncs, episodes = arguments[0], arguments[1], arguments[8]
            row = self._by_token[token]
            if earlier_syncs + 1 == len(totals := self._published[row]):
                totals.append(totals[-1] + episodes)
                self._owed[row] = totals[-1]
        elif script == "REPLACE_TOKENS" and (token := arguments[3]) and token not in self._issued:
            self._replaced |= {earlier for earlier, worker in self._issued.items() if worker == arguments[2]}
            self._issued[token] = arguments[2]
        elif script == "TAKE_OVER" and sender not in self._in_charge:
            self._replaced |= set(self._in_charge)
            self._in_charge.append(sender)
        elif script == "RESET" and arguments[1] not in self._resets:
            self._resets.add(arguments[1])
            self._misled |= set(self._learners)
            if self._loss_pending:
                self._owed, self._loss_pending = {}, False

    def note_loss(self):
        """Redis may now have forgotten any sync or revocation, and the table may be restored once."""
        self._owed, self._replaced, self._in_charge, self._loss_pending = {}, set(), [], True
        self._misled |= set(self._learners)
        self.losses += 1

    def note_foreign(self, place):
        """The run must leave this place as it is now."""
        self._foreign[place] = _files_in(place)

    def note_damage(self, number):
        self._checkpoints[number] = None

    def sound_checkpoints(self):
        return [number for number in self._world.checkpoints.numbers() if self._checkpoints[number] is not None]

    @contextmanager
    def watching(self, sender, source, arguments):
        """A script of a worker or a coordinator that has been replaced must change nothing."""
        party = arguments[0] if source in _WRITERS_SCRIPTS else sender
        before = self._contents() if arguments and party in self._replaced else None
        yield
        require(before is None or before == self._contents(), f"{sender.name} wrote after it was replaced")

    def check_error(self, error):
        """The product survives a worker's `KeyError` or overdraft by replacing the worker, which would hide the bug."""
        if not isinstance(error, QarenaError) or ("than it had reserved" in str(error) and not self.losses):
            raise BrokenPromise("an unexpected error:\n" + "".join(traceback.format_exception(error)))
        return as_qarena_error(error)

    def check_table(self, visits, stats, what):
        """A table must be the sum of each learner's first few syncs, and its counters must be those of its rows."""
        self._check_visits(visits, what)
        episodes = sum(visits[row] for row in self._learners)
        counted = episodes, sum(visits[row] for row in range(SHARED_ROWS))
        require((stats.episodes, stats.moves) == counted, f"{what} has counters that disagree with its visits")
        require(episodes <= (self._world.schedule.episodes or episodes), f"{what} has more episodes than the budget")

    def check_checkpoints(self):
        """Each new checkpoint must be sound, and hold all that the one before it does."""
        numbers = self._world.checkpoints.numbers()
        require(len(numbers) <= self._world.schedule.keep_checkpoints + 2, f"checkpoints {numbers} have piled up")
        for number in numbers:
            if number not in self._checkpoints:
                visits = self._read_checkpoint(number)
                require(visits >= self._last_saved(), f"checkpoint {number} lacks play that an earlier one holds")
                self._checkpoints[number] = visits

    def check_end(self, status):
        schedule, [task] = self._world.schedule, status.tasks.values()
        for place, files in self._foreign.items():
            require(_files_in(place) == files, "the run has written outside its own folder")
        numbers = self.sound_checkpoints()
        require(numbers, "the finished run has no checkpoint")
        visits = self._read_checkpoint(numbers[-1])
        episodes = sum(visits[row] for row in self._learners)
        require(task.episodes == episodes, f"the status has {task.episodes} episodes, and the checkpoint {episodes}")
        require(episodes == (schedule.episodes or episodes), f"the run ended at {episodes} episodes")
        require(all(visits[row] >= owed for row, owed in self._owed.items()), "a sync that Redis accepted is lost")
        if set(self._world.struck) <= _HARMLESS_FAULTS:
            for row, learner in self._learners.items():
                starting = learner.history[learner.episodes].seconds < _STARTING_SECONDS
                require(visits[row] == learner.episodes or starting, "play is lost to faults that should cost nothing")
        require(task.seconds >= (schedule.seconds or 0), f"the run ended after {task.seconds} s")
        if set(self._world.struck) <= _CLOCK_FAULTS:
            require(not status.warnings, f"a sleep or a step of the clock is taken for a fault: {status.warnings}")
            played = sum(learner.history[learner.episodes].seconds for learner in self._learners.values())
            congested = schedule.least_log_bytes == 1  # With so small a log, workers mostly wait for compactions.
            require(
                congested or played >= (schedule.seconds or 0) / 2,
                f"the time budget was used up by {played:.1f} s of play",
            )

    def _check_visits(self, visits, what, owner=None):
        expected = Counter()
        for row, learner in self._learners.items():
            whole = learner is owner or visits[row] in self._published[row]
            require(whole, f"{what} holds a sync twice, in part, or out of turn")
            expected.update(learner.history[visits[row]].visits)
            if learner.hot_rows:
                hot = expected[HOT + row] = visits[HOT + row]
                require(hot in learner.history and hot >= visits[row], f"{what} has hot rows that lack a counted sync")
                require(learner is not owner or hot == learner.episodes, f"{what} has lost or doubled its own hot rows")
        require(visits == expected, f"{what} has visits that are not those of its syncs")

    def _check_replica(self, learner):
        if learner.row not in self._misled:
            held = learner.table.visits[learner.row]
            require(held == learner.episodes, f"a replica holds {held} of its own {learner.episodes} episodes")
            self._check_visits(learner.table.visits, "a replica", owner=learner)
        if period := self._world.schedule.sync_every:
            published = learner.history[self._published[learner.row][-1]]
            unsynced = learner.history[learner.episodes].seconds - published.seconds
            require(unsynced <= 5 * max(period, 1) + 1, f"a worker plays on with {unsynced:.1f} s unsynced")

    def _last_saved(self):
        return next((visits for visits in reversed(self._checkpoints.values()) if visits is not None), Counter())

    def _read_checkpoint(self, number):
        table = VisitTable()
        with self._world.checkpoints.open(number) as checkpoint:
            checkpoint.load_into(table)
        self.check_table(table.visits, checkpoint.stats, f"checkpoint {number}")
        return table.visits

    def _contents(self):
        table = self._world.table
        keys = [names.table_key(table.run, table.task, name) for name in scripts.KEY_NAMES if name != "readers"]
        return self._world.server.call("EVAL", _CONTENTS, len(keys), *keys)
