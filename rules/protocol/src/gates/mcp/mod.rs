//! The MCP gate's rules: what becomes of each request, and what each answer proves.

mod route;
mod tasks;

use crate::{ErrorCode, Fault};
use parley_protocol_core::json::Value;
use parley_protocol_core::lens::printable;

pub use route::{Route, passes_notification};

/// Whether an answer to `tools/call` proves that no tool ran. Any other error may have come half way through.
pub fn proves_nothing_ran(answer: &Value) -> bool {
    let field = |name| answer.get("error")?.get(name);
    let message = field("message").and_then(Value::as_str).unwrap_or_default().to_lowercase();
    let message = message.rsplit_once("-32602: ").map_or(&*message, |(_, own)| own);
    let lacks_tool = message.starts_with("unknown tool")
        || message.starts_with("tool ") && message.ends_with(" not found") && message.split(' ').count() == 4;
    match field("code").and_then(Value::as_integer) {
        // It could not be read, is no request, has an unknown method or revision, or needs more of the client, such as a login.
        Some(-32700 | -32600 | -32601 | -32021 | -32022 | -32042) => true,
        Some(-32602) => lacks_tool,
        Some(-32001 | -32000) => is_dead_session(message),
        _ => false,
    }
}

/// Whether these are the words in which the official servers turn away a session that they do not have.
pub fn is_dead_session(said: &str) -> bool {
    const WORDS: [&str; 5] = [
        "session not found",
        "no valid session",
        "server not initialized",
        "invalid or missing session",
        "missing session id",
    ];
    let said = said.to_lowercase();
    WORDS.iter().any(|words| said.contains(words))
}

/// What a model is told of a call that did not go through: why, and what to do next.
pub fn explain(fault: &Fault) -> String {
    let wait = fault.retry.map(|seconds| match seconds {
        0..120 => format!("try again in {seconds} s"),
        _ => format!("try again in {} minutes", seconds.div_ceil(60)),
    });
    let fixes: Vec<_> = fault.fix.iter().map(|fix| fix.say.clone()).chain(wait).collect();
    let advice = match fault.code {
        _ if !fixes.is_empty() => fixes.join("; "),
        ErrorCode::InvalidParams => "correct the arguments and call again".into(),
        ErrorCode::Unauthorized => "ask the person to give this agent a grant, with `parley grant`".into(),
        ErrorCode::Forbidden => "tell the person; do not retry it, and do not try to do it another way".into(),
        _ => "tell the person".into(),
    };
    let same = if fault.code == ErrorCode::ConsentRequired { " with the same arguments" } else { "" };
    format!("{fault}\nnext: {}{same}", printable(&advice))
}
