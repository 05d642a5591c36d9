use parley_protocol::{Action, Caveat, Engine, Error, Grant, Money, Proof, Request, Risk, SecretKey};

fn main() -> Result<(), Error> {
    let [person, agent, helper] = [1, 2, 3].map(|byte| SecretKey::from_seed([byte; 32]));
    let engine = Engine::new();
    let now = 1_790_000_000;
    let grant = Grant::issue(&person, agent.public_key(), [Caveat::per(Money::new(4000, "USD"))], now, "nonce")?;
    let grant = grant.delegate(&agent, helper.public_key(), [Caveat::services(["shop.example"])], now)?;
    for cents in [1200, 5200] {
        let order = Action::commit("shop.example", "shop.order", "HASH", Risk::Low).cost(Money::new(cents, "USD"));
        let proof = Proof::for_action(&helper, &order, now)?;
        let request = Request::new(now, order).trust(person.public_key()).grant(&grant).proof(proof).usage([]);
        println!("{cents}: {}", engine.authorize(&request)?.verdict());
    }
    Ok(())
}
