//! Giving a user's agent its grant, changing it and ending it.

use parley_protocol_core::json::{Value, from_value};
use parley_protocol_core::{Error, Grant, Money, Risk};
use parley_protocol_policy::{Amendment, Draft, GRANT_SECONDS, Options, Policy, Source, parse_money};
use serde::{Deserialize, Deserializer};

use super::User;
use crate::authority::records::unrevoked;
use crate::authority::{ATTEMPTS, Control, holdings, next_sequence};
use crate::store::contended;
use crate::{ErrorCode, Fault, Fix, Io};

/// The limits of a grant that are to change. The rest stay.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    /// The most for one action.
    #[serde(default, deserialize_with = "amount")]
    pub per: Option<Money>,
    /// The most in all.
    #[serde(default, deserialize_with = "amount")]
    pub spend: Option<Money>,
    /// The highest risk.
    pub risk: Option<Risk>,
    /// The only services.
    pub services: Option<Vec<String>>,
    /// The only capabilities.
    pub capabilities: Option<Vec<String>>,
}

/// What an agent's next grant is made of.
enum Next {
    Whole(Draft),
    /// The same, with budgets that start again.
    Fresh(Draft),
    Amended(Amendment),
}

impl User {
    /// Grants a policy, in place of the agent's present grant. What was spent stays spent, unless `fresh`.
    pub async fn grant(&self, io: &Io, source: &Source, fresh: bool) -> Result<Grant, Fault> {
        let policy =
            Policy::from_source(source, Options::at(io.now())).map_err(|fault| Error::from(fault).at("policy"))?;
        let draft = Draft::of_policy(&policy)?;
        self.enrol(io).await?;
        self.issue(io, if fresh { Next::Fresh(draft) } else { Next::Whole(draft) }).await
    }

    /// Changes some limits of the present grant.
    pub async fn amend(&self, io: &Io, changes: Changes) -> Result<Grant, Fault> {
        if changes == Changes::default() {
            return Err(ErrorCode::InvalidParams.because("name a limit to change"));
        }
        let Changes { per, spend, risk, services, capabilities } = changes;
        self.issue(
            io,
            Next::Amended(Amendment { per, spend, risk, services, capabilities, expires: None, verbs: None }),
        )
        .await
    }

    /// Makes the present grant last this long from now, even if it has expired.
    pub async fn renew(&self, io: &Io, seconds: Option<u32>) -> Result<Grant, Fault> {
        if seconds == Some(0) {
            return Err(Error::new("must be more than nothing").at("duration").into());
        }
        let expires = Some(io.now() + seconds.map_or(GRANT_SECONDS, i64::from));
        self.issue(io, Next::Amended(Amendment { expires, ..Amendment::default() })).await
    }

    /// Ends the agent's grant, and with it what waits for approval. Only a new grant brings it back.
    pub async fn revoke(&self, io: &Io) -> Result<(), Fault> {
        // A renewal may replace the grant meanwhile, and revoking the old one would then stop nothing.
        loop {
            let held = self.unrevoked(io).await?;
            if held.is_empty() {
                return Ok(());
            }
            self.control(io, &Control::RevokeGrant {}, &held).await?;
        }
    }

    async fn unrevoked(&self, io: &Io) -> Result<Vec<Grant>, Fault> {
        let tokens = unrevoked(io, self.principal(), self.agent.public_key()).await?;
        Ok(tokens.iter().map(|token| token.parse()).collect::<Result<_, _>>()?)
    }

    async fn issue(&self, io: &Io, next: Next) -> Result<Grant, Fault> {
        let (principal, agent) = (self.principal(), self.agent.public_key());
        for _ in 0..ATTEMPTS {
            // Numbered before the present grant is read, it cannot undo a change or a revocation that comes meanwhile.
            let number = next_sequence(io, principal, principal).await?;
            let new = [self.draft(io, &next).await?.sign(&self.person, agent, io.now(), &io.random_id("", 22))?];
            let signed =
                Control::grant().sign(&self.person, self.authority.public_key(), principal, number, &new, io.now())?;
            match self.authority.control(io, &signed).await {
                Err(fault) if (fault.code, fault.retry) == (ErrorCode::Conflict, Some(0)) => continue,
                outcome => outcome?,
            };
            holdings::install(io, &new).await?;
            let [grant] = new;
            return Ok(grant);
        }
        Err(contended())
    }

    async fn draft(&self, io: &Io, next: &Next) -> Result<Draft, Fault> {
        match next {
            Next::Fresh(draft) => Ok(draft.clone().fresh(&io.random_id("", 22))),
            Next::Whole(draft) => {
                let earlier = self.records().latest(io, self.agent.public_key()).await?;
                Ok(earlier.iter().take(1).fold(draft.clone(), Draft::following))
            }
            // A job that renews everybody must not bring back an agent that was revoked.
            Next::Amended(amendment) => match self.unrevoked(io).await?.first() {
                Some(present) => Ok(Draft::of(present).amend(amendment, io.now())?),
                None => Err(ErrorCode::NotFound
                    .because("this agent has no grant, or it has been revoked")
                    .fix(Fix::new("grant it a policy"))),
            },
        }
    }
}

/// Money, or text such as `50 USD`.
pub(super) fn amount<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Money>, D::Error> {
    let read = |value: Value| value.as_str().map_or_else(|| from_value(&value), parse_money);
    Option::<Value>::deserialize(given)?.map(read).transpose().map_err(serde::de::Error::custom)
}
