//! Carrying a call out, and what the model is told.

use parley_protocol::json::{Object, Value};
use parley_protocol::{ErrorCode, Event, Fault, Fix, Reply, lens};
use parley_protocol_machines::{Acted, ClientRequest};
use rmcp::model::{CallToolResult, ContentBlock};
use tokio::task::spawn_blocking;

use super::Bridge;
use super::call::{Call, Work};
use super::directory::in_a_line;
use super::hold::Hold;
use super::pages::{Content, Origin, PAGES_AT_ONCE};
use super::search::search;
use super::tools::DEFAULT_BUDGET;

const NO_AGENT: &str = "ask the person to run `parley init`, then restart the service and this MCP client";
const CHOOSE: &str = "\nNothing is done yet. To go ahead, call parley with commit and the id.";
const APPROVAL: &str = "\nShow the user the command; never run it yourself, or split the action to fit a limit. \
    Once they have run it, make the same call again.";

/// A result, before it is cut to its budget.
struct Said {
    origin: Origin,
    content: Content,
    /// What follows it, and is never cut.
    note: String,
    is_error: bool,
}

impl Said {
    fn new(content: Content) -> Self {
        let origin = Origin { service: String::new(), capability: String::new() };
        Self { origin, content, note: String::new(), is_error: false }
    }
}

impl From<Reply> for Said {
    fn from(reply: Reply) -> Self {
        let code = reply.fault().map(|fault| fault.code);
        let note = if code == Some(ErrorCode::ConsentRequired) { APPROVAL.into() } else { String::new() };
        Self { note, is_error: code.is_some(), ..Self::new(Content::Reply(reply.frame)) }
    }
}

impl Bridge {
    pub(super) async fn answer(
        self,
        call: Result<Call, Fault>,
        hold: &Hold,
        tell: impl FnMut(Event) + Send,
    ) -> CallToolResult {
        let budget = call.as_ref().map_or(DEFAULT_BUDGET, |call| call.budget);
        let said = async { self.carry_out_with_digits(call?, hold, tell).await }.await;
        let Said { origin, content, note, is_error } = said.unwrap_or_else(|fault| Reply::from(fault).into());
        // A small budget is for data, and must not hide what went wrong.
        let budget = if is_error { budget.max(DEFAULT_BUDGET) } else { budget };
        match spawn_blocking(move || self.pages.show(&origin, &content, &note, budget as usize)).await {
            Ok(text) if !is_error => CallToolResult::success(vec![ContentBlock::text(text)]),
            text => CallToolResult::error(vec![ContentBlock::text(text.unwrap_or_else(|error| error.to_string()))]),
        }
    }

    /// Only the service knows where it wants an integer, so a long one that came as text is unquoted when it says so.
    async fn carry_out_with_digits(
        &self,
        mut call: Call,
        hold: &Hold,
        mut tell: impl FnMut(Event) + Send,
    ) -> Result<Said, Fault> {
        let said = self.carry_out(call.clone(), hold, &mut tell).await?;
        let (Content::Reply(refusal), Some(params)) = (&said.content, call.params_mut()) else { return Ok(said) };
        let Some(unquoted) = super::digits::unquoted(params, refusal) else { return Ok(said) };
        *params = unquoted;
        self.carry_out(call, hold, tell).await
    }

