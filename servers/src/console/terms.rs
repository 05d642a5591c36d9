//! What the person's grants say, in plain words.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::terms::{Scope, permission_scopes, services, worst_case};
use parley_protocol_core::{Block, Class, PublicKey, inspect};
use parley_protocol_machines::authority::AuthorityClient;
use parley_protocol_machines::{Fault, Io, lasting};
use parley_protocol_policy::worst_in_words;
use serde::Serialize;

#[derive(Default, Serialize)]
pub(crate) struct Terms {
    /// Each block of each grant, the person's first, by the id of the last.
    grants: BTreeMap<String, Vec<Words>>,
    /// The most that each of the person's own grants can cost, by its id.
    worst: BTreeMap<String, Vec<String>>,
    /// The services that they name.
    services: BTreeSet<String>,
}

/// One block.
#[derive(Serialize)]
struct Words {
    holder: PublicKey,
    permissions: Vec<Permission>,
    /// What holds for all of them, but for the expiry, which the page gives in the person's own time.
    limits: Vec<String>,
}

#[derive(Serialize)]
struct Permission {
    id: String,
    action: String,
    limits: Vec<String>,
    /// What else stops without it.
    needed_for: Option<&'static str>,
}

pub(crate) async fn terms(io: &Io, client: AuthorityClient<'_>) -> Result<Terms, Fault> {
    let mut terms = Terms::default();
    let status = client.status(io).await?;
    let kept = lasting::list(io, status.principal).await?;
    for agent in status.agents.iter().map(|agent| agent.agent).collect::<BTreeSet<_>>() {
        let family = status.family(agent);
        let theirs = kept.iter().filter(|it| family.contains(&it.approval.agent));
        let lasting: Vec<_> = theirs.map(|it| (it.approval.clone(), it.expires)).collect();
        for grant in client.grants(io, agent).await? {
            if grant.id() == grant.chain_id() {
                terms.worst.insert(grant.id().into(), worst_in_words(&worst_case(&grant, &lasting, io.now())));
            }
            let blocks = grant.blocks().zip(inspect(grant.token())?.blocks);
            let words = blocks.map(|(block, said)| Words::sorted(block, &said.permits, client.authority()));
            terms.grants.insert(grant.chain_id().into(), words.collect());
            terms.services.extend(grant.blocks().flat_map(services).map(String::from));
        }
    }
    Ok(terms)
}

impl Words {
    fn sorted(block: &Block, phrases: &[String], authority: PublicKey) -> Self {
        let mut words = Self { holder: block.holder(), permissions: Vec::new(), limits: Vec::new() };
        for phrase in phrases.iter().map(|phrase| phrase.replace(" (meter ", " (budget ")) {
            match phrase.strip_prefix("permission ").and_then(|rest| rest.split_once(": ")) {
                Some((id, what)) => {
                    let mut parts = what.split("; ").map(String::from);
                    let action = parts.next().unwrap_or_default();
                    let needed_for = permission_scopes(block).find(|it| it.permission == Some(id)).and_then(needed_for);
                    words.permissions.push(Permission { id: id.into(), action, limits: parts.collect(), needed_for });
                }
                None if phrase.strip_prefix("until ").is_some_and(|time| !time.contains(' ')) => {}
                None if phrase == "nothing that no permission covers" => words.limits.push("nothing else".into()),
                None => words.limits.push(phrase.replace(&authority.to_string(), "this authority")),
            }
        }
        words
    }
}

/// An action needs a permission for each class of its effects.
fn needed_for(scope: Scope<'_>) -> Option<&'static str> {
    match [Class::Purchase, Class::Write, Class::Send].map(|class| scope.has_class(class)) {
        [false, true, _] => Some("Placing an order is a write too, so orders stop without it."),
        [false, false, true] => {
            Some("An order or a booking that notifies someone is a send too, and stops without it.")
        }
        _ => None,
    }
}
