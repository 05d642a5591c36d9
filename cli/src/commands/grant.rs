//! `parley grant`, `delegate` and `grant-import`.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use parley_protocol::json::Object;
use parley_protocol::{Caveat, Error, Home, Money, PublicKey, Risk, Verb};
use parley_protocol_authority::Permission;
use parley_protocol_core::terms;
use parley_protocol_host::{drive, now};
use parley_protocol_machines::wallet::Held;
use parley_protocol_policy::{Options, PRESETS, check_currencies, check_delegation, parse_duration, parse_money};

use super::policy;
use crate::exit::{Failure, Outcome, Status};
use crate::office::{Issued, MAX_AGE, Office};
use crate::output::Output;
use crate::{grants, home, input, terminal};

/// At least one is required, so that a bare command never signs away everything.
#[derive(Args)]
#[group(required = true, multiple = true)]
struct Limits {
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

    /// How long it lasts, like 8h [default: 30d, or as long as its policy or its parent]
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
    /// `lifetime` applies if neither a flag nor a policy gives one.
    fn caveats(self, now: i64, options: Options<'_>, lifetime: Option<i64>) -> Outcome<Vec<Caveat>> {
        let mut caveats = match self.policy.as_deref().or(self.preset.as_deref().map(Path::new)) {
            Some(source) => {
                policy::load(source, self.exp.map_or(options, |exp| options.expires(now + exp)))?.caveats()?
            }
            None => self.exp.or(lifetime).map(|seconds| Caveat::expires(now + seconds)).into_iter().collect(),
        };
        let flags = [
            (!self.svc.is_empty()).then(|| Caveat::services(self.svc.iter().map(|id| id.trim()))),
            (!self.can.is_empty()).then(|| Caveat::capabilities(self.can.iter().map(|pattern| pattern.trim()))),
            (!self.verbs.is_empty()).then(|| Caveat::verbs(self.verbs)),
            self.risk.map(Caveat::risk),
            self.per.map(Caveat::per),
            self.spend.map(Caveat::spend),
        ];
        caveats.extend(flags.into_iter().flatten());
        check_currencies(&caveats)?;
        Ok(caveats)
    }
}

#[derive(Args)]
pub(crate) struct Grant {
    /// The agent's public key or name, if not this home's agent
    #[arg(long, value_name = "AGENT")]
    to: Option<String>,

    /// Give back these permissions, which `parley revoke-permission` took away
    #[arg(long, value_name = "PERMISSION", value_delimiter = ',')]
    restore: Vec<String>,

    /// With an authority, the longest that a service may go on after a stop [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_age: Option<i64>,

    #[command(flatten)]
    limits: Limits,
}

impl Grant {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let now = now();
        let caveats = self.limits.caveats(now, Options::at(now), Some(grants::LIFETIME))?;
        let office = Office::open().await?;
        let holder = office.agent(self.to.as_deref()).await?;
        let is_own = office.own_agent()?.is_some_and(|key| key.public_key() == holder);
        if self.max_age.is_some() && office.link.is_none() {
            return Err(Failure::bad_input("--max-age needs an authority; run `parley authority use URL` first"));
        }
        let caveats = office.bind(caveats, self.max_age.unwrap_or(MAX_AGE))?;
        terminal::note(format_args!(
            "A grant to {holder}, with these limits and no others:\n{}",
            grants::preview(&caveats)?
        ));

        let Issued { grant, replaced } = office.issue(holder, caveats, self.restore).await?;
        let outlasts = replaced.iter().any(|earlier| terms::checked_by(earlier).is_empty());
        let replaced: Vec<_> = replaced.iter().map(parley_protocol::Grant::id).collect();
        output.print(&describe(&grant).with("installed", is_own).with("replaced", replaced.clone()), &grant)?;
        if !is_own {
            let flag = if replaced.is_empty() { "" } else { " --replace" };
            terminal::note(format_args!("That agent takes it with `parley grant-import{flag} TOKEN`."));
        }
        for id in replaced {
            terminal::note(format_args!("It replaces {id}, which is revoked with all that was delegated from it."));
        }
        let recorded = office.status_of(holder).await?.into_iter().flat_map(|agent| agent.grants);
        for Permission { id, .. } in recorded.flat_map(|grant| grant.permissions).filter(|it| it.revoked) {
            terminal::note(format_args!("The permission {id} stays revoked; `--restore {id}` gives it back."));
        }
        if office.link.is_none() {
            terminal::note("Each service counts its own totals, and a stop binds only what runs on this store.");
        } else if outlasts {
            terminal::note("That grant names no authority, so a service with its own store takes it until it expires.");
        }
        Ok(Status::Done)
    }
}

#[derive(Args)]
pub(crate) struct Delegate {
    /// The grant to narrow, or - for standard input; by default, the agent's own
    parent: Option<String>,

    /// The sub-agent's public key
    #[arg(long, value_name = "KEY", value_parser = key)]
    to: PublicKey,

    #[command(flatten)]
    limits: Limits,
}

impl Delegate {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let (home, now) = (Home::locate()?, now());
        let agent = home::agent_key(&home)?;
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
        let caveats = self.limits.caveats(now, Options::at(now).delegating(&parent, self.to), None)?;
        check_delegation(&parent, &caveats)?;
        let grant = parent.delegate(&agent, self.to, caveats, now)?;
        Office::of(grant.principal()).await?.introduce(&agent, &grant).await?;
        terminal::note(format_args!("A delegation to {}:\n{}", self.to, grants::in_words(grant.token())?));
        output.print(&describe(&grant), &grant)?;
        Ok(Status::Done)
    }
}

#[derive(Args)]
pub(crate) struct Import {
    /// Grants (pg1.…) and statements (ps1.…), or - for standard input
    #[arg(required = true, value_name = "TOKEN")]
    tokens: Vec<String>,

    /// Drop the grants that the agent already has from the same person
    #[arg(long)]
    replace: bool,
}

impl Import {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let home = Home::locate()?;
        let agent = home::agent_key(&home)?.public_key();
        let pasted = self.tokens.iter().map(|token| input::token(token)).collect::<Outcome<Vec<_>>>()?;
        let (mut new, mut lines) = (Vec::new(), Vec::new());
        for token in pasted.iter().flat_map(|text| text.split_whitespace()) {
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
        let (store, new) = (home::store(&home).await?, &new);
        let replaced = drive(&store, |io| async move { grants::keep(&io, agent, new, self.replace).await }).await?;
        lines.extend(replaced.iter().map(|grant| format!("dropped the grant {}", grant.id())));
        output.print(new, lines.join("\n"))?;
        Ok(Status::Done)
    }
}

fn key(text: &str) -> Result<PublicKey, Error> {
    text.trim().parse()
}

fn describe(grant: &parley_protocol::Grant) -> Object {
    let names = Object::new().with("token", grant.token()).with("id", grant.id()).with("chain", grant.chain_id());
    names.with("principal", grant.principal().to_string()).with("holder", grant.holder().to_string())
}
