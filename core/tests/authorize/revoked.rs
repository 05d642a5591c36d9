//! A revocation that is pasted badly must not leave the agent running.

use parley_protocol_core::*;

use crate::{NOW, key};

#[test]
fn an_entry_that_can_revoke_nothing_is_an_error() {
    let person = key(1).public_key();
    let agent = key(2).public_key();
    let grant = Grant::issue(&key(1), agent, [], NOW, "n").unwrap();
    let revoking = |entry: &str| {
        let mut record = Standing::new(person);
        record.revoked.insert(entry.into());
        let request = Request::new(NOW, Action::ask("shop.example", "shop.search"));
        authorize(&request.trust(person).grant(&grant).holder(agent).standing(record)).map(|found| found.reason())
    };
    let id = grant.id();
    let agent = agent.to_string();
    assert_eq!([revoking(id), revoking(&agent)], [Ok(Reason::Revoked), Ok(Reason::Revoked)]);
    assert_eq!(revoking(&format!("{id}/groceries")), Ok(Reason::Granted));

    for (entry, slip) in [
        (format!(" {agent}"), "misspelled key"),
        (agent.replacen("ed", "Ed", 1), "misspelled key"),
        (format!("{id}\r\n"), "white space"),
        (format!("\u{feff}{id}"), "no id has"),
        (grant.to_string(), "is a token"),
    ] {
        let error = revoking(&entry).unwrap_err();
        assert!(error.field() == "standing[0].revoked" && error.problem().contains(slip), "{error}");
    }
}
