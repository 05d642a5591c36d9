//! `parley policy suggest` and `parley policy try --log`: policies, by what the agent has done.

use parley_protocol::json::{Object, to_value};
use parley_protocol::{Grant, PublicKey, Verdict};
use parley_protocol_host::now;
use parley_protocol_machines::authority::AuthorityClient;
use parley_protocol_policy::{Change, Draft, Options, Past, Policy, Replay, diff_grants};

use super::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::{history, terminal, worst};

pub(super) async fn replay(policy: String, since: i64, output: Output) -> Outcome {
    let records = Records::open().await?;
    let client = records.reading(false)?;
    let family = records.status(client).await?.family(records.agent(None).await?);
    let history = history::of(&records, client, &family, since).await?;
    let replay = Replay::of(&policy, &history.actions, now())?;
    let ending = format!("{}; {} would be decided differently.", tally(&replay), replay.changes.len());
    let lines: Vec<_> = replay.changes.iter().flat_map(change).chain([ending]).collect();
    output.print(&replay, terminal::lines(&lines))?;
    Ok(Status::Done)
}

pub(super) async fn suggest(since: i64, output: Output) -> Outcome {
    let records = Records::open().await?;
    let client = records.reading(false)?;
    let agent = records.agent(None).await?;
    let status = records.status(client).await?;
    let grant = present_grant(&records, client, agent).await?;
    let family = status.family(agent);
    let history = history::of(&records, client, &family, since).await?.actions;
    let lasting = history::lasting_of(&history::lasting(&records, client).await?, &family);
    let always: Vec<_> = lasting.iter().map(|(approval, _)| Past::of_lasting(approval, now())).collect();
    let grants = status.agents.iter().flat_map(|it| &it.grants).filter(|it| it.id == grant.chain_id());
    let revoked: Vec<_> =
        grants.flat_map(|it| &it.permissions).filter(|it| it.revoked).map(|it| it.id.clone()).collect();

    let now = now();
    let text = parley_protocol_policy::suggest(&grant, &revoked, &[&always[..], &history].concat(), now)
        .map_err(Failure::failed)?;
    let policy = Policy::compile(&text, Options::at(now)).map_err(Failure::failed)?;
    let preview = Draft::of_policy(&policy)?.following(&grant).preview(agent, now)?;
    let diff = diff_grants(&grant, &preview);
    let replay = Replay::of(&text, &history, now)?;
    let data = Object::new().with("policy", &*text).with("diff", to_value(&diff)?).with("replay", to_value(&replay)?);
    let heading = format!("# Drafted from the log since {}. Read it before you grant it.", time(since));
    let file: Vec<_> = [&*heading].into_iter().chain(text.lines()).map(String::from).collect();
    output.print(&data, terminal::lines(&file))?;

    let mut lost = Vec::new();
    for past in &always {
        let changes = Replay::of(&text, std::slice::from_ref(past), now)?.changes;
        lost.extend(changes.iter().map(|it| {
            format!("It ends your lasting approval of {}, which will ask again: {}", it.summary, it.message)
        }));
    }
    let wider = diff.wider.iter().map(|line| format!("Wider than the present grant: {line}"));
    let regretted = replay.changes.iter().filter(|it| it.was_refused && it.would_be == Verdict::Allow).flat_map(change);
    let notes = [format!("{}.", tally(&replay))].into_iter().chain(wider).chain(regretted).chain(lost);
    terminal::note(terminal::lines(&notes.chain(worst::of_new(&preview, &[], now)).collect::<Vec<_>>()));
    Ok(Status::Done)
}

/// The person's own grant to the agent or, for a sub-agent, its delegation.
pub(super) async fn present_grant(records: &Records, client: AuthorityClient<'_>, agent: PublicKey) -> Outcome<Grant> {
    let mut grants = records.run(|io| async move { client.latest(&io, agent).await }).await?;
    if grants.is_empty() {
        grants = records.run(|io| async move { client.grants(&io, agent).await }).await?;
    }
    let signed = |grant: &Grant| grant.blocks().map(parley_protocol_core::Block::issued_at).max();
    grants.into_iter().max_by_key(signed).ok_or_else(|| Failure::failed("this agent has no grant on record"))
}

fn tally(Replay { allowed, asked, denied, .. }: &Replay) -> String {
    format!(
        "Of the {} actions in the log, it would allow {allowed}, ask about {asked} and deny {denied}",
        allowed + asked + denied
    )
}

fn change(
    Change { n, at, service, summary, was, would_be, message, was_refused, is_partial, .. }: &Change,
) -> Vec<String> {
    let in_words = |verdict| match verdict {
        Verdict::Allow => "allowed",
        Verdict::RequireApproval => "asked",
        Verdict::Deny => "denied",
    };
    let heading = format!("{n:>5}  {}  {} → {}  {service}  {summary}", time(*at), in_words(*was), in_words(*would_be));
    let notes = [
        (*would_be != Verdict::Allow).then_some(&**message),
        (*was_refused && *would_be == Verdict::Allow).then_some("YOU REFUSED THIS, and it would run without asking"),
        is_partial.then_some("the log lacks some of its facts, so the real decision could differ"),
    ];
    [heading].into_iter().chain(notes.into_iter().flatten().map(|note| format!("{:7}{note}", ""))).collect()
}
