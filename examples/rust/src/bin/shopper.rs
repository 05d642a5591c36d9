//! Goes through one story at the shop, and prints each reply: `shopper URL`.

use parley_protocol::{Client, Failure, Reply};
use serde_json::json;

fn show(reply: Reply) -> Reply {
    println!("{reply}");
    reply
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let url = std::env::args().nth(1).ok_or("usage: shopper URL")?;
    let shop = Client::builder().on_event(|event| println!("{}", event.lens)).connect(&url).await?;
    show(shop.hello().await);

    let teas = show(shop.ask("shop.search", ()).budget(120).await);
    show(shop.expand(teas.handles().first().ok_or("nothing was cut")?).budget(120).await);
    show(shop.ask("shop.serch", ()).await);

    show(shop.intent("shop.order", json!({"qty": 2})).await);
    let offer = show(shop.intent("shop.order", json!({"sku": "t2", "qty": 2})).await);
    let proposal = *offer.proposals().first().ok_or("nothing was proposed")?;
    let placed = show(shop.commit(proposal).await);
    show(shop.commit(proposal).await);
    show(shop.undo(placed.receipt().ok_or("there is no receipt")?).await);
    show(shop.intent("shop.order", json!({"sku": "t1", "qty": 1})).auto().await);

    let dear = show(shop.intent("shop.order", json!({"sku": "t60", "qty": 1})).await);
    show(shop.commit(dear.proposals().first().ok_or("nothing was proposed")?).await);
    show(shop.intent("shop.order", json!({"sku": "t99", "qty": 1})).await);
    Ok(())
}
