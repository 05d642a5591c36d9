//! A page of a server's tools. Each is read by itself, so that one that is malformed spares the rest.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::terms::is_an_amount;
use parley_protocol_host::warn;
use parley_protocol_machines::{ErrorCode, Fault, names};
use serde::Deserialize;

use super::relay::Relay;
use super::server::{ANNOTATION, can_be_mirrored};
use crate::wire::skim;

pub(crate) struct Listed<'a> {
    /// As the server wrote it.
    pub(crate) written: &'a str,
    /// As it was read. It is only the name, if readers might differ on the rest.
    pub(crate) tool: Value,
    is_whole: bool,
}

impl Listed<'_> {
    fn name(&self) -> &str {
        self.tool.get("name").and_then(Value::as_str).unwrap_or_default()
    }

    fn can_be_mirrored(&self) -> bool {
        if self.is_whole { can_be_mirrored(&self.tool) } else { !self.written.contains(ANNOTATION) }
    }
}

/// The tools in an answer to `tools/list`, if it has a list.
pub(crate) fn tools(answer: &str) -> Option<Vec<Listed<'_>>> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let read = |written| match serde_json::from_str::<Named>(written).ok().filter(|_| written.starts_with('{')) {
        Some(Named { name }) => {
            let whole = json::parse_keeping_digits(written).ok();
            let is_whole = whole.is_some();
            Some(Listed { written, tool: whole.unwrap_or_else(|| Object::new().with("name", name).into()), is_whole })
        }
        None => {
            warn(format_args!("a tool is hidden, since it is not JSON with one name: {written:.200}"));
            None
        }
    };
    let list = skim::at(answer, &["result", "tools"]).filter(|list| list.starts_with('['))?;
    Some(skim::parts(list).into_iter().filter_map(read).collect())
}

/// The cursor of the page after this answer's.
pub(crate) fn next_cursor(answer: &str) -> Option<String> {
    serde_json::from_str(skim::at(answer, &["result", "nextCursor"])?).ok()
}

impl Relay {
    /// An answer to `tools/list`, without the tools that no permission covers.
    pub(crate) async fn hide_tools(&self, answer: &str, is_stateless: bool) -> Result<String, Fault> {
        let mut tools =
            tools(answer).ok_or_else(|| ErrorCode::Unavailable.because("the server sent no list of tools"))?;
        if self.is_over_http && is_stateless {
            tools.retain(Listed::can_be_mirrored);
        }
        for listed in &tools {
            let mut free = crate::lock(&self.taking_no_amount);
            match listed.tool.get("inputSchema").is_none_or(|schema| is_an_amount("", schema)) {
                true => free.remove(listed.name()),
                false => free.insert(listed.name().into()),
            };
        }
        let gate = &self.gate;
        let outlines: Vec<_> = tools.iter().map(|tool| gate.tools.outline(&gate.service, tool.name())).collect();
        let guard = gate.guarding.guard();
        let covered = gate.guarding.drive(|io| async move {
            // The list is worth giving even if the store is too full to note it.
            let _ =
                names::note(&io, &gate.service, &Vec::from_iter(outlines.iter().map(|tool| &*tool.capability))).await;
            guard.covers(&io, &gate.service, &outlines).await
        });
        let offered =
            tools.iter().zip(covered.await?).filter_map(|(tool, is_covered)| is_covered.then_some(tool.written));
        let offered = format!("[{}]", offered.collect::<Vec<_>>().join(","));
        let mut members = vec![("tools", &*offered)];
        // The list is now this agent's own, and changes with its grants.
        if is_stateless {
            members.extend([("cacheScope", "\"private\""), ("ttlMs", "0")]);
        }
        Ok(with_result(answer, &members))
    }
}

/// An answer whose result has these members.
pub(crate) fn with_result(answer: &str, members: &[(&str, &str)]) -> String {
    skim::with(answer, &[("result", &skim::with(skim::at(answer, &["result"]).unwrap_or_default(), members))])
}