    async fn carry_out(&self, call: Call, hold: &Hold, mut tell: impl FnMut(Event) + Send) -> Result<Said, Fault> {
        let Call { service, budget, work } = call;
        let directory = &*self.directory;
        let budget = Some(budget.saturating_mul(PAGES_AT_ONCE));
        match work {
            Work::Search(query) => {
                let mut all = self.menu.permitted(directory).await?;
                all.retain(|typed| service.as_ref().is_none_or(|id| *id == typed.service.id));
                Ok(Said::new(Content::Text(search(&all, &query)?)))
            }
            Work::Request(ClientRequest::Hello {}) if service.is_none() => {
                Ok(Said::new(Content::Text(self.services().await?)))
            }
            Work::Request(asked) => {
                if let Some(rest) = self.held_rest(&asked).await? {
                    return Ok(rest);
                }
                let asked = &asked;
                let service = &directory.resolve(service.as_deref(), asked).await?;
                let capability = match asked {
                    ClientRequest::Ask { capability, .. } => capability.clone(),
                    ClientRequest::Expand { handle } => {
                        let driver = directory.driver();
                        driver
                            .run(|io| async move { directory.client.capability_of(&io, service, handle).await })
                            .await?
                    }
                    _ => String::new(),
                };
                loop {
                    let driver = directory.driver().on_event(&mut tell);
                    let reply = driver
                        .run(|io| async move { directory.client.request(&io, service, asked, budget).await })
                        .await;
                    if !hold.is_answered(directory, &reply).await {
                        return Ok(Said {
                            origin: Origin { service: service.clone(), capability },
                            ..self.said(reply)
                        });
                    }
                }
            }
            Work::Act(act) => {
                let service = &directory.resolve(service.as_deref(), &ClientRequest::Hello {}).await?;
                loop {
                    let driver = directory.driver().on_event(&mut tell);
                    let act = act.clone();
                    let acted =
                        driver.run(|io| async move { directory.client.act(&io, service, act, budget).await }).await;
                    if !hold.is_answered(directory, acted.held.as_ref().unwrap_or(&acted.reply)).await {
                        return Ok(self.said_of_act(acted));
                    }
                }
            }
        }
    }

    fn said(&self, reply: Reply) -> Said {
        // A client hides our stderr, so the model is the only one who can tell the person.
        match reply.fault().filter(|fault| !self.has_agent && fault.code == ErrorCode::Unauthorized) {
            Some(fault) => Reply::from(fault.fix(Fix::new(NO_AGENT))).into(),
            None => reply.into(),
        }
    }

    fn said_of_act(&self, Acted { reply, held, tried }: Acted) -> Said {
        let is_unsure = |fault: Fault| matches!(fault.code, ErrorCode::Unavailable | ErrorCode::Internal);
        match (held, tried) {
            (Some(held), _) => {
                let asks = held.fault().is_some_and(|fault| fault.code == ErrorCode::ConsentRequired);
                let note = format!("\nNothing is done yet.\n{:.1000}{}", held.lens, if asks { APPROVAL } else { "" });
                Said { note, is_error: !asks, ..reply.into() }
            }
            (_, Some(proposal)) if reply.fault().is_some_and(is_unsure) => {
                let note = format!(
                    "\nIt may have happened, so do not make this call again. Call parley with commit {:.100}, which is \
                     safe to repeat.",
                    lens::printable(&proposal)
                );
                Said { note, ..reply.into() }
            }
            _ if reply.kind() == "PROPOSALS" => Said { note: CHOOSE.into(), ..reply.into() },
            _ => self.said(reply),
        }
    }

    /// What an `EXPAND` asks for, if it was cut here. A stop holds it back, as it would at the service.
    async fn held_rest(&self, asked: &ClientRequest) -> Result<Option<Said>, Fault> {
        let ClientRequest::Expand { handle } = asked else { return Ok(None) };
        let Some((origin, content)) = self.pages.get(handle) else { return Ok(None) };
        let Origin { service, capability } = &origin;
        let directory = &*self.directory;
        if !capability.is_empty() {
            let driver = directory.driver();
            driver
                .run(|io| async move { directory.client.allow_expand(&io, service, capability, handle).await })
                .await?;
        }
        Ok(Some(Said { origin, ..Said::new(content) }))
    }

    async fn services(&self) -> Result<String, Fault> {
        let troubles = self.directory.greet().await;
        let ids = self.directory.ids().await?;
        let rows = ids.iter().map(|id| {
            let name = self.directory.brief(id).map(|brief| format!("{:.100}", brief.name));
            Object::new().with("id", &**id).with("name", name)
        });
        let rows = if ids.is_empty() { in_a_line(&ids).into() } else { rows.collect::<Value>() };
        let mut listing = Object::new().with("services", rows);
        if !troubles.is_empty() {
            listing.insert("problems", troubles);
        }
        Ok(lens::display(&listing.into())?)
    }
}
