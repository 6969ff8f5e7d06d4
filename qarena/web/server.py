"""The HTTP server. It refuses to listen beyond loopback without a token."""

import errno
import socket

import uvicorn

from qarena.core.errors import InputError
from qarena.web.access_control import is_loopback
from qarena.web.app import make_app
from qarena.web.connection_owner import OwnerNotingProtocol
from qarena.web.run_catalog import RunCatalog


class WebServer:
    """It accepts connections from the moment it is made, and answers them once it runs."""

    def __init__(
        self,
        host: str,
        port: int,
        token: str | None,
        runs: str | None,
        redis: str | None = None,
        contained: bool = False,
    ) -> None:
        host = host.removeprefix("[").removesuffix("]")
        if token is not None and (not token or token != token.strip()):
            raise InputError("the token is empty, or begins or ends with a space: give another")
        if token is None and not is_loopback(host):
            raise InputError(f"other machines could reach {host!r}, so it needs a token: set QARENA_TOKEN or --token")
        catalog = RunCatalog(runs, redis)
        catalog.names()  # A wrong folder or Redis is reported before the server starts.
        self.folder = str(catalog.runs.root)
        config = uvicorn.Config(
            make_app(catalog, token, contained),
            http=OwnerNotingProtocol,
            ws="none",
            proxy_headers=False,  # They would let a client name another's address as its own.
            log_level="warning",
            timeout_graceful_shutdown=3,
        )
        self._uvicorn, self._socket = uvicorn.Server(config), _listen(host, port)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        """Serves until a signal arrives or `stop` is called."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use: choose another with --port, or 0 for any free one") from None
        raise InputError(f"cannot listen on {host}, port {port} ({error.strerror}): check --host and --port") from None
