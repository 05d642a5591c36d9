//! Cutting a reply to a budget of real tokens, and keeping the rest.
//!
//! A service is asked for several pages at once. Were it asked for one, each that came out too long would leave a stub.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use parley_protocol::json::{Object, Value};
use parley_protocol_core::lens::{self, Fitted, Rest};
use parley_protocol_host::random_seed;
use parley_protocol_machines::digest;

use super::tokens::{boundary, fits, largest};
use crate::lock;

pub(crate) const PAGES_AT_ONCE: u32 = 16;
/// Room for a line that says what was cut, and a little else.
const LEAST_BUDGET: usize = 50;
const KEPT_FOR: Duration = Duration::from_secs(30 * 60);
/// Past this much JSON, the oldest rests are forgotten.
const MAX_HELD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Pages(Mutex<VecDeque<Held>>);

/// The read that a rest belongs to. With no capability, it is the rest of something else.
#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) service: String,
    pub(crate) capability: String,
}

#[derive(Clone)]
pub(crate) enum Content {
    Reply(Value),
    /// With the service's own cuts that lie in it or follow it.
    Rest(Rest, Vec<Value>),
    /// What has no list or string to cut is cut as it is shown.
    Text(String),
}

struct Held {
    handle: String,
    origin: Origin,
    content: Content,
    bytes: usize,
    since: Instant,
}

struct Page {
    text: String,
    rests: Vec<(String, Content)>,
}

impl Pages {
    pub(crate) fn get(&self, handle: &str) -> Option<(Origin, Content)> {
        let held = lock(&self.0);
        let found = held.iter().find(|held| held.handle == handle && held.since.elapsed() < KEPT_FOR)?;
        Some((found.origin.clone(), found.content.clone()))
    }

    /// As much of `content` as fits in `budget` together with `note`, which follows it.
    pub(crate) fn show(&self, origin: &Origin, content: &Content, note: &str, budget: usize) -> String {
        let is_short = |page: &Page| fits(&format!("{}{note}", page.text), budget.max(LEAST_BUDGET));
        let whole = content.page(usize::MAX);
        let page = if is_short(&whole) {
            whole
        } else {
            let cut = |content: &Content| largest(content.bytes(), |bytes| Some(content.page(bytes)).filter(is_short));
            let text = Content::Text(whole.text.clone());
            let mut page = cut(content).or_else(|| cut(&text)).unwrap_or_else(|| text.page(0));
            page.rests.extend(whole.rests);
            page
        };
        let held = &mut *lock(&self.0);
        for (handle, content) in page.rests {
            held.push_back(Held {
                handle,
                origin: origin.clone(),
                bytes: content.bytes(),
                content,
                since: Instant::now(),
            });
        }
        let mut room = MAX_HELD_BYTES;
        let is_kept = |held: &&Held| {
            room = room.saturating_sub(held.bytes);
            room > 0 && held.since.elapsed() < KEPT_FOR
        };
        let kept = held.iter().rev().take_while(is_kept).count();
        held.drain(..held.len() - kept);
        page.text + note
    }
}

impl Content {
    /// No less than is needed to show it whole.
    fn bytes(&self) -> usize {
        match self {
            Self::Reply(frame) => frame.to_compact().len(),
            Self::Rest(rest, _) => serde_json::to_string(rest).map_or(0, |json| json.len()) + 64,
            Self::Text(text) => text.len(),
        }
    }

