//! A whole service: `tea [URL]`.

use parley_protocol::{Ask, Context, Effect, Failure, Intent, Money, Plan, Service, json::Value};

#[derive(serde::Deserialize)]
struct Order {
    boxes: u16,
}

async fn plan(order: Order, _: Context) -> Result<Plan, Failure> {
    let plan = Plan::new(format!("Order {} boxes of tea", order.boxes)).effect(Effect::charge("card"));
    Ok(plan.cost(Money::new(450 * i64::from(order.boxes), "USD")))
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let menu = Ask::new("tea.menu", |_: Value, _| async { Ok(["sencha", "assam"]) });
    let order = Intent::new("tea.order", plan, |order: Order, _| async move { Ok(format!("{} sent", order.boxes)) })
        .undo(|_: Order, _sent: String, _| async { Ok("cancelled") })
        .param("boxes", "int — how many");
    let url = std::env::args().nth(1).unwrap_or("parley://127.0.0.1".into());
    Service::new("tea.example", "Tea").ask(menu).intent(order).listen(&url).await?.run().await;
    Ok(())
}
