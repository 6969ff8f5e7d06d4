"""An S3 server on loopback, with dummy credentials for this process and its children."""

import os
from contextlib import contextmanager

import httpx
import pytest


@contextmanager
def s3_bucket():
    """Holds `s3://bucket`."""
    import s3fs
    from moto.server import ThreadedMotoServer

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        try:
            patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
            # All of moto's servers in one process share their contents.
            httpx.post(f"{os.environ['AWS_ENDPOINT_URL']}/moto-api/reset", trust_env=False).raise_for_status()
            s3fs.S3FileSystem.clear_instance_cache()
            s3fs.S3FileSystem().mkdir("bucket")
            yield
        finally:
            server.stop()