    /// Its first `bytes` of JSON, or as near as can be.
    fn page(&self, bytes: usize) -> Page {
        let bytes = bytes.min(u32::MAX as usize / 2);
        let (fitted, inherited) = match self {
            Self::Text(text) => return text_page(text, bytes),
            Self::Rest(rest, inherited) => {
                (lens::expand_bytes(rest.clone(), bytes, &mut new_handle), inherited.clone())
            }
            Self::Reply(frame) => {
                let mut frame = frame.as_object().cloned().unwrap_or_default();
                let inherited = frame.remove("more");
                let inherited = inherited.as_ref().and_then(Value::as_array).unwrap_or_default().to_vec();
                (lens::fit_bytes(frame.into(), bytes, &mut new_handle), inherited)
            }
        };
        let page = fitted.and_then(|fitted| {
            let (reply, rests) = merge(fitted, inherited);
            Ok(Page { text: lens::display_reply(&reply)?, rests })
        });
        page.unwrap_or_else(|error| Page { text: format!("✗ the reply cannot be shown: {error}"), rests: Vec::new() })
    }
}

fn text_page(text: &str, bytes: usize) -> Page {
    let (shown, rest) = text.split_at(boundary(text, bytes.max(8)));
    if rest.is_empty() {
        return Page { text: text.into(), rests: Vec::new() };
    }
    let handle = new_handle();
    let text = format!("{shown}\n… {} more characters — EXPAND {handle}", rest.chars().count());
    Page { text, rests: vec![(handle, Content::Text(rest.into()))] }
}

/// Puts each of the service's own cuts where it is reached: in the reply, or with the rest that it lies in or follows.
fn merge(Fitted { reply, cuts }: Fitted, mut inherited: Vec<Value>) -> (Value, Vec<(String, Content)>) {
    let mut lines = Vec::new();
    let mut rests = Vec::new();
    for (line, cut) in reply.get("more").and_then(Value::as_array).unwrap_or_default().iter().zip(cuts) {
        let mut line = line.as_object().cloned().unwrap_or_default();
        let path = line.get("path").and_then(Value::as_str).unwrap_or_default().to_owned();
        let shown = at(&reply, &path).and_then(Value::as_array).map(<[_]>::len);
        let mut later = Vec::new();
        inherited.retain(|theirs| {
            let Some(within) = theirs.get("path").and_then(|theirs| theirs.as_str()?.strip_prefix(&path)) else {
                return true;
            };
            let Some(moved) = path_in_rest(within, shown) else { return true };
            for count in ["remaining", "est"].into_iter().filter(|_| within.is_empty()) {
                let [ours, theirs] = [line.get(count), theirs.get(count)].map(|it| it.and_then(Value::as_integer));
                line.insert(count, ours.unwrap_or(0).saturating_add(theirs.unwrap_or(0)));
            }
            later.push(theirs.as_object().cloned().unwrap_or_default().with("path", moved).into());
            false
        });
        lines.push(Value::from(line));
        rests.push((cut.handle, Content::Rest(cut.rest, later)));
    }
    lines.extend(inherited);
    let reply: Object = reply.as_object().cloned().unwrap_or_default();
    (reply.with("more", lines).into(), rests)
}

/// The path in a rest's answer of what lay `within` a value, which is a string or a list of which `shown` items stay.
fn path_in_rest(within: &str, shown: Option<usize>) -> Option<String> {
    if within.is_empty() {
        return Some(if shown.is_some() { "data.items" } else { "data.text" }.into());
    }
    let steps = within.strip_prefix('.')?;
    let (index, deeper) = steps.split_at(steps.find('.').unwrap_or(steps.len()));
    Some(format!("data.items.{}{deeper}", index.parse::<usize>().ok()?.checked_sub(shown?)?))
}

/// A key may have dots of its own.
fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let step = |(key, inner): (&str, &'a Value)| match path.strip_prefix(key)? {
        "" => Some(inner),
        deeper => at(inner, deeper.strip_prefix('.')?),
    };
    match value.as_array() {
        Some(items) => {
            let index = path.split('.').next()?;
            step((index, items.get(index.parse::<usize>().ok()?)?))
        }
        None => value.as_object()?.iter().find_map(step),
    }
}

fn new_handle() -> String {
    format!("h_{:.12}", digest(&format!("{:?}", random_seed())))
}
