//! What waits for a user, and their answers.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Class, Error, Money, PublicKey, Risk, Statement};
use serde::{Deserialize, Serialize};

use super::User;
use crate::approval::MAX_REASON_CHARS;
use crate::authority::Control;
use crate::inbox::{self, Answer, Entry, State};
use crate::lasting::{self, Kept, LONGEST_SECONDS, USUAL_SECONDS};
use crate::{Deed, ErrorCode, Fault, Io, lasting_in_words};

/// A request for approval, as a page shows it. Its texts come from an agent, so escape them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The name by which to answer it.
    pub id: String,
    /// Which of the user's agents asks.
    pub agent: Option<PublicKey>,
    /// Where it would act.
    pub service: String,
    /// What it would call.
    pub capability: String,
    /// What it would do, in a line.
    pub summary: String,
    /// Its exact arguments.
    pub params: Value,
    /// Its cost, if it states one.
    pub cost: Option<Money>,
    /// Its risk.
    pub risk: Option<Risk>,
    /// Why it asks.
    pub reason: String,
    /// Every limit that an approval lifts, in words.
    pub limits: Vec<String>,
    /// When it was filed.
    pub filed: i64,
    /// When it can no longer be answered.
    pub expires: i64,
    /// All that an approval signs, in lines.
    pub text: String,
    /// That an approval must say what it costs.
    pub needs_cost: bool,
    /// What "always" would allow. It is empty if this can only be approved once.
    pub always: Vec<Offer>,
}

/// One lasting approval that a user could give.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Offer {
    /// For an undescribed action, what they would say that it is.
    pub kind: Option<Class>,
    /// What it would cover, in lines.
    pub words: Vec<String>,
}

/// A user's choices when they answer "always".
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Always {
    /// For how long, if not 30 days.
    pub seconds: Option<u32>,
    /// For an undescribed action, the kind of one of its offers.
    pub kind: Option<Class>,
    /// A folder to cover, in place of the request's files.
    pub folder: Option<String>,
}

/// A lasting approval that counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lasting {
    /// The name by which to forget it.
    pub id: String,
    /// What it covers, in lines.
    pub words: Vec<String>,
    /// When it ends.
    pub expires: i64,
}

impl From<Entry> for Request {
    fn from(Entry { id, request, reason, filed, .. }: Entry) -> Self {
        let (consent, proposal) = (request.consent(), request.proposal());
        let offers = request.offers().iter().map(|offer| Offer { kind: offer.kind, words: lasting_in_words(offer) });
        Self {
            id,
            agent: consent.holder,
            service: consent.service.clone(),
            capability: consent.capability.clone(),
            summary: proposal.summary().into(),
            params: proposal.params().and_then(|text| json::parse(text).ok()).unwrap_or_else(|| Object::new().into()),
            cost: proposal.cost().cloned(),
            risk: proposal.action(&consent.service, &Value::Null).risk,
            reason,
            limits: request.lifted_limits(),
            filed,
            expires: consent.expires,
            text: request.display(),
            needs_cost: request.needs_cost(),
            always: offers.collect(),
        }
    }
}

impl User {
    /// What all their agents are waiting for, the oldest first.
    pub async fn requests(&self, io: &Io) -> Result<Vec<Request>, Fault> {
        inbox::waiting(io, self.principal(), Request::from).await
    }

    /// Lets one call run once. `cost` is what they say that an undescribed action costs.
    pub async fn approve(&self, io: &Io, id: &str, cost: Option<Money>) -> Result<(), Fault> {
        self.answer(io, &inbox::find(io, self.principal(), id).await?, Answer::Approve(cost)).await.map(drop)
    }

    /// Refuses it. The model is told the `reason`.
    pub async fn refuse(&self, io: &Io, id: &str, reason: Option<String>) -> Result<(), Fault> {
        self.answer(io, &inbox::find(io, self.principal(), id).await?, Answer::Refuse(reason)).await.map(drop)
    }

    /// Approves it, and its like from now on.
    pub async fn always(&self, io: &Io, id: &str, Always { seconds, kind, folder }: Always) -> Result<Lasting, Fault> {
        let seconds = seconds.map_or(USUAL_SECONDS, i64::from);
        if !(1..=LONGEST_SECONDS).contains(&seconds) {
            return Err(Error::new("must be more than nothing, and at most 366 days").at("duration").into());
        }
        let entry = inbox::find(io, self.principal(), id).await?;
        let approval = entry.request.always(kind, folder.as_deref())?;
        let words = lasting_in_words(&approval);
        let token = self.answer(io, &entry, Answer::Always { approval: approval.into(), seconds }).await?;
        let signed = Statement::verify(&token)?;
        Ok(Lasting { id: lasting::label(signed.id()), words, expires: signed.expires() })
    }

    /// Their lasting approvals.
    pub async fn lasting(&self, io: &Io) -> Result<Vec<Lasting>, Fault> {
        let shown = |Kept { id, approval, expires, .. }| Lasting { id, words: lasting_in_words(&approval), expires };
        Ok(lasting::list(io, self.principal()).await?.into_iter().map(shown).collect())
    }

    /// Ends one.
    pub async fn forget(&self, io: &Io, id: &str) -> Result<(), Fault> {
        let kept = lasting::list(io, self.principal()).await?.into_iter().find(|kept| kept.id == id);
        let kept =
            kept.ok_or_else(|| ErrorCode::NotFound.because(format_args!("there is no lasting approval {id:.40}")))?;
        self.control(io, &Control::Forget { approval: kept.statement }, &[]).await
    }

    /// Passes on an answer that was given in a framework, to the request that `deed` filed under its idempotency key, and
    /// says whether that was waiting. A yes lifts only the limits that the deed first asked about, since it may be an
    /// old one that the framework brings again. A no overrules an approval that has not been used.
    pub async fn answer_call(&self, io: &Io, deed: &Deed, mut answer: Answer) -> Result<bool, Fault> {
        let Some(asked) = self.guard.request_of(io, deed).await? else { return Ok(false) };
        // A framework takes a reason of any length, and there is nobody to tell that it is too long.
        if let Answer::Refuse(Some(reason)) = &mut answer {
            *reason = reason.chars().take(MAX_REASON_CHARS).collect();
        }
        let answered = async {
            let entry = inbox::find(io, self.principal(), &asked.id).await?;
            let mut now_asked = entry.request.consent().waives.iter().flatten();
            let was_shown = now_asked.all(|waived| asked.waives.as_ref().is_some_and(|shown| shown.contains(waived)));
            match (entry.state, matches!(answer, Answer::Refuse(_))) {
                (State::Approved, true) => inbox::withdraw(io, &entry).await?,
                (State::Waiting, is_no) if is_no || was_shown => {}
                _ => return Ok(false),
            }
            self.answer(io, &entry, answer).await.map(|_| true)
        };
        // It has gone, or another process has just answered it.
        answered.await.or_else(|fault: Fault| match fault.code {
            ErrorCode::NotFound | ErrorCode::Conflict | ErrorCode::Expired => Ok(false),
            _ => Err(fault),
        })
    }

    async fn answer(&self, io: &Io, entry: &Entry, answer: Answer) -> Result<String, Fault> {
        entry.request.good_until(io.now()).map_err(|error| ErrorCode::Expired.because(error))?;
        let token = answer.sign(io, &self.person, &entry.request)?;
        inbox::answer(io, self.principal(), &entry.id, &token, None).await.map(|_| token)
    }
}
