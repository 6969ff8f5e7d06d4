import os
import socket
from http.client import HTTPResponse

import pytest

from qarena.core.errors import InputError
from qarena.web import connection_owner
from qarena.web.server import WebServer


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Host": "example.org", "Origin": "http://example.org", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost.example.org"},
    ],
)
def test_a_foreign_page_can_neither_scale_nor_stop(client, live, headers):
    for action in ("scale", "stop"):
        assert client.post(f"/api/runs/demo/{action}", json={"workers": 5}, headers=headers).status_code == 403
    assert (live.beat().workers, live.beat().stop) == ({}, False)


def test_a_foreign_page_may_link_to_the_dashboard_but_not_frame_or_read_it(client):
    foreign = {"Sec-Fetch-Site": "cross-site"}
    linked = client.get("/", headers=foreign | {"Sec-Fetch-Dest": "document"})
    assert linked.status_code == 200
    assert "frame-ancestors 'none'" in linked.headers["content-security-policy"]
    assert client.get("/api/runs", headers=foreign | {"Sec-Fetch-Dest": "empty"}).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "[::1]:8000", "127.0.0.1"])
def test_every_name_of_loopback_is_answered(client, host):
    assert client.post("/api/runs/solved/stop", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_with_a_token_everything_but_health_needs_it(serve, runs):
    client = serve(runs, token="sésame:1")
    assert client.get("/healthz").status_code == 200
    for path in ("/", "/metrics", "/openapi.json", "/api/runs", "/static/live.js"):
        for wrong in ("", "Bearer", "Bearer sesame", "Basic !", "Basic c2VzYW1l"):
            assert client.get(path, headers={"Authorization": wrong}).status_code == 401
        assert client.get(path, headers={"Authorization": "Bearer sésame:1".encode(), "Host": "lab"}).status_code == 200
        assert client.get(path, auth=("anyone", "sésame:1")).status_code == 200
    foreign = {"Origin": "https://example.org"}  # a browser would add the password by itself
    assert client.post("/api/runs/solved/stop", auth=("", "sésame:1"), headers=foreign).status_code == 403


@pytest.mark.parametrize(
    ("host", "token"), [("0.0.0.0", None), ("::", None), ("", None), ("lab", None), ("0.0.0.0", "")]
)
def test_no_other_address_is_listened_on_without_a_token(tmp_path, monkeypatch, host, token):
    monkeypatch.delattr(socket, "create_server")
    with pytest.raises(InputError, match="token"):
        WebServer(host, 0, token, str(tmp_path))


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        WebServer("127.0.0.1", taken.getsockname()[1], None, str(tmp_path))


as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a socket as another user")


def socket_of(user, family=socket.AF_INET):
    """A socket belongs to whoever was the effective user when it was made."""
    own = os.geteuid()
    os.seteuid(user)
    try:
        return socket.socket(family)
    finally:
        os.seteuid(own)


def status_of(connection, request, *headers):
    connection.sendall("\r\n".join([f"{request} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode())
    reply = HTTPResponse(connection)
    reply.begin()
    reply.read()
    return reply.status


@as_root
def test_another_user_of_the_machine_needs_the_token(serve, runs, live):
    without, with_token = serve(runs).base_url.port, serve(runs, token="sesame").base_url.port
    with socket.create_connection(("127.0.0.1", without)) as own, socket_of(12345) as other:
        assert status_of(own, "GET /api/runs") == 200
        other.connect(("127.0.0.1", without))
        for request in ("GET /", "GET /api/runs", "GET /metrics", "POST /api/runs/demo/stop"):
            assert status_of(other, request) == 403
        assert status_of(other, "GET /api/runs", f"X-Forwarded-For: 127.0.0.1:{own.getsockname()[1]}") == 403
        assert status_of(other, "GET /healthz") == 200
    assert not live.beat().stop
    with socket_of(12345) as other:
        other.connect(("127.0.0.1", with_token))
        assert status_of(other, "GET /api/runs") == 401
        assert status_of(other, "GET /api/runs", "Authorization: Bearer sesame") == 200


def test_a_connection_that_cannot_be_traced_and_a_proxys_are_refused(serve, runs, monkeypatch):
    assert serve(runs).get("/api/runs", headers={"X-Forwarded-For": "10.0.0.7"}).status_code == 403
    monkeypatch.setattr(connection_owner, "Path", lambda *_: runs / "no table of sockets")
    reply = serve(runs).get("/api/runs")
    assert (reply.status_code, "--token" in reply.json()["detail"]) == (403, True)


@pytest.mark.parametrize("look_up", [connection_owner._in_kernel_tables, connection_owner._among_own_processes])
@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::ffff:127.0.0.1")])
def test_only_an_open_socket_has_an_owner(look_up, family, host):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(family) as client:
        client.connect((host, server.getsockname()[1]))
        accepted, address = server.accept()
        with accepted:
            assert look_up(address, server.getsockname())
            client.close()
            assert not look_up(address, server.getsockname())
