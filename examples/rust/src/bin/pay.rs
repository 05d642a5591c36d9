//! A guarded payment: `pay CENTS`.

use parley_protocol::{Deed, Effect, Failure, Guard, Money, Plan};

async fn pay(cents: i64) -> Result<String, Failure> {
    Ok(format!("paid {cents} cents"))
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let cents = std::env::args().nth(1).ok_or("usage: pay CENTS")?.parse()?;
    let guard = Guard::open().await?;
    let plan = Plan::new("Pay invoice 7").effect(Effect::charge("card")).cost(Money::new(cents, "USD"));
    match guard.run(Deed::act("bank.example", "bank.pay", plan), || pay(cents)).await {
        Ok(done) => println!("{}", done.result),
        Err(stopped) => match stopped.approval {
            Some(waiting) => println!("run `parley approve {}`, then try again", waiting.id),
            None => return Err(stopped.into()),
        },
    }
    Ok(())
}
