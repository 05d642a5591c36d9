//! Listing what waits. Like requests are folded, so that a flood hides nothing else.

use std::collections::BTreeMap;

use parley_protocol::PublicKey;
use parley_protocol::lens::printable;
use parley_protocol_machines::ApprovalRequest;
use parley_protocol_machines::inbox::{ALIKE_SHOWN as SHOWN, Entry};
use serde::Serialize;

use super::Inbox;
use crate::exit::{Outcome, Status};
use crate::home;
use crate::output::Output;

const NOTHING: &str = "Nothing waits for approval.";

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    filed: i64,
    reason: &'a str,
    /// The same for like requests.
    group: &'a str,
    #[serde(flatten)]
    request: &'a ApprovalRequest,
}

struct Line {
    id: String,
    group: String,
    text: String,
}

pub(super) async fn all(inbox: &Inbox, output: Output) -> Outcome {
    let lines = lines(inbox, output).await?;
    let mut groups = BTreeMap::<&str, Vec<&str>>::new();
    lines.iter().for_each(|line| groups.entry(&line.group).or_default().push(&line.id));
    let mut folded = Vec::new();
    for Line { id, group, text } in &lines {
        let ids = &groups[&**group];
        if output.json || ids.len() <= SHOWN || ids[..SHOWN].contains(&&**id) {
            folded.push(text.clone());
        }
        if !output.json && ids.len() > SHOWN && ids[SHOWN - 1] == id {
            let more = ids.len() - SHOWN;
            folded.push(format!(
                "  and {more} more like it: `parley approve {id} --alike` lists them, and with --refuse refuses all"
            ));
        }
    }
    output.print_lines(&folded, NOTHING)?;
    Ok(Status::Done)
}

pub(super) async fn alike(inbox: &Inbox, request: &ApprovalRequest, output: Output) -> Outcome {
    let group = request.likeness();
    let alike = lines(inbox, output).await?.into_iter().filter(|line| line.group == group);
    output.print_lines(&Vec::from_iter(alike.map(|line| line.text)), NOTHING)?;
    Ok(Status::Done)
}

async fn lines(inbox: &Inbox, output: Output) -> Outcome<Vec<Line>> {
    let name_of = &home::agent_namer();
    inbox.waiting(|entry| line(&entry, name_of, output)).await?.into_iter().collect()
}

fn line(
    Entry { id, filed, reason, request, .. }: &Entry,
    name_of: impl Fn(PublicKey) -> String,
    output: Output,
) -> Outcome<Line> {
    let proposal = request.proposal();
    let service = &request.consent().service;
    let cost = proposal.cost_in_words();
    let agent = request.consent().holder.map(|agent| format!(" · {}", name_of(agent))).unwrap_or_default();
    let text = format!("{id}  {cost:.40} at {service:.100}: {:.300}{agent}", proposal.in_a_line());
    let group = request.likeness();
    let text = output.line(&Listed { id, filed: *filed, reason, group: &group, request }, printable(&text))?;
    Ok(Line { id: id.clone(), group, text })
}
