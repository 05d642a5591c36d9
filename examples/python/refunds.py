import asyncio

from parley import Admin, ConsentRequired, SecretKey, gated

admin = Admin(SecretKey.generate(), ":memory:")  # in production, a key that you keep, and "postgres://…"
price = {"argument": "cents", "unit": "minor", "currency": "USD"}


@gated(lambda user_id: admin.user(user_id), "shop.example", class_="purchase", price=price, ignore="user_id")
async def refund(user_id: str, order_id: str, cents: int) -> None:
    print(f"refunded {cents} on order {order_id}")


async def main() -> None:
    ana = admin.user("ana")
    await ana.grant({"purchase": {"budget": "50 USD for each order_id"}})

    await refund("ana", "7", 4000)
    try:
        await refund("ana", "7", 4000)
    except ConsentRequired:
        [request] = await ana.requests()  # your page shows it
        await ana.approve(request.id)
        await refund("ana", "7", 4000)
    await admin.aclose()


asyncio.run(main())
