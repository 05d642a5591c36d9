//! The person's next grant to an agent: drafted, shown, signed and recorded.

use parley_protocol::{Grant, LastingApproval, PublicKey, random};
use parley_protocol_core::terms;
use parley_protocol_host::now;
use parley_protocol_machines::authority::{AuthorityClient, Control};
use parley_protocol_machines::names::Known;
use parley_protocol_policy::{Amendment, Draft, GRANT_SECONDS, diff_grants};

use crate::exit::{Failure, Outcome};
use crate::records::Records;
use crate::{grants, history, terminal, worst};

/// How old, in seconds, the standing of a new grant may be.
const MAX_AGE: i64 = 60;

/// What the person asks for.
#[derive(Default)]
pub(crate) struct Order {
    /// A whole new grant. Without one, the amendment changes the agent's present grant.
    pub(crate) whole: Option<Draft>,
    pub(crate) amendment: Amendment,
    pub(crate) fresh: bool,
    pub(crate) max_age: Option<i64>,
    pub(crate) restore: Vec<String>,
    /// Whether to sign without showing it first.
    pub(crate) is_quiet: bool,
}

pub(crate) struct Issued {
    pub(crate) grant: Grant,
    /// The grants that it revoked.
    pub(crate) replaced: Vec<Grant>,
}

impl Order {
    /// Signs the grant and records it, which revokes the holder's earlier ones. An agent of this home gets it in its wallet.
    pub(crate) async fn issue(self, records: &Records, holder: PublicKey) -> Outcome<Issued> {
        let _lock = records.lock()?;
        let resident = records.resident(holder)?;
        // The linked authority has the last word, but asking it takes the passphrase, which comes after the grant is shown.
        let mut earlier = latest(records, records.local(), holder).await?;
        let mut draft = self.shown(records, holder, &earlier).await?;
        let key = records.key()?;
        let client = records.reading(false)?;
        if records.remote().is_some() {
            let there = latest(records, client, holder).await?;
            if !there.is_empty() && !there.iter().map(Grant::id).eq(earlier.iter().map(Grant::id)) {
                terminal::note("The authority has another grant on record for this agent, so this is what is signed.");
                draft = self.shown(records, holder, &there).await?;
                earlier = there;
            }
        }
        let before = records.status_of(holder).await?;
        let grant = draft.after(before.former_keys.last().copied()).sign(key, holder, now(), &random::nonce())?;
        let mut replaced = records.run(|io| async move { client.grants(&io, holder).await }).await?;
        replaced.retain(|earlier| earlier.id() == earlier.chain_id());
        if resident.as_ref().is_some_and(|(home, _)| home.agent_name().is_empty()) && replaced.is_empty() {
            let is_first = !records.status(client).await?.agents.iter().any(|it| it.primary);
            records.control(key, &Control::Create { agent: holder, name: None, primary: is_first }, &[]).await?;
        }
        let is_amended = |old: &&Grant| self.whole.is_none() && replaced.iter().any(|known| known.id() == old.id());
        let amends = earlier.iter().find(is_amended).map(|old| old.id().into());
        let spent = records.link.as_ref().map(|_| before.spent_by(holder)).unwrap_or_default();
        let control = Control::Grant { replace: true, restore: self.restore, amends, spent };
        let new = [grant];
        records.control(key, &control, &new).await?;
        if let Some((_, agent)) = &resident {
            records.install(agent, &new).await?;
        }
        let [grant] = new;
        Ok(Issued { grant, replaced })
    }

