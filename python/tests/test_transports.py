import asyncio
import dataclasses
import json
import shlex
import socket
import ssl
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import pytest
import trustme
from bank import Bank, client, offer
from servers import asgi_server, raw
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

from parley import ErrorCode, Fault, _limits, canonical, connect

MIB = 1 << 20
HELLO = b'{"parley":1,"id":"h","verb":"HELLO"}'
JSON = {"content-type": "application/json"}


@pytest.fixture
def bank(shopper):
    return Bank(trust=[shopper.person.public_key], store=":memory:")


@pytest.fixture
async def tcp(bank):
    async with await bank.service.listen(port=0) as listener:
        yield listener.url


@pytest.fixture
async def http(bank):
    async with asgi_server(bank.service.asgi()) as place:
        yield f"http://{place}"


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """A file with a key and its certificate, whose root the system trusts."""
    root, file = trustme.CA(), tmp_path / "server.pem"
    root.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(file)
    root.cert_pem.write_to_path(tmp_path / "root.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))
    return file


@pytest.fixture
async def tls(bank, certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    async with await bank.service.listen(port=0, tls=context) as listener:
        yield listener.url


@pytest.fixture
async def https(bank, certificate):
    async with asgi_server(bank.service.asgi(), ssl_certfile=certificate) as place:
        yield f"https://{place}"


@pytest.fixture
def stdio(shopper, tmp_path, monkeypatch):
    monkeypatch.setenv("PARLEY_TRUST", shopper.person.public_key)
    words = [sys.executable, Path(__file__).with_name("bank.py"), ":memory:", tmp_path / "a journal", "--stdio"]
    return f"stdio:{shlex.join(map(str, words))}"


@pytest.fixture
def url(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("url", ["tcp", "tls", "http", "https", "stdio"], indirect=True)
async def test_every_verb_over_every_transport(url, shopper):
    events = []
    async with client(url, shopper, on_event=events.append) as shop:
        assert shop.brief.lens.startswith("# Bank (shop.example)")
        texts = [f"é\u2028{number}" for number in range(100)]
        assert [reply.data for reply in await asyncio.gather(*(shop.ask("echo", {"text": t}) for t in texts))] == texts

        cut = await shop.ask("echo", {"text": "word ", "repeat": 60_000}, budget=40_000)
        assert cut.data[:-1] + (await shop.expand(cut.handles[0], budget=40_000)).data["text"] == "word " * 60_000
        assert (await shop.ask("fail", {"how": "raise"})).fault.code is ErrorCode.INTERNAL

        receipt = await shop.commit(await offer(shop, cents=7))
        assert (receipt.data, [str(event) for event in events]) == ({"paid": 7}, ["… paying (50%)"])
        assert (await shop.undo(receipt)).lens.startswith(f"↶ undid {receipt.receipt}")


async def test_a_client_that_is_never_closed_ends_quietly(tcp):
    program = f"""
import asyncio, gc, parley
async def main():
    await parley.connect({tcp!r})
    gc.collect()
asyncio.run(main())
"""
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stderr=asyncio.subprocess.PIPE)
    assert (await child.communicate())[1] == b""


async def test_frames_go_to_no_proxy(http, shopper, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "nothing.example")
        async with client(http, shopper) as shop:
            assert (await shop.ask("echo", {"text": "direct"})).data == "direct"


@pytest.mark.parametrize("url", ["tcp"], indirect=True)
async def test_a_commit_is_of_the_proposal_in_hand_and_slips_are_named(url, shopper):
    async with client(url, shopper) as shop:
        cheap, dear = await offer(shop, cents=7), await offer(shop, cents=700)
        assert (await shop.commit(dataclasses.replace(cheap, id=dear.id))).fault.code is ErrorCode.CONFLICT
        receipt = await shop.commit(cheap, wait=0.5)
        assert receipt.data == {"paid": 7}
        with pytest.raises(TypeError, match="proposals, or its id, not Reply"):
            await shop.commit(receipt)
        with pytest.raises(TypeError, match="receipt's id, not Proposal"):
            await shop.undo(cheap)


@pytest.mark.parametrize("url", ["tls", "https"], indirect=True)
async def test_an_unknown_certificate_is_refused(url):
    with pytest.raises(Fault, match="unavailable.*CERTIFICATE_VERIFY_FAILED"):
        await connect(url, tls=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


@pytest.mark.parametrize("url", ["tcp", "http"], indirect=True)
async def test_events_arrive_while_the_handler_runs(url, bank, shopper):
    async def let_it_finish(event):
        bank.proceed.set()
        raise RuntimeError("a fault in the listener must not lose the receipt")

    async with client(url, shopper, on_event=let_it_finish) as shop:
        assert (await shop.commit(await offer(shop, how="slowly"))).receipt


@pytest.mark.parametrize("url", ["tcp", "http"], indirect=True)
async def test_an_abandoned_commit_runs_to_its_receipt(url, bank, shopper):
    async with client(url, shopper) as leaving:
        proposal = await offer(leaving, how="slowly")
        committing = asyncio.create_task(leaving.commit(proposal))
        await bank.started.wait()
        committing.cancel()
    await asyncio.sleep(0.1)
    bank.proceed.set()
    async with client(url, shopper) as back:
        assert (await back.commit(proposal.id, hash=proposal.fields["hash"])).frame["replay"]
    assert bank.paid == [proposal.id]


async def test_a_missing_program_is_unavailable(tmp_path):
    with pytest.raises(Fault, match="unavailable: cannot reach"):
        await connect(f"stdio:{tmp_path}/nothing")


async def test_a_client_outlives_a_restart(bank):
    async with await bank.service.listen(port=0) as listener:
        shop = await connect(listener.url)
    assert (await shop.ask("echo")).fault.code is ErrorCode.UNAVAILABLE
    async with shop, await bank.service.listen(port=int(listener.url.rpartition(":")[2])):
        assert (await shop.ask("echo", {"text": "back"})).data == "back"


async def test_closing_answers_what_is_in_flight(bank, shopper):
    listener = await bank.service.listen(port=0)
    async with client(listener.url, shopper) as shop:
        committing = asyncio.create_task(shop.commit(await offer(shop, how="slowly")))
        await bank.started.wait()
        closing = asyncio.create_task(listener.aclose())
        await asyncio.sleep(0.05)
        bank.proceed.set()
        assert (await committing).receipt
        await closing


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (HELLO.ljust(MIB), "BRIEF"),
        (HELLO.ljust(MIB) + b"\r", "BRIEF"),
        (b"\n \r\n" + HELLO, "BRIEF"),
        (HELLO.ljust(MIB + 1), "ERROR"),
        (b"x" * (20 * MIB), "ERROR"),
        (b"\xff\0{", "ERROR"),
        (b"[" * 100_000, "ERROR"),
    ],
    ids=lambda value: str(len(value)),
)
async def test_an_odd_line_gets_one_reply_and_the_connection_lives(tcp, line, kind):
    async with raw(tcp) as (reader, writer):
        writer.write(line + b"\n")
        reply = json.loads(await reader.readline())
        assert (reply["kind"], reply.get("code", "bad_frame")) == (kind, "bad_frame")
        writer.write(HELLO)
        writer.write_eof()
        assert [json.loads(line)["kind"] async for line in reader] == ["BRIEF"]


async def test_a_trickle_and_a_silence_are_cut_off(tcp, monkeypatch):
    monkeypatch.setattr(_limits, "TRANSFER_SECONDS", 0.2)
    async with asyncio.timeout(20), raw(tcp) as (reader, writer):
        while not (reader.at_eof() or writer.is_closing()):
            writer.write(b" ")
            await asyncio.sleep(0.02)
    monkeypatch.setattr(_limits, "IDLE_SECONDS", 0.2)
    async with asyncio.timeout(20), raw(tcp) as (reader, _):
        assert await reader.read() == b""


async def test_a_peer_that_never_reads_is_dropped(tcp, monkeypatch):
    monkeypatch.setattr(_limits, "TRANSFER_SECONDS", 0.2)
    ask = {"parley": 1, "id": "a", "verb": "ASK", "capability": "echo", "params": {"text": "x", "repeat": 500_000}}
    async with asyncio.timeout(60), raw(tcp) as (_, writer):
        while not writer.is_closing():
            writer.write(canonical(ask).encode() + b"\n")
            await asyncio.sleep(0.02)
    async with connect(tcp) as shop:
        assert shop.brief.kind == "BRIEF"


async def test_connections_and_requests_in_flight_are_limited(tcp, bank, shopper, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(_limits, "MAX_IN_FLIGHT_PER_CONNECTION", 1)
    async with client(tcp, shopper) as shop:
        with pytest.raises(Fault, match="unavailable"):
            await connect(tcp)
        committing = asyncio.create_task(shop.commit(await offer(shop, how="slowly")))
        await bank.started.wait()
        asking = asyncio.create_task(shop.ask("echo"))
        assert not (await asyncio.wait([asking], timeout=0.2))[0]
        bank.proceed.set()
        assert [reply.kind for reply in await asyncio.gather(committing, asking)] == ["RECEIPT", "ANSWER"]


@asynccontextmanager
async def answering(reply):
    async def answer(reader, writer):
        with suppress(OSError):
            await reader.readline()
            writer.write(reply)
            await writer.drain()
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.mark.parametrize("scheme", ["parley", "http"])
@pytest.mark.parametrize("body", [b"", b"\xff\n", b"[]\n", b"[" * 100_000 + b"\n", b"x" * (MIB + 2)], ids=len)
async def test_a_broken_service_is_a_fault(scheme, body):
    async with answering((b"HTTP/1.0 200 OK\r\n\r\n" if scheme == "http" else b"") + body) as place:
        with pytest.raises(Fault, match="unavailable"):
            await connect(f"{scheme}://{place}")


async def test_a_redirect_is_not_followed(http):
    async with answering(f"HTTP/1.0 307 Elsewhere\r\nlocation: {http}/parley\r\n\r\n".encode()) as place:
        with pytest.raises(Fault, match="status 307"):
            await connect(f"http://{place}")


async def test_plain_http(http):
    async with httpx.AsyncClient(base_url=http) as web:
        for path in ("/parley", "/.well-known/parley?budget=500"):
            brief = (await web.get(path)).json()
            assert (brief["kind"], brief["re"], brief["endpoint"]) == ("BRIEF", "discover", "/parley")
        assert (await web.head("/parley")).status_code == 200
        assert (await web.get("/other")).status_code == 404
        assert (await web.put("/parley")).headers["allow"] == "GET, HEAD, POST"
        assert (await web.post("/parley", content=HELLO, headers={"content-type": "text/plain"})).status_code == 415

        bodies = [HELLO.ljust(MIB), b"{", HELLO.ljust(MIB + 1)]
        answers = [await web.post("/parley", content=body, headers=JSON) for body in bodies]
        assert {answer.headers["content-type"] for answer in answers} == {"application/x-ndjson"}
        codes = [(answer.status_code, answer.json().get("code")) for answer in answers]
        assert codes == [(200, None), (200, "bad_frame"), (413, "bad_frame")]


async def test_a_slow_body_is_cut_off(http, monkeypatch):
    monkeypatch.setattr(_limits, "TRANSFER_SECONDS", 0.2)
    async with raw(http) as (reader, writer):
        writer.write(
            b"POST /parley HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: 9\r\n\r\n{"
        )
        assert (await reader.read()).startswith(b"HTTP/1.1 408")


async def test_it_wraps_and_mounts_in_a_starlette_app(bank):
    site = Starlette(routes=[Route("/", lambda _: PlainTextResponse("home")), Mount("/shop", bank.service.asgi())])
    async with asgi_server(bank.service.asgi(site)) as place, httpx.AsyncClient(base_url=f"http://{place}") as web:
        assert (await web.get("/")).text == "home"
        for path in ("/parley", "/shop/parley"):
            assert (await web.get(path)).json()["endpoint"] == path
            async with connect(f"http://{place}{path}") as shop:
                assert (await shop.ask("echo", {"text": "hi"})).data == "hi"
