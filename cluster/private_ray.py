"""Starts a Ray that talks to nothing but loopback, or joins the user's cluster.

Ray reads some of its switches when it is imported, so these functions must be a process's first use of it.
"""

import logging
import os
import secrets
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tenacity import retry, stop_after_attempt

from qarena.core.errors import InputError, QarenaError
from qarena.runs.memory_needs import usable_memory

_OBJECT_STORE_BYTES = 200 * 2**20  # Tables travel through Redis, so the object store can be small.
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, workers would start in a temporary copy of the project.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# Despite its name this works on Linux too: Ray then neither looks for an outward route nor listens on one.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_DRIVER: dict[str, Any] = {"namespace": "qarena", "log_to_driver": False, "logging_level": logging.ERROR}
# The API server asks cloud metadata addresses who hosts it, even with statistics and the dashboard off.
# The other two are a Python process each, for an autoscaler and a log relay that a private Ray does not use.
_UNWANTED_SERVICES = ("start_api_server", "start_monitor", "start_log_monitor")
# Nothing reads a private Ray's metrics, and gathering them takes from the workers' cores.
_NO_METRICS = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0, "event_stats": False}


def start_ray(scratch: Path, cpus: int, preload: Sequence[str] = ()) -> str:
    """Starts a one-node Ray as children of this process, connects to it, and returns its address.

    Ray starts a Python process for each of `cpus` ahead of need, and these import the modules in `preload` meanwhile.
    """
    for name in [name for name in os.environ if name.startswith("RAY_")]:  # They describe some other cluster.
        del os.environ[name]
    _configure(_QUIET | _LOOPBACK | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)})
    try:
        return _start_node(scratch, cpus, preload)
    except Exception as error:
        raise QarenaError(f"Ray did not start: {error} {_raylet_errors(scratch)}".strip()) from error


@retry(stop=stop_after_attempt(2), reraise=True)  # On a busy machine, start-up can miss Ray's fixed time limits.
def _start_node(scratch: Path, cpus: int, preload: Sequence[str]) -> str:
    import ray
    from ray._private.accelerators import get_all_accelerator_resource_names
    from ray._private.node import Node

    ray.shutdown()  # A failed attempt may have left processes behind.
    for service in _UNWANTED_SERVICES:
        delattr(Node, service)  # This raises if Ray has renamed the method, so that the service never starts unnoticed.
        setattr(Node, service, lambda *_, **__: None)
    ray.init(
        address="local",
        num_cpus=cpus,
        num_gpus=0,
        # If Ray finds an accelerator, it may ask a cloud's metadata service for its type.
        resources=dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0.0),
        include_dashboard=False,
        _memory=usable_memory(),  # By default Ray offers only what is free now, and workers would wait for more.
        object_store_memory=_OBJECT_STORE_BYTES,
        _temp_dir=str(scratch),
        _system_config={**_NO_METRICS, "preload_python_modules": list(preload)},
        **_DRIVER,
    )
    return str(ray.get_runtime_context().gcs_address)


def _raylet_errors(scratch: Path) -> str:
    return "".join(log.read_text(errors="replace")[-1000:] for log in scratch.glob("session_latest/logs/raylet.err"))


def check_address(address: str) -> None:
    """Refuses at once an address that Ray would keep trying for minutes."""
    if address == "auto":
        return
    if "://" in address:
        raise InputError("--ray takes the head's HOST:PORT, or `auto`, on a machine of the cluster; not a URL")
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError("no port")
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError:
        raise InputError(f"--ray {address!r} is not an address: write HOST:PORT, or `auto`") from None
    except OSError as error:
        raise InputError(f"no Ray answers at {address} ({error}): check the address, and that its head is up") from None


def join_ray(address: str) -> None:
    """Connects to a cluster of which this machine is a node."""
    _configure(_QUIET | (_LOOPBACK if address.startswith(("127.", "localhost:")) else {}))
    import ray

    try:
        ray.init(address=address, **_DRIVER)
    except Exception as error:
        raise InputError(
            f"could not join the Ray at {address}: {error} "
            "(this machine must be one of its nodes, with the same versions and RAY_AUTH_TOKEN)"
        ) from error


def _configure(switches: dict[str, str]) -> None:
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before its switches were set")
    os.environ.update(switches)
