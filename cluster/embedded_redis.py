"""fakeredis as a server process, for machines without Redis.

Its own TCP server lets every local user in, reads values line by line and can fail on a long reply. This one puts the
same engine behind a socket file.
"""

import sys
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from typing import Any

from fakeredis import FakeRedisConnection, FakeServer
from fakeredis._clients._tcp_server import encode_reply
from redis import RedisError

# The engine copies what it has yet to parse once for each argument, so larger reads are slower.
_READ_BYTES = 128 * 1024
_ENGINE = FakeServer()


class _Client(BaseRequestHandler):
    def handle(self) -> None:
        connection = FakeRedisConnection(server=_ENGINE, protocol=2)
        engine: Any = connection.get_socket()
        with suppress(ConnectionError):
            while request := self.request.recv(_READ_BYTES):
                engine.sendall(request)
                while not engine.responses.empty():
                    try:
                        reply = connection.read_response()
                    except RedisError as error:
                        reply = error
                    # As if nested, a value goes out with its length, and is not searched for line ends.
                    long = isinstance(reply, bytes) and len(reply) > 64
                    self.request.sendall(encode_reply(reply, engine._client_info.protocol_version, nested=long))
        connection.disconnect()


class _Server(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128


if __name__ == "__main__":
    _Server(sys.argv[1], _Client).serve_forever()
