//! `parley grant`, `delegate` and `grant-import`.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use parley_protocol::json::Object;
use parley_protocol::{Money, PublicKey, Risk, Store, Verb};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::authority::{Control, Permission, holdings};
use parley_protocol_machines::upgrade;
use parley_protocol_machines::wallet::Held;
use parley_protocol_policy::{
    Amendment, Draft, GRANT_SECONDS, Options, PRESETS, check_currencies, check_delegation, parse_duration, parse_money,
};

use super::policy;
use crate::exit::{Failure, Outcome, Status};
use crate::issue::{Issued, Order, check_names};
use crate::output::Output;
use crate::principal::Principal;
use crate::records::Records;
use crate::{grants, home, input, names, reach, terminal, worst};

#[derive(Args)]
pub(crate) struct Limits {
    /// Follow this policy file; the other flags narrow it
    #[arg(long, value_name = "FILE", conflicts_with = "preset")]
    policy: Option<PathBuf>,

    /// Follow a preset policy
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(PRESETS.iter().map(|&(name, _)| name)))]
    preset: Option<String>,

    /// Only at these services
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    svc: Vec<String>,

    /// Only these capabilities; a final * matches any ending
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    can: Vec<String>,

    /// Only these of ASK, INTENT, COMMIT, UNDO and EXPAND
    #[arg(long, value_name = "VERB", value_delimiter = ',', value_parser = |verb: &str| verb.trim().to_uppercase().parse::<Verb>())]
    verbs: Vec<Verb>,

    /// How long it lasts from now, like 8h [default: as before, or 30d, or as long as its policy or its parent]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    exp: Option<i64>,

    /// Ask above this for one action, like 25USD
    #[arg(long, value_name = "MONEY", value_parser = parse_money)]
    per: Option<Money>,

    /// Ask above this in total, like 100USD
    #[arg(long, value_name = "MONEY", value_parser = parse_money)]
    spend: Option<Money>,

    /// Ask above this risk: low, medium or high
    #[arg(long)]
    risk: Option<Risk>,
}

impl Limits {
    pub(super) fn are_given(&self) -> bool {
        self.source().is_some() || self.amendment(0) != Amendment::default()
    }

    /// The order for a whole new grant.
    pub(super) fn order(&self) -> Outcome<Order> {
        let now = now();
        Ok(Order { whole: Some(self.whole(now, Options::at(now), Some(GRANT_SECONDS))?), ..Order::default() })
    }

    fn source(&self) -> Option<&Path> {
        self.policy.as_deref().or(self.preset.as_deref().map(Path::new))
    }

    fn amendment(&self, now: i64) -> Amendment {
        let trimmed =
            |names: &[String]| (!names.is_empty()).then(|| names.iter().map(|name| name.trim().into()).collect());
        Amendment {
            expires: self.exp.map(|seconds| now + seconds),
            services: trimmed(&self.svc),
            capabilities: trimmed(&self.can),
            verbs: Some(self.verbs.clone()).filter(|verbs| !verbs.is_empty()),
            risk: self.risk,
            per: self.per.clone(),
            spend: self.spend.clone(),
        }
    }

    /// The policy, if there is one, narrowed by the flags. `lifetime` applies if neither gives one.
    fn whole(&self, now: i64, options: Options<'_>, lifetime: Option<i64>) -> Outcome<Draft> {
        let mut flags = self.amendment(now);
        let draft = match self.source() {
            Some(source) => Draft::of_policy(&policy::load(
                source,
                flags.expires.take().into_iter().fold(options, Options::expires),
            )?)?,
            None => {
                flags.expires = flags.expires.or(lifetime.map(|seconds| now + seconds));
                Draft::new([])
            }
        };
        let draft = draft.narrow(flags.caveats());
        check_currencies(&draft.caveats()?)?;
        Ok(draft)
    }
}

#[derive(Args)]
pub(crate) struct Grant {
    /// The agent's public key or name, if not this home's agent
    #[arg(long, value_name = "AGENT")]
    to: Option<String>,

