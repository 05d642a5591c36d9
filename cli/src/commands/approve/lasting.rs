//! Listing lasting approvals, and ending one.

use parley_protocol::json::Object;
use parley_protocol::{Claim, Statement};
use parley_protocol_machines::authority::Control;
use parley_protocol_machines::lasting::{self, Kept};
use parley_protocol_machines::lasting_in_words;

use super::Inbox;
use crate::commands::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::{home, terminal};

/// The short id of an answer that is a lasting approval.
pub(super) fn id_in(answer: &str) -> Option<String> {
    let statement = Statement::verify(answer).ok()?;
    matches!(statement.claim(), Claim::Lasting(_)).then(|| lasting::label(statement.id()))
}

pub(super) async fn list(inbox: &Inbox, output: Output) -> Outcome {
    let all = inbox.lasting().await?;
    let name_of = home::agent_namer();
    let lines = |Kept { id, approval, expires, .. }: &Kept| {
        let heading = format!("{id}  {}, until {}", name_of(approval.agent), time(*expires));
        [heading].into_iter().chain(lasting_in_words(approval).into_iter().map(|line| format!("  {line}")))
    };
    let text = terminal::lines(&Vec::from_iter(all.iter().flat_map(lines)));
    output.print_list(&all, text, "Nothing is always approved.")?;
    Ok(Status::Done)
}

pub(super) async fn forget(id: &str, output: Output) -> Outcome {
    let records = Records::open().await?;
    let person = records.principal;
    let mut known = records.run(|io| async move { lasting::list(&io, person).await }).await?;
    if known.iter().all(|kept| kept.id != id) && records.remote().is_some() {
        let client = records.reading(false)?;
        known = records.run(|io| async move { client.lasting(&io).await }).await?;
    }
    let Some(Kept { statement, approval, .. }) = known.iter().find(|kept| kept.id == id).cloned() else {
        return Err(Failure::failed(format_args!(
            "there is no lasting approval {id:.40}; `parley approve --always` lists them"
        )));
    };
    records.control(records.key()?, &Control::Forget { approval: statement }, &[]).await?;
    output.print(&Object::new().with("id", id).with("state", "forgotten"), format_args!("forgot {id}"))?;
    for wider in known.iter().filter(|kept| kept.approval != approval && kept.approval.covers(&approval)) {
        terminal::warn(format_args!("warning: {} still covers all that it did", wider.id));
    }
    Ok(Status::Done)
}
