//! Reply frames.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::lens;
use serde::Serialize;

use crate::limits::{MAX_FRAME_BYTES, is_too_deep};
use crate::{ErrorCode, Event, Fault, Io};

/// A reply without `parley`, `id` and `re`.
#[derive(Clone, Debug)]
pub(crate) struct Body(pub(crate) Object);

impl Body {
    pub(crate) fn new(kind: &str) -> Self {
        Self(Object::new().with("kind", kind))
    }

    pub(crate) fn of(kind: &str, fields: &impl Serialize) -> Self {
        match json::to_value(fields) {
            Ok(Value::Object(fields)) => Self::new(kind).with_all(fields),
            _ => Self::new("ERROR").with("code", "internal").with("message", "the reply is not JSON"),
        }
    }

    pub(crate) fn with(self, name: &str, value: impl Into<Value>) -> Self {
        Self(self.0.with(name, value))
    }

    pub(crate) fn with_all(self, fields: Object) -> Self {
        Self(self.0.into_iter().chain(fields).collect())
    }

    pub(crate) fn into_frame(self, id: &str, re: &str) -> Value {
        Self(Object::new().with("parley", 1).with("id", id).with("re", re)).with_all(self.0).0.into()
    }

    /// The line that answers the request `re`, or one that says that it would be too long.
    pub(crate) fn into_line(self, io: &Io, re: &str) -> String {
        let id = io.random_id("s_", 8);
        let line = self.into_frame(&id, re).to_compact();
        if line.len() <= MAX_FRAME_BYTES {
            return line;
        }
        Self::from(ErrorCode::Internal.because("the reply is longer than a frame may be"))
            .into_frame(&id, re)
            .to_compact()
    }
}

impl From<Fault> for Body {
    fn from(fault: Fault) -> Self {
        Self::of("ERROR", &fault)
    }
}

pub(crate) fn event(io: &Io, body: Body, re: &str) -> Option<Event> {
    let frame = body.into_frame(&io.random_id("s_", 8), re);
    let event = Event { lens: lens::display_reply(&frame).ok()?, frame: frame.to_compact() };
    (event.frame.len() <= MAX_FRAME_BYTES && !is_too_deep(&frame)).then_some(event)
}