    /// Make a grant of these flags alone. Without this, or a policy, they change the present grant and the rest stays
    #[arg(long)]
    replace: bool,

    /// Start the budgets again, as if nothing had been spent
    #[arg(long)]
    fresh: bool,

    /// Give back these permissions, which `parley revoke-permission` took away
    #[arg(long, value_name = "PERMISSION", value_delimiter = ',')]
    restore: Vec<String>,

    /// With an authority, the longest that a service may go on after a stop [default: as before, or 60s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_age: Option<i64>,

    #[command(flatten)]
    limits: Limits,
}

impl Grant {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let Self { to, replace, fresh, restore, max_age, limits } = self;
        // A bare command must never sign away everything.
        if !limits.are_given() && (replace || !fresh && restore.is_empty() && max_age.is_none()) {
            return Err(no_limits());
        }
        let order = match replace || limits.source().is_some() {
            true => limits.order()?,
            false => Order { amendment: limits.amendment(now()), ..Order::default() },
        };
        let records = Records::open().await?;
        let holder = records.agent(to.as_deref()).await?;
        let is_here = records.resident(holder)?.is_some();
        let before = if is_here { records.status(records.local()).await? } else { records.status_of(holder).await? };

        let Issued { grant, replaced } = Order { fresh, restore, max_age, ..order }.issue(&records, holder).await?;
        let ids: Vec<_> = replaced.iter().map(parley_protocol::Grant::id).collect();
        output.print(&describe(&grant).with("installed", is_here).with("replaced", ids.clone()), &grant)?;
        if !is_here {
            terminal::note("That agent takes it with `parley grant-import TOKEN`.");
        }
        for id in ids {
            terminal::note(format_args!("It replaces {id}, which is revoked with all that was delegated from it."));
        }
        reach::warn_of_old_grants(&before.missed_by(&Control::RevokeGrant {}, &replaced));
        let recorded = records.status_of(holder).await?.agents.into_iter().flat_map(|agent| agent.grants);
        for Permission { id, .. } in recorded.flat_map(|grant| grant.permissions).filter(|it| it.revoked) {
            terminal::note(format_args!("The permission {id} stays revoked; `--restore {id}` gives it back."));
        }
        if !is_here && records.link.is_none() {
            terminal::note(format_args!("No stop will reach that agent. {}", reach::REMEDY));
        }
        Ok(Status::Done)
    }
}

fn no_limits() -> Failure {
    Failure::bad_input("give at least one limit, like --preset balanced or --per 25USD")
}

#[derive(Args)]
pub(crate) struct Delegate {
    /// The grant to narrow, or - for standard input; by default, the agent's own
    parent: Option<String>,

    /// The sub-agent's public key, or its name in this home
    #[arg(long, value_name = "AGENT")]
    to: String,

    #[command(flatten)]
    limits: Limits,
}

impl Delegate {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let home = home::locate()?;
        let now = now();
        if !self.limits.are_given() {
            return Err(no_limits());
        }
        let agent = home::agent_key(&home)?;
        let named = self.to.trim();
        let holder: PublicKey = match home.clone().agent(named).agent_key() {
            Ok(Some(key)) if !named.is_empty() => key.public_key(),
            _ => named.parse()?,
        };
        let mut parents = match &self.parent {
            Some(token) => vec![Held::new(agent.public_key(), &input::token(token)?)?],
            None => grants::held(&home::store(&home).await?, agent.public_key()).await?,
        };
        parents.retain(|held| !grants::has_expired(held));
        let parent: parley_protocol::Grant = match parents.as_slice() {
            [only] => only.token.parse()?,
            [] => return Err(Failure::failed("this agent has no unexpired grant to delegate")),
            _ => return Err(Failure::bad_input("this agent has several grants; give one from `parley whoami --json`")),
        };
        let caveats = self.limits.whole(now, Options::at(now).delegating(&parent, holder), None)?.caveats()?;
        check_delegation(&parent, &caveats)?;
        let records = Records::of(parent.principal()).await?;
        check_names(&records, &Draft::new(caveats.clone()).preview(holder, now)?).await?;
        let grant = parent.delegate(&agent, holder, caveats, now)?;
        records.introduce(&agent, &grant).await?;
        terminal::note(format_args!("A delegation to {holder}:\n{}", grants::in_words(grant.token())?));
        terminal::note(terminal::lines(&worst::of_new(&grant, &[], now)));
        let resident = records.resident(holder)?.map(|(home, _)| home.agent_name());
        let is_installed =
            resident.is_some() && !has_another_source(&records.store, holder, agent.public_key()).await?;
        if is_installed {
            for old in import(&records.store, holder, &[Held::new(holder, grant.token())?], false).await? {
                terminal::note(format_args!("It replaces the delegation {}.", old.chain_id()));
            }
        } else {
            let flag = resident.filter(|name| !name.is_empty()).map(|name| format!(" --agent {name}"));
            let flag = flag.unwrap_or_default();
            terminal::note(format_args!("That agent takes it with `parley grant-import{flag} TOKEN`."));
        }
        output.print(&describe(&grant).with("installed", is_installed), &grant)?;
        Ok(Status::Done)
    }
}

