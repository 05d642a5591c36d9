//! Holding a call while its person is asked, so that the model sees the answer and not the question.

use parley_protocol_core::SecretKey;

use super::relay::can_reach;
use crate::inbox::{self, State};
use crate::{Fault, Io, Pending, link};

/// The official MCP clients give up on a call after a minute, and it has yet to run once it is approved.
const USUAL_SECONDS: u32 = 45;
const POLL_MS: u32 = 500;

/// How long a gate or the bridge holds one call.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    deadline: i64,
    is_chosen: bool,
}

impl Patience {
    /// For a call that arrives `now`. Unless the user has chosen a `wait`, it is held only if someone can be reached.
    pub fn new(wait: Option<u32>, now: i64) -> Self {
        Self { deadline: now + i64::from(wait.unwrap_or(USUAL_SECONDS)), is_chosen: wait.is_some() }
    }

    /// Waits for the answer to the request that `fault` tells of, and says whether it came. It writes nothing that must
    /// be finished, so it may be dropped.
    pub(crate) async fn hold(self, io: &Io, agent: &SecretKey, fault: &Fault, pending: &Pending) -> bool {
        let Some(consent) = fault.consent.as_ref().filter(|_| io.now() < self.deadline) else { return false };
        let answered = async {
            let find = || inbox::find(io, consent.principal, &pending.id);
            if !self.is_chosen && !can_reach(io, agent, &find().await?.grant.parse()?).await {
                return Ok(false);
            }
            while io.now() < self.deadline {
                io.sleep(POLL_MS).await;
                if link::poll(io, agent, find().await?).await?.state != State::Waiting {
                    return Ok(true);
                }
            }
            Ok::<_, Fault>(false)
        };
        answered.await.unwrap_or(false)
    }
}
