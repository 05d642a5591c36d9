//! Which tools are listed, and noticing when that changes.

use std::sync::Arc;
use std::time::Duration;

use parley_protocol::{Fault, lens};
use parley_protocol_host::warn;
use rmcp::model::Tool;
use tokio::sync::{Mutex, watch};
use tokio::time::sleep;

use super::directory::{Brief, Directory, in_a_line};
use super::tools;
use super::typed::{Names, Typed};

/// Past either of these, the definitions cost more on each turn than a search does once.
const MAX_TYPED: usize = 25;
const MAX_TYPED_BYTES: usize = 100 << 10;
/// How often the store is read for a new grant or service.
const TICK: Duration = Duration::from_secs(1);
/// Services are greeted again after this many ticks, and sooner while one has only just failed to answer.
const GREET_EVERY: u32 = 32;

#[derive(Default)]
pub(crate) struct Menu {
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    names: Names,
    basis: Option<Basis>,
    permitted: Vec<Typed>,
    tools: Vec<Tool>,
}

/// What the list is made from.
#[derive(PartialEq)]
struct Basis {
    ids: Vec<String>,
    briefs: Vec<Arc<Brief>>,
    wallet: String,
}

impl Menu {
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(crate) async fn list(&self, directory: &Directory) -> Result<Vec<Tool>, Fault> {
        directory.greet().await.iter().for_each(warn);
        self.update(directory, true).await?;
        Ok(self.state.lock().await.tools.clone())
    }

    /// The capabilities that some permission covers.
    pub(crate) async fn permitted(&self, directory: &Directory) -> Result<Vec<Typed>, Fault> {
        directory.greet().await;
        self.update(directory, false).await?;
        Ok(self.state.lock().await.permitted.clone())
    }

    /// A tool need not be listed: a client may have kept an older list, and a call is judged in any case.
    pub(crate) async fn find(&self, directory: &Directory, name: &str) -> Option<Typed> {
        let known = self.state.lock().await.names.get(name).cloned();
        if known.is_some() {
            return known;
        }
        self.permitted(directory).await.ok()?;
        self.state.lock().await.names.get(name).cloned()
    }

    /// Keeps the list up to date, for ever.
    pub(crate) async fn watch(&self, directory: &Directory) {
        let mut greeted = None;
        let mut is_anyone_silent = false;
        let mut ticks = 0;
        loop {
            let ids = directory.ids().await.ok();
            if ids != greeted {
                ticks = 0;
            }
            let is_due = ticks % GREET_EVERY == 0 || is_anyone_silent && ticks.is_power_of_two();
            if is_due {
                is_anyone_silent = !directory.greet().await.is_empty();
                greeted = ids;
            }
            // A store that fails is reported where it is read.
            let _ = self.update(directory, is_due).await;
            ticks = ticks.wrapping_add(1);
            sleep(TICK).await;
        }
    }

    /// Makes the list anew if its basis has changed, or `is_due`.
    async fn update(&self, directory: &Directory, is_due: bool) -> Result<(), Fault> {
        let state = &mut *self.state.lock().await;
        let basis = Basis::of(directory).await?;
        if !is_due && state.basis.as_ref() == Some(&basis) {
            return Ok(());
        }
        let mut all = Vec::new();
        let mut is_permitted = Vec::new();
        for brief in &basis.briefs {
            let typed = brief.capabilities.iter().map(|offer| Typed { service: brief.clone(), offer: offer.clone() });
            let typed: Vec<_> = typed.collect();
            is_permitted.extend(covered(directory, &brief.id, &typed).await);
            all.extend(typed);
        }
        let named = state.names.assign(&all).into_iter().zip(all);
        let permitted: Vec<_> = named.zip(is_permitted).filter_map(|(named, is_so)| is_so.then_some(named)).collect();
        let tools = typed_tools(&permitted).unwrap_or_else(|| tools::generic(&lens::printable(&in_a_line(&basis.ids))));
        if state.basis.is_some() && tools != state.tools {
            self.changes.send_replace(());
        }
        state.permitted = permitted.into_iter().map(|(_, typed)| typed).collect();
        state.tools = tools;
        state.basis = Some(basis);
        Ok(())
    }
}

impl Basis {
    async fn of(directory: &Directory) -> Result<Self, Fault> {
        let ids = directory.ids().await?;
        let wallet = directory.driver().run(|io| async move { directory.client.wallet_digest(&io).await }).await?;
        Ok(Self { briefs: ids.iter().filter_map(|id| directory.brief(id)).collect(), ids, wallet })
    }
}

/// If that cannot be told now, a tool is listed, so that its call can say why.
async fn covered(directory: &Directory, service: &str, all: &[Typed]) -> Vec<bool> {
    let outlines: Vec<_> = all.iter().map(Typed::outlines).collect();
    let actions = &outlines.concat();
    let covered = directory.driver().run(|io| async move { directory.client.covers(&io, service, actions).await });
    let mut covered = covered.await.unwrap_or_else(|_| vec![true; actions.len()]).into_iter();
    outlines.iter().map(|own| covered.by_ref().take(own.len()).filter(|&is_covered| is_covered).count() > 0).collect()
}

/// With none, the generic tools let a model find out why, and tell the person.
fn typed_tools(permitted: &[(String, Typed)]) -> Option<Vec<Tool>> {
    if !(1..=MAX_TYPED).contains(&permitted.len()) {
        return None;
    }
    let mut previous = None;
    let tools = permitted.iter().map(|(name, typed)| {
        let service = Some(&typed.service.id);
        typed.tool(name, std::mem::replace(&mut previous, service) != service)
    });
    let tools: Vec<_> = tools.chain([tools::follow_up()]).collect();
    serde_json::to_string(&tools).is_ok_and(|json| json.len() <= MAX_TYPED_BYTES).then_some(tools)
}