#[derive(Args)]
pub(crate) struct Import {
    /// Grants (pg1.…) and statements (ps1.…), or - for standard input
    #[arg(required = true, value_name = "TOKEN")]
    tokens: Vec<String>,

    /// Take a grant even if the one that it replaces, from the same person, is newer
    #[arg(long)]
    replace: bool,
}

impl Import {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let home = home::locate()?;
        let key = home::agent_key(&home)?;
        let agent = key.public_key();
        let mut new = Vec::new();
        let mut lines = Vec::new();
        for token in &input::tokens(&self.tokens)? {
            let held = Held::new(agent, token)?;
            if grants::has_expired(&held) {
                return Err(Failure::bad_input("this token has expired"));
            }
            if !new.contains(&held) {
                lines.push(match held.principal {
                    Some(principal) => format!("imported a grant from {principal}\n{}", grants::in_words(token)?),
                    None => "imported a statement".into(),
                });
                new.push(held);
            }
        }
        if new.is_empty() {
            return Err(Failure::bad_input("there is no token in the input"));
        }
        let store = home::store(&home).await?;
        let replaced = import(&store, agent, &new, self.replace).await?;
        lines.extend(replaced.iter().map(|grant| format!("it replaces the grant {}", grant.id())));
        output.print(&new, lines.join("\n"))?;
        // Where its person is at home too, it belongs among their records.
        let person = Principal::locate()?.public_key().ok();
        for held in new.iter().filter(|held| held.is_lasting_grant() && held.principal == person) {
            Records::open().await?.introduce(&key, &held.token.parse()?).await?;
        }
        for miss in names::near_misses(&store, agent).await? {
            terminal::warn(format_args!("warning: {}", miss.message));
        }
        Ok(Status::Done)
    }
}

/// Whether `holder` has a grant that `parent` did not give it, and so should not revoke by delegating.
async fn has_another_source(store: &Store, holder: PublicKey, parent: PublicKey) -> Outcome<bool> {
    for held in grants::held(store, holder).await?.iter().filter(|held| !grants::has_expired(held)) {
        let grant: parley_protocol::Grant = held.token.parse()?;
        if grant.blocks().next_back().is_some_and(|block| block.signer() != parent) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Gives the grants that `new` replace.
async fn import(store: &Store, agent: PublicKey, new: &[Held], replace: bool) -> Outcome<Vec<parley_protocol::Grant>> {
    let import = |io| async move {
        upgrade::gather_counts(&io).await?;
        holdings::import(&io, agent, new, replace).await
    };
    Ok(drive(store, import).await?)
}

fn describe(grant: &parley_protocol::Grant) -> Object {
    let names = Object::new().with("token", grant.token()).with("id", grant.id()).with("chain", grant.chain_id());
    names.with("principal", grant.principal().to_string()).with("holder", grant.holder().to_string())
}
