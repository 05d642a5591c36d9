//! Times the shared library's C entry points against the same work in Rust: a known grant and a fresh proof.
//!
//! Usage: `cargo run --release --example speed -- PATH/libparley.so`

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use libloading::Library;
use parley_protocol_core::{Action, Caveat, Engine, Grant, Money, Proof, Request, Risk, SecretKey, json};

const ROUNDS: usize = 2000;
const REQUESTS: usize = 16;
const NOW: i64 = 1_790_000_000;

/// A `parley_buffer`.
type Buffer = [usize; 2];
type Authorize = unsafe extern "C" fn(*const (), *const u8, usize, &mut i32, &mut Buffer) -> i32;

type Allows<'a> = &'a dyn Fn(&Forms) -> bool;

struct Forms {
    typed: Request,
    postcard: Vec<u8>,
    json: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of the shared library")?;
    // SAFETY: the library is libparley, and these are the signatures in its header.
    let (_library, c_engine, postcard, json, free) = unsafe {
        let library = Library::new(path)?;
        let engine = library.get::<extern "C" fn() -> *const ()>(b"parley_engine_new")?();
        let postcard = *library.get::<Authorize>(b"parley_authorize_postcard")?;
        let json = *library.get::<Authorize>(b"parley_authorize")?;
        let free = *library.get::<extern "C" fn(&mut Buffer)>(b"parley_buffer_free")?;
        (library, engine, postcard, json, free)
    };
    let through_c = |authorize: Authorize, request: &[u8]| {
        let mut verdict = 0;
        let mut answer = Buffer::default();
        // SAFETY: the engine and the request are alive.
        let status = unsafe { authorize(c_engine, request.as_ptr(), request.len(), &mut verdict, &mut answer) };
        free(&mut answer);
        (status, verdict) == (0, 1)
    };
    let engine = Engine::new();
    let ways: [(&str, Allows); 5] = [
        ("Rust, typed", &|forms| engine.authorize(&forms.typed).is_ok_and(|decision| decision.is_allowed())),
        ("Rust, postcard", &|forms| engine.authorize_postcard(&forms.postcard).is_ok_and(|answer| answer[0] == 1)),
        ("C, postcard", &|forms| through_c(postcard, &forms.postcard)),
        ("Rust, JSON", &|forms| engine.call("authorize", &forms.json).starts_with(r#"{"ok":{"decision":"ALLOW""#)),
        ("C, JSON", &|forms| through_c(json, forms.json.as_bytes())),
    ];

    let requests = requests()?;
    let mut times = ways.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, allows), times) in ways.iter().zip(&mut times) {
            let start = Instant::now();
            assert!(requests.iter().all(|forms| allows(black_box(forms))));
            times.push(start.elapsed());
        }
    }
    let medians = times.map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64() * 1e6 / REQUESTS as f64);
    for ((name, _), median) in ways.iter().zip(medians) {
        println!("{name:<16}{median:>7.2} µs  {:.3} of typed", median / medians[0]);
    }
    println!("C over Rust: postcard {:.3}, JSON {:.3}", medians[2] / medians[1], medians[4] / medians[3]);
    Ok(())
}

/// Orders under one three-block grant, each with a proof of its own.
fn requests() -> Result<Vec<Forms>, parley_protocol_core::Error> {
    let [person, agent, helper, worker] = [1, 2, 3, 4].map(|byte| SecretKey::from_seed([byte; 32]));
    let caveats = [Caveat::services(["shop.example"]), Caveat::per(Money::new(4000, "USD"))];
    let grant = Grant::issue(&person, agent.public_key(), caveats, NOW, "nonce")?
        .delegate(&agent, helper.public_key(), [Caveat::capabilities(["shop.*"])], NOW)?
        .delegate(&helper, worker.public_key(), [Caveat::expires(NOW + 3600)], NOW)?;
    let forms = |number| {
        let order = Action::commit("shop.example", "shop.order", format!("{number:043}"), Risk::Low);
        let order = order.cost(Money::new(1200, "USD"));
        let proof = Proof::for_action(&worker, &order, NOW)?;
        let typed = Request::new(NOW, order).trust(person.public_key()).grant(&grant).proof(proof).usage([]);
        Ok(Forms { postcard: typed.to_postcard()?, json: json::to_value(&typed)?.to_compact(), typed })
    };
    (0..REQUESTS).map(forms).collect()
}
