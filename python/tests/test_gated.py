import asyncio
from decimal import Decimal
from pathlib import Path

import pytest
from a2a.types import GetTaskRequest, SendMessageRequest, TaskPushNotificationConfig
from x402 import PaymentAbortedError, x402ClientSync
from x402.schemas import PaymentRequired

import parley.x402
from parley import ConsentRequired, ErrorCode, Fault, Grant, Guard, Money, Refusal, SecretKey, caveats, gated

PRICE = {"argument": "dollars", "unit": "major", "currency": "USD"}


def guard_with(*limits):
    agent = SecretKey.generate()
    return Guard(key=agent, grants=[Grant.issue(SecretKey.generate(), agent.public_key, limits)], store=":memory:")


def test_a_sync_function_is_judged_with_its_defaults_and_keeps_its_signature():
    guard = guard_with({"res": {"in": ["/notes/*"]}})

    class Notes:
        @gated(guard, "notes", class_="read", resources=["path"])
        def read(self, path=Path("/etc/hosts"), **more):
            """Reads a note."""
            return path, more

    assert Notes().read(Path("/notes/a"), lines=2) == (Path("/notes/a"), {"lines": 2})
    assert (Notes.read.__name__, Notes.read.__doc__) == ("read", "Reads a note.")
    for arguments in [(), ("/notes/../a",)]:
        with pytest.raises(Fault, match="forbidden"):
            Notes().read(*arguments)


async def test_sync_and_async_functions_share_a_budget_in_which_an_exception_stays_counted():
    guard = guard_with(caveats.spend(Money(300, "USD")))

    @gated(guard, "shop", class_="purchase", price=PRICE, ignore=["error"])
    def buy(dollars, error):
        raise error

    @gated(guard, "shop", class_="purchase", price=PRICE)
    async def order(dollars):
        return "ordered"

    with pytest.raises(Refusal):
        buy(3, Refusal(ErrorCode.NOT_FOUND, "sold out"))
    with pytest.raises(KeyboardInterrupt):
        buy(Decimal("1.50"), KeyboardInterrupt())
    with pytest.raises(Fault, match="not a readable price"):
        await order("free")
    assert await order(1.5) == "ordered"
    with pytest.raises(ConsentRequired):
        await order(0.01)


def test_only_what_is_named_is_ignored():
    guard = guard_with({"args": {"to": {"in": ["ana"]}}})

    class Mail:
        @gated(guard, "mail", class_="write", ignore="token")
        def send(self, to, token):
            return to

    assert Mail().send("ana", object()) == "ana"
    with pytest.raises(Fault, match="forbidden"):
        Mail().send("eve", object())


async def test_arguments_that_change_while_they_are_judged_are_refused():
    @gated(guard_with(), "mail", class_="send", contacts="to")
    async def send(to):
        pytest.fail("it ran")

    to = ["ana@example.com"]
    sending = asyncio.create_task(send(to))
    await asyncio.sleep(0)
    to.append("eve@example.com")
    with pytest.raises(Refusal, match="changed"):
        await sending


def test_the_sync_x402_client_signs_only_what_is_reserved():
    class Scheme:
        scheme, signed = "exact", 0

        def create_payment_payload(self, requirements):
            self.signed += 1
            return {}

    scheme, hashes = Scheme(), []
    client = x402ClientSync().register("eip155:8453", scheme).set_spend_controls(False)
    guard = guard_with(caveats.spend(Money(300, "USD")))
    client.on_before_payment_creation(parley.x402.sync_hook(guard, on_reserved=hashes.append))
    usdc = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"
    offer = {"scheme": "exact", "network": "eip155:8453", "asset": usdc, "amount": "2000000", "payTo": "0x22"}
    required = PaymentRequired(accepts=[offer | {"maxTimeoutSeconds": 60}])
    client.create_payment_payload(required)
    with pytest.raises(PaymentAbortedError, match="ask the person to approve"):
        client.create_payment_payload(required)
    assert (scheme.signed, len(hashes)) == (1, 1)


def test_a_retry_after_a_timeout_asks_and_a_function_with_no_class_always_does():
    guard, calls = guard_with(caveats.spend(Money(300, "USD"))), []

    def pay(dollars):
        calls.append(dollars)
        raise TimeoutError

    priced = gated(guard, "shop", class_="purchase", price=PRICE)(pay)
    with pytest.raises(TimeoutError):
        priced(1)
    with pytest.raises(ConsentRequired, match="may have happened"):
        priced(1)
    with pytest.raises(ConsentRequired, match="nobody has described"):
        gated(guard, "shop")(pay)(2)
    assert calls == [1]


def test_paths_are_looked_up_and_urls_are_sends(tmp_path):
    (tmp_path / "link").symlink_to("/etc")
    (tmp_path / ".env").touch()
    paths = {"in": [f"{tmp_path}/*"], "not_in": ["**/.env"], "paths": True}
    guard = guard_with({"res": paths}, {"contact": {"in": ["docs.example"]}})

    def tool(**keys):
        return gated(guard, "s", class_="read", **keys)(lambda where: "ran")

    assert tool(resources=["where"])(f"{tmp_path}/./a") == "ran"
    with pytest.raises(Fault, match="forbidden"):
        tool(resources=["where"])(tmp_path / "link/hosts")
    with pytest.raises(ConsentRequired):
        tool(trees=["where"])(tmp_path)
    assert tool(urls=["where"], resources=[])("https://DOCS.example/a") == "ran"
    with pytest.raises(Fault, match="forbidden"):
        tool(urls=["where"], resources=[])("https://docs.example@other.example")


async def test_an_a2a_webhook_is_judged_and_so_is_reading_a_task(monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")  # or importing the client warns
    from parley.a2a import BeforeArgs, Interceptor

    async def before(guard, method, request):
        await Interceptor(guard, "desk").before(BeforeArgs(request, method, None))

    def calls(url):
        webhook = TaskPushNotificationConfig(url=url)
        sent = SendMessageRequest(message={"message_id": "m"}, configuration={"task_push_notification_config": webhook})
        return [("create_task_push_notification_config", webhook), ("send_message", sent)]

    async with guard_with({"contact": {"in": ["desk", "hooks.example"]}}) as guard:
        for call in [*calls("https://hooks.example/a"), ("get_task", GetTaskRequest())]:
            await before(guard, *call)
        for call in calls("https://other.example"):
            with pytest.raises(Fault, match=r"other\.example"):
                await before(guard, *call)
    async with guard_with(caveats.expires(1)) as guard:
        with pytest.raises(Fault, match="expired"):
            await before(guard, "get_task", GetTaskRequest())
