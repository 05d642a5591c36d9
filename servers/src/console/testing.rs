//! Runs a rule on a store in memory, at a time of the test's choosing.

use parley_protocol_core::{PublicKey, SecretKey};
use parley_protocol_machines::store::Memory;
use parley_protocol_machines::{Answer, Io, Need, Step, Task};

pub(crate) fn key(seed: u8) -> PublicKey {
    SecretKey::from_seed([seed; 32]).public_key()
}

pub(crate) fn run<T, F: Future<Output = T> + Send>(store: &mut Memory, now: i64, work: impl FnOnce(Io) -> F) -> T {
    let mut task = Task::new([0; 32], work);
    let mut answer = Answer::Nothing;
    loop {
        answer = match task.resume(now, answer) {
            Step::Done(result) => return result,
            Step::Needs(Need::Read { read }) => Answer::Rows(store.read(&read)),
            Step::Needs(Need::Apply { batch }) => Answer::Applied(store.apply(&batch).unwrap()),
            Step::Needs(need) => panic!("the console needs only a store, not {need:?}"),
        };
    }
}
