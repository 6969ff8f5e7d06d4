"""Remote stores, each on a local server or a stand-in that behaves as its own does."""

import asyncio
import threading

import asyncssh
import fsspec
import pytest
import s3fs
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

import qarena
from qarena.store.disk.runs import Runs
from qarena.store.disk.storage_path import StoragePath
from tests.live_runs import COUNTING, first_move_visits
from tests.s3_server import s3_bucket


class Blob(AbstractBufferedFile):
    """Like adlfs's file, it commits its blocks when it is closed or collected, and ignores `autocommit`."""

    def _initiate_upload(self):
        self.blocks = []

    def _upload_chunk(self, final=False):
        self.blocks.append(self.buffer.getvalue())
        if final:
            self.fs.blobs[self.path] = b"".join(self.blocks)


class BlobStore(AbstractFileSystem):
    protocol, async_impl, blobs = "blobs", True, None

    def _open(self, path, mode, **options):
        return Blob(self, path, mode, block_size=2)


@pytest.fixture
def sftp(tmp_path, monkeypatch):
    """The URL of a folder on an SFTP server, whose password is in fsspec's configuration."""

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return password == "sesame"

    async def listen():
        keys = [asyncssh.generate_private_key("ssh-ed25519")]
        return await asyncssh.listen("127.0.0.1", 0, server_factory=Server, server_host_keys=keys, sftp_factory=True)

    monkeypatch.setitem(
        fsspec.config.conf, "sftp", {"password": "sesame", "allow_agent": False, "look_for_keys": False}
    )
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"sftp://user@127.0.0.1:{server.get_port()}{tmp_path}"
    loop.call_soon_threadsafe(server.close)


def fail_to_write(path):
    with pytest.raises(ZeroDivisionError), path.writing() as file:
        file.write(b"half")
        file.write(bytes(1 // 0))


def test_a_store_that_commits_on_close_never_shows_half_a_file(monkeypatch):
    monkeypatch.setattr(BlobStore, "blobs", {})
    fsspec.register_implementation("blobs", BlobStore, clobber=True)
    path = StoragePath.at("blobs://container/file")
    with path.writing() as file:
        file.write(b"whole")
    fail_to_write(path)
    assert BlobStore.blobs == {"container/file": b"whole"}


def test_a_run_trains_and_is_read_over_sftp(sftp, tmp_path):
    run = qarena.train("tictactoe", name="demo", episodes=100, set=COUNTING, runs=sftp, in_process=True)
    assert (first_move_visits(run), Runs(sftp).names()) == (100, ["demo"])
    assert run.metrics() == qarena.open_run(tmp_path / "demo").metrics() != []
    path = StoragePath.at(f"{sftp}/other/file")
    path.write(b"whole")
    fail_to_write(path)
    assert (path.read(2), StoragePath.at(f"{sftp}/other").children()) == (b"ole", ["file"])


def test_retention_removes_the_killed_uploads_of_its_own_folder_only():
    with s3_bucket():
        s3, checkpoints = s3fs.S3FileSystem(), Runs("s3://bucket").folder("demo").checkpoints("nim")
        for key in ("demo/checkpoints/nim/000001.qck", "demo/checkpoints/nim2/000001.qck"):
            s3.call_s3("create_multipart_upload", Bucket="bucket", Key=key)
        fail_to_write(StoragePath.at("s3://bucket/file"))
        checkpoints.retain(1)
        assert [upload["Key"] for upload in s3.list_multipart_uploads("bucket")] == ["demo/checkpoints/nim2/000001.qck"]
        assert s3.ls("bucket") == []


def test_only_the_variables_of_the_paths_own_store_are_passed_on(monkeypatch):
    monkeypatch.setattr("os.environ", dict.fromkeys(["AWS_PROFILE", "AZURE_CLIENT_SECRET", "FSSPEC_S3", "HOME"], ""))
    assert StoragePath("a/b", "s3://a/b").environment().keys() == {"AWS_PROFILE", "FSSPEC_S3"}
    assert StoragePath("a/b", "abfs://a/b").environment().keys() == {"AZURE_CLIENT_SECRET", "FSSPEC_S3"}
