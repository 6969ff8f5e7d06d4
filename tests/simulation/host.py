"""A `Host` that behaves as Ray does: workers start after a while, answer a poll later, and may outlive a kill."""

from qarena.actors.failures import WorkerDied
from qarena.actors.worker import Worker


class SimulatedHost:
    def __init__(self, scheduler, network):
        self._scheduler, self._network = scheduler, network
        self.handles = []

    def nodes(self):
        return ()

    def start(self, task, config, slot, command):
        process = self._scheduler.new_process("worker")
        self._scheduler.log("starts", process.name, config.token)
        handle = SimulatedHandle(self._scheduler, process)
        self.handles.append(handle)

        def run():
            handle.worker = Worker(config, self._network.connect, "simulated")
            handle.worker.command = command
            handle.worker.run()

        self._scheduler.spawn(run, process, self._scheduler.random.uniform(0, 0.5))
        return handle

    def kill_all(self):
        for handle in self.handles:
            handle.kill()


class SimulatedHandle:
    def __init__(self, scheduler, process):
        self._scheduler, self.process = scheduler, process
        self.worker = self._answer = None

    def poll(self, command):
        if self.process.dead:
            raise WorkerDied("its process ended")
        answer, self._answer = self._answer, None
        if self.worker and self._scheduler.now >= self._unreachable_until:
            self.worker.command, self._answer = command, self.worker.checked_report()
        return answer

    def obstacle(self):
        return None

    def kill(self):
        """A worker that cannot be reached goes on for a while after it comes back."""
        scheduler = self._scheduler
        delay = max(self._unreachable_until - scheduler.now, 0) + scheduler.random.choice([0, 0, 0.1, 3])
        scheduler.spawn(lambda: setattr(self.process, "dead", True), scheduler.outside, delay)

    @property
    def _unreachable_until(self):
        return max(self.process.frozen_until, self.process.cut_off_until)
