//! A whole client of the `tea` service: `buy [URL]`.

#[tokio::main]
async fn main() -> Result<(), parley_protocol::Failure> {
    let url = std::env::args().nth(1).unwrap_or("parley://127.0.0.1".into());
    let tea = parley_protocol::connect(&url).await?;
    let offer = tea.intent("tea.order", serde_json::json!({"boxes": 2})).await.require_ok()?;
    let first = *offer.proposals().first().ok_or("nothing was proposed")?;
    println!("{}", tea.commit(first).await);
    Ok(())
}