    /// The draft, once the person has seen what it says and what it changes.
    async fn shown(&self, records: &Records, holder: PublicKey, earlier: &[Grant]) -> Outcome<Draft> {
        // Renewing a grant that is not there must not make one with no limit but its date.
        let sets_no_limit = Amendment { expires: None, ..self.amendment.clone() } == Amendment::default();
        if self.whole.is_none()
            && earlier.is_empty()
            && sets_no_limit
            && (self.amendment.expires.is_none() || !records.status_of(holder).await?.agents.is_empty())
        {
            return Err(Failure::bad_input(
                "this agent has no grant to change; give it limits, like --preset balanced",
            ));
        }
        let draft = self.draft(records, earlier)?;
        let preview = draft.preview(holder, now())?;
        if terms::has_ended(&preview, now()) {
            return Err(Failure::bad_input(
                "this grant would have expired already; renew it with --exp, or give a new policy",
            ));
        }
        check_names(records, &preview).await?;
        if !self.is_quiet {
            let limits = grants::in_words(preview.token())?;
            terminal::note(format_args!("A grant to {holder}, with these limits and no others:\n{limits}"));
            let lasting = renewed_approvals(records, &preview, earlier).await?;
            terminal::note(terminal::lines(&worst::of_new(&preview, &lasting, now())));
            for old in earlier {
                terminal::note(format_args!("Against the grant {}:\n{}", old.id(), diff_grants(old, &preview)));
            }
            let grants = records.status_of(holder).await?.agents.into_iter().flat_map(|agent| agent.grants);
            for revoked in grants.flat_map(|grant| grant.permissions).filter(|permission| permission.revoked) {
                if !preview.blocks().flat_map(terms::permissions).any(|id| id == revoked.id) {
                    let id = revoked.id;
                    terminal::note(format_args!(
                        "Wider: it has no permission called {id}, so revoking that holds nothing back."
                    ));
                }
            }
        }
        Ok(draft)
    }

    fn draft(&self, records: &Records, earlier: &[Grant]) -> Outcome<Draft> {
        let mut max_age = self.max_age;
        let draft = match (&self.whole, earlier) {
            (Some(whole), _) => earlier.iter().take(1).fold(whole.clone(), Draft::following),
            (None, []) => {
                let expires = self.amendment.expires.or(Some(now() + GRANT_SECONDS));
                Draft::new([]).amend(&Amendment { expires, ..self.amendment.clone() }, now())?
            }
            (None, [current]) if current.id() == current.chain_id() => {
                max_age = max_age.or(terms::first_authority(current).and_then(|by| terms::max_age(current, by)));
                let draft = Draft::of(current).amend(&self.amendment, now())?;
                if records.link.is_some() { draft.untie() } else { draft }
            }
            (None, _) => {
                return Err(Failure::bad_input(
                    "this agent has several grants, or a delegation; give a whole new one with --preset, --policy or --replace",
                ));
            }
        };
        let draft = if self.fresh { draft.fresh(&random::nonce()) } else { draft };
        match &records.link {
            Some(link) => Ok(draft.tie(link.authority, max_age.unwrap_or(MAX_AGE))?),
            None if self.max_age.is_some() => {
                Err(Failure::bad_input("--max-age needs an authority; run `parley authority use URL` first"))
            }
            None => Ok(draft),
        }
    }
}

/// The lasting approvals that outlive a change to `preview`, which only a renewal leaves standing.
async fn renewed_approvals(
    records: &Records,
    preview: &Grant,
    earlier: &[Grant],
) -> Outcome<Vec<(LastingApproval, i64)>> {
    let holder = preview.holder();
    let is_renewed = |old: &Grant| {
        let same_signer = Draft::of(old).preview(holder, now());
        same_signer.is_ok_and(|old| terms::fingerprint(old.blocks()) == terms::fingerprint(preview.blocks()))
    };
    if !earlier.iter().any(is_renewed) {
        return Ok(Vec::new());
    }
    let family = records.status(records.local()).await?.family(holder);
    Ok(history::lasting_of(&history::lasting(records, records.local()).await?, &family))
}

/// The grants on record that the next one follows, or else the person's that are in the agent's wallet.
async fn latest(records: &Records, client: AuthorityClient<'_>, holder: PublicKey) -> Outcome<Vec<Grant>> {
    let recorded = records.run(|io| async move { client.latest(&io, holder).await }).await?;
    if !recorded.is_empty() {
        return Ok(recorded);
    }
    let held =
        grants::held(&records.store, holder).await?.into_iter().filter(|it| it.principal == Some(records.principal));
    Ok(held.take(1).map(|held| held.token.parse()).collect::<Result<_, _>>()?)
}

/// Reports the names in a grant that this home has never seen, and refuses a `deny` that lacks only a prefix.
pub(crate) async fn check_names(records: &Records, grant: &Grant) -> Outcome<()> {
    let strangers = records.run(|io| async move { Known::load(&io).await }).await?.strangers(grant);
    if let Some(fatal) = strangers.iter().find(|stranger| stranger.is_fatal()) {
        return Err(Failure::bad_input(format_args!("a deny would block nothing: {}", fatal.message)));
    }
    strangers.iter().for_each(|stranger| terminal::warn(format_args!("warning: {}", stranger.message)));
    Ok(())
}
