//! A clearance, with a crash at each step.

use parley_protocol_machines::ledger::doubts;

use crate::rig::*;

/// A doubt could be settled as not having happened, and the purchase would then be cleared again for nothing.
#[test]
fn a_crash_leaves_no_clearance_in_doubt() {
    let (world, grant) = World::with_agent(tied());
    let agent = client(AGENT, &grant, false);
    for steps in 0.. {
        let mut commit = world.committing(&agent, 0, &world.plan(&agent, 0, 1).unwrap());
        if let Some(reply) = (0..steps).find_map(|_| commit.step()) {
            assert_eq!(reply.kind(), "RECEIPT");
            break;
        }
    }
    world.pass(11);
    assert_eq!(world.run(OFFICE, |io| async move { doubts(&io).await }), Ok(Vec::new()));
}
