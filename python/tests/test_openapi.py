"""The OpenAPI adapter, between a client and a real HTTP server. The mapping's own tests are in Rust."""

import asyncio
import re
import socket
import threading
from contextlib import aclosing, asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from parley import BadRequest, Grant, Risk, SecretKey, Service, _native, caveats, connect
from parley.openapi import _outbound, from_openapi, load_openapi, load_preset

ID = 2**63 - 1
TOKEN = "tok_9f8e7d6c5b4a"
FILES = {
    "zoo.yaml": """openapi: 3.1.0
info: {title: Zoo}
paths:
  /pets/{id}:
    get: {operationId: get}
    delete: {operationId: remove, requestBody: {content: {application/json: {schema: {$ref: why.json}}}}}
    head: {}
  /admin: {post: {operationId: admin}}""",
    "why.json": '{"properties": {"why": {}}}',
}


class Upstream(BaseHTTPRequestHandler):
    """The last segment of the path says how it answers."""

    protocol_version = "HTTP/1.1"

    def answer(self):
        how, sent = self.path.rpartition("/")[2], self.rfile.read(int(self.headers.get("content-length", 0)))
        if how not in FILES:
            self.server.seen.append((f"{self.command} {self.path} {sent.decode()}", self.headers, self.client_address))
        if how == "drops":
            self.close_connection = True
        elif how == "endless":
            self.close_connection = True
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                while True:
                    self.wfile.write(b"[" * 65536)
        elif how != "hangs":
            body = FILES.get(how, f'{{"id": {ID}, "login": "{self.headers["authorization"]}"}}')
            self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    do_GET = do_DELETE = answer


@pytest.fixture
def upstream():
    with ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.seen, server.origin = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@asynccontextmanager
async def visiting(spec, **options):
    person, agent = SecretKey.generate(), SecretKey.generate()
    grant = Grant.issue(person, agent.public_key, [caveats.expires(4_000_000_000)])
    async with (
        from_openapi(spec, trust=[person.public_key], store=":memory:", **options) as service,
        await service.listen(port=0) as listener,
        connect(listener.url, key=agent, grants=[grant]) as client,
    ):
        yield client


async def remove(client, id):
    return await client.commit((await client.intent("zoo.remove", {"id": id})).proposals[0])


async def test_a_spec_in_files_is_read_previewed_and_committed_over_one_connection(upstream, tmp_path, caplog):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    async with visiting(
        load_openapi(tmp_path / "zoo.yaml"),
        base_url=upstream.origin,
        headers={"Authorization": f"Bearer {TOKEN}"},
        include=lambda _, path: path != "/admin",
        risk=lambda method, _: Risk.HIGH if method == "DELETE" else None,
    ) as zoo:
        assert "skipped HEAD /pets/{id}" in caplog.text
        assert "admin" not in (await zoo.hello()).lens
        assert (await zoo.ask("zoo.get", {"id": ID})).data == {"id": ID, "login": "[redacted]"}
        proposed = await zoo.intent("zoo.remove", {"id": "a/b", "why": "é"})
        assert '— body {"why":"é"}' in proposed.lens and "risk: high" in proposed.lens
        assert len(upstream.seen) == 1
        assert f"id: {ID}" in (await zoo.commit(proposed.proposals[0])).lens
    requests, headers, peers = zip(*upstream.seen, strict=True)
    assert requests == (f"GET /pets/{ID} ", 'DELETE /pets/a%2Fb {"why":"é"}')
    assert headers[1]["authorization"] == f"Bearer {TOKEN}"
    assert peers[0] == peers[1]


async def test_a_write_is_in_doubt_exactly_when_the_server_may_have_seen_it(upstream):
    async with visiting(load_openapi(f"{upstream.origin}/zoo.yaml"), timeout=2) as zoo:
        for how in ["drops", "hangs"]:
            assert "in doubt" in (await remove(zoo, how)).lens
        assert len(upstream.seen) == 2
        await asyncio.to_thread(upstream.shutdown)
        upstream.socket.close()
        assert "gave no answer" in (await remove(zoo, 1)).lens


async def test_a_write_that_times_out_in_the_handshake_is_not_in_doubt(upstream):
    spec = load_openapi(f"{upstream.origin}/zoo.yaml")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with visiting(spec, base_url=f"https://127.0.0.1:{silent.getsockname()[1]}", timeout=1) as zoo:
            assert "gave no answer" in (await remove(zoo, 1)).lens


def test_the_manuals_example(upstream, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/guides/openapi.md").read_text("utf-8")
    [code] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "openapi.yaml").write_text(f"{FILES['zoo.yaml']}\nservers: [{{url: '{upstream.origin}'}}]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARLEY_HOME", str(tmp_path))
    monkeypatch.setenv("TOKEN", TOKEN)
    briefs = []

    async def greet(service):
        async with service, await service.listen(port=0) as listener, connect(listener.url) as client:
            briefs.append((await client.hello()).lens)

    monkeypatch.setattr(Service, "run", lambda service, port: asyncio.run(greet(service)))
    exec(code, {})
    assert "zoo.get" in briefs[0] and "admin" not in briefs[0]


async def test_an_endless_reply_is_cut_off(upstream):
    async with visiting(load_openapi(f"{upstream.origin}/zoo.yaml")) as zoo:
        assert "longer than 16 MiB" in (await zoo.ask("zoo.get", {"id": "endless"})).lens


async def test_a_preset_reads_its_variable_and_a_document_may_be_a_dict(upstream, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    async with visiting(load_preset("github"), base_url=upstream.origin) as github:
        assert (await github.ask("github.users_get_authenticated")).data == {"login": "[redacted]"}
    assert upstream.seen[0][1]["authorization"] == f"Bearer {TOKEN}"

    async with visiting(
        {"openapi": "3.0.0", "servers": [{"url": upstream.origin}], "paths": {"/a;b": {"get": {}}}}
    ) as api:
        assert (await api.ask("api.get_a_b")).data["id"] == ID
    assert upstream.seen[1][0] == "GET /a;b "


def test_a_broken_spec_is_named(tmp_path):
    file = tmp_path / "bad.json"
    with pytest.raises(BadRequest, match=r"bad\.json: cannot be read"):
        load_openapi(file)
    file.write_text("{\n,}")
    with pytest.raises(BadRequest, match=r"bad\.json: invalid JSON.* line 2"):
        load_openapi(file)
    with pytest.raises(BadRequest, match="load_openapi"):
        from_openapi(str(file))


async def test_a_guarded_request_is_judged_by_what_its_name_resolves_to(upstream):
    url = f"http://localhost:{upstream.server_port}/"
    request = {"method": "GET", "url": url, "headers": [], "body": None, "max_bytes": 100, "timeout": 60}
    async with aclosing(_outbound(_native.OpenApi())) as outbound:
        outcome, _ = await outbound.send(request | {"public_only": False})
        assert outcome["response"]["peer"] == "127.0.0.1"
        outcome, _ = await outbound.send(request | {"public_only": True})
        assert "not public" in outcome["failure"]["not_sent"]
    assert len(upstream.seen) == 1
