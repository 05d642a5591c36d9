//! Maps a REST API to a Parley service: a read becomes an `ASK`, and anything else becomes an `INTENT` whose proposal is the
//! HTTP request itself. There is no I/O here. A host carries each [`http::Request`] out and brings the response back.
//!
//! ```
//! use parley_protocol_core::json::{self, Value};
//! use parley_protocol_machines::{Answer, Handler};
//! use parley_protocol_openapi::{Adapter, Options, Spec, Turn, http::Response};
//!
//! let spec = Spec::parse(b"
//! openapi: 3.1.0
//! info: {title: Weather}
//! servers: [{url: 'https://weather.example/v1'}]
//! paths:
//!   /cities/{city}:
//!     get: {operationId: forecast}
//! ")?;
//! let adapter = Adapter::new(&spec, &Options::default())?;
//!
//! let params = json::parse(r#"{"city": "São Paulo"}"#)?;
//! let now = 1_790_000_000;
//! let Turn::Send(sent) = adapter.begin(Handler::Ask, "weather.forecast", &params, &Value::Null, None, now) else { panic!() };
//! assert_eq!(sent.request().url.as_str(), "https://weather.example/v1/cities/S%C3%A3o%20Paulo");
//!
//! let response = Response { status: 200, body: br#"{"high": 31}"#.into(), ..Response::default() };
//! let Turn::Done(Answer::Returned(data)) = adapter.resume(*sent, Ok(response), now) else { panic!() };
//! assert_eq!(data.to_string(), r#"{"high":31}"#);
//! # Ok::<(), parley_protocol_core::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod adapter;
mod catalog;
mod credentials;
mod exchange;
mod html;
pub mod http;
mod mapping;
mod operation;
mod options;
mod preset;
mod public;
mod reply;
mod request;
mod session;
mod spec;
mod text;
mod upstream;

pub use adapter::Adapter;
pub use catalog::Catalog;
pub use credentials::VARIABLE_PREFIX;
pub use exchange::{Sent, Turn};
pub use options::Options;
pub use parley_protocol_machines::gates::Tools;
pub use preset::PRESETS;
pub use session::Session;
pub use spec::{Loader, Loading, Spec};
