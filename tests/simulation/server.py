"""A real Redis server that is told the simulated time, and that can lose what it holds."""

import socket

import hiredis

from qarena.store.redis import round_scripts, run_record, scripts

SCRIPT_NAMES = {
    **{source: name for module in (scripts, round_scripts) for name, source in vars(module).items() if name.isupper()},
    run_record._CLAIM: "CLAIM_RUN",
    run_record._BEAT: "BEAT",
    run_record._READ: "READ_RUN",
}

_TAKE_TIME = "local simulated_time = {0, 0} for i = 2, 1, -1 do simulated_time[i] = table.remove(ARGV) end\n"
_COPY_ALL = "for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', ARGV[1]) end"


class Server:
    """It speaks the protocol directly, which takes a fraction of the client library's time."""

    def __init__(self, path):
        self._socket, self._reader = socket.socket(socket.AF_UNIX), hiredis.Reader()
        self._socket.connect(str(path))
        self._digests, self._full = {}, False
        self.edits = {}
        """A test plants a fault in the scripts by mapping a piece of their text to its replacement."""

    def reset(self):
        self._digests = {}
        self.set_full(False)
        self.call("FLUSHALL")

    def close(self):
        self._socket.close()

    def call(self, *command):
        [reply] = self.pipeline([command])
        assert not isinstance(reply, Exception), reply
        return reply

    def pipeline(self, commands):
        self._socket.sendall(b"".join(map(hiredis.pack_command, commands)))
        replies = []
        while len(replies) < len(commands):
            if (reply := self._reader.gets()) is False:
                received = self._socket.recv(2**16)
                assert received, "the Redis server has ended"
                self._reader.feed(received)
            else:
                replies.append(reply)
        return replies

    def at_time(self, command, time):
        """Returns a command that does the same, but finds that Redis's TIME is `time`."""
        if command[0] != "EVAL":
            return command
        if (source := command[1]) not in self._digests:
            text = _TAKE_TIME + source.replace("redis.call('TIME')", "simulated_time")
            for old, new in self.edits.items():
                text = text.replace(old, new)
            self._digests[source] = self.call("SCRIPT", "LOAD", text)
        return ("EVALSHA", self._digests[source], *command[2:], int(time), int(time % 1 * 1e6))

    def set_full(self, full):
        self._full = full
        self.call("CONFIG", "SET", "maxmemory", int(full))

    def replicate(self):
        """Database 1 stands for a replica, which receives nothing after this moment."""
        full = self._full
        self.set_full(False)
        self.pipeline([("SELECT", 1), ("FLUSHDB",), ("SELECT", 0)])
        self.call("EVAL", _COPY_ALL, 0, 1)
        self.set_full(full)

    def promote_replica(self):
        self.call("SWAPDB", 0, 1)
