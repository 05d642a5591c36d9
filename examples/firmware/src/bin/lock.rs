//! A door lock that decides for itself. Its owner lets an agent work the doors, and the agent lets a courier open the
//! porch for two minutes.

#![no_std]
#![no_main]

use core::mem::MaybeUninit;

use parley_protocol::{Action, Proof, Request, Result, Risk, authorize};
use semihosting::{println, process};

const HEAP_BYTES: usize = 16 << 10;

/// Set when the lock is paired. This one is a test key, whose seed is public.
const OWNER: &str = "ed25519:m70EElVwRepv-m5cwjsxEdlN9YCfjrWKUmv0buOkfiw";

// A real lock reads its clock, makes a random challenge for each attempt, and hears the rest over its radio.
const NOW: i64 = 1_790_000_000;
const CHALLENGE: &str = "CHALLENGE";
const GRANT: &str = include_str!("../grant.txt").trim_ascii_end();
const COURIER: &str = "ed25519:s1I4snF3pwPFLfpkKSjq55jFpd60HmBExBrUOBfsq7Q";
const SIGNATURE: &str = "66e46klOBSuWo_W2pJ0nGgGHJ4_DAa-4ko1-oTNUup3uGiIrzWX_HKCOMRrRdXkCTy36U3XTRmoMMPOME_14Cw";

fn may_open(door: &str, now: i64, grant: &str, proof: Proof) -> Result<bool> {
    let action = Action::commit("lock.example", "door.open", CHALLENGE, Risk::Low).resources([door]);
    let request = Request::new(now, action).trust(OWNER.parse()?).grant(grant).proof(proof).usage([]);
    let decision = authorize(&request)?;
    println!("{door}: {} ({})", decision.verdict(), decision.reason());
    // This lock keeps no counters, so it cannot honour a grant that has a budget.
    Ok(decision.is_allowed() && decision.charges().is_empty())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut HEAP: [MaybeUninit<u8>; HEAP_BYTES] = [MaybeUninit::uninit(); HEAP_BYTES];
    parley_firmware::start_heap(HEAP);

    let proof = || Proof { key: COURIER.into(), ts: NOW, sig: SIGNATURE.into() };
    assert!(may_open("door/porch", NOW, GRANT, proof()) == Ok(true));
    assert!(may_open("door/front", NOW, GRANT, proof()) == Ok(false));
    assert!(may_open("door/porch", NOW + 120, GRANT, proof()) == Ok(false));

    for (what, bytes) in parley_firmware::usage() {
        println!("{what}: {bytes} bytes");
    }
    process::exit(0)
}
