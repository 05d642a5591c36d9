//! A grant and two decisions, with no service and no store.

use std::time::UNIX_EPOCH;

use parley_protocol::{Action, Caveat, Engine, Failure, Grant, Money, Proof, Request, Risk, random};

fn main() -> Result<(), Failure> {
    let person = random::key();
    let agent = random::key();
    let engine = Engine::new();
    let now = UNIX_EPOCH.elapsed()?.as_secs().try_into()?;
    let limits = [Caveat::services(["tea.example"]), Caveat::per(Money::new(4000, "USD"))];
    let grant = Grant::issue(&person, agent.public_key(), limits, now, &random::nonce())?;

    for cents in [900, 5200] {
        let order = Action::commit("tea.example", "tea.order", "the proposal's hash", Risk::Low);
        let order = order.cost(Money::new(cents, "USD"));
        let proof = Proof::for_action(&agent, &order, now)?;
        let request = Request::new(now, order).trust(person.public_key()).grant(&grant).proof(proof).usage([]);
        println!("{}", engine.authorize(&request)?.report());
    }
    Ok(())
}
