//! The mapping, with the network and the disk played by tables.

mod bodies;
mod credentials;
mod documents;
mod large;
mod operations;
mod presets;
mod replies;
mod requests;

use parley_protocol_core::Result;
use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::{Answer, Fault, Handler, Kind, Service};
use parley_protocol_openapi::http::{Failure, Request, Response};
use parley_protocol_openapi::{Adapter, Loader, Loading, Options, Sent, Spec, Tools, Turn};

const NOW: i64 = 1_790_000_000;

/// A document titled `T`, at `https://api.test/v1`, that goes on with `rest`.
fn document(rest: &str) -> String {
    format!("openapi: 3.1.0\ninfo: {{title: T}}\nservers: [{{url: 'https://api.test/v1'}}]\n{rest}")
}

fn adapt(text: &str, options: &Options) -> Result<Adapter> {
    let adapter = Adapter::new(&Spec::parse(text.as_bytes())?, options)?;
    Service::new(adapter.config().clone()).expect("the service takes every declaration");
    Ok(adapter)
}

fn api(rest: &str) -> Adapter {
    adapt(&document(rest), &Options::default()).unwrap()
}

/// An API with the one operation `t.op`. `route` is like `get /pets`, and `fields` are the operation's, in flow style.
fn operation(route: &str, fields: &str) -> Adapter {
    operation_with(route, fields, &Options::default())
}

fn operation_with(route: &str, fields: &str, options: &Options) -> Adapter {
    let (method, path) = route.split_once(' ').unwrap();
    adapt(&document(&format!("paths: {{'{path}': {{{method}: {{operationId: op, {fields}}}}}}}")), options).unwrap()
}

fn json_body(schema: &str) -> String {
    format!("requestBody: {{required: true, content: {{application/json: {{schema: {schema}}}}}}}")
}

fn names(adapter: &Adapter) -> Vec<&str> {
    adapter.config().capabilities.iter().map(|capability| &*capability.name).collect()
}

fn declared(adapter: &Adapter) -> String {
    Value::from(adapter.config().capabilities[0].params.clone()).to_compact()
}

fn finished(turn: Turn) -> Result<Value, Fault> {
    match turn {
        Turn::Done(Answer::Returned(value)) => Ok(value),
        Turn::Done(Answer::Refused(fault)) => Err(fault),
        other => panic!("{other:?}"),
    }
}

fn local(adapter: &Adapter, handler: Handler, name: &str, params: &str) -> Result<Value, Fault> {
    finished(adapter.begin(handler, name, &json::parse(params).unwrap(), &Value::Null, None, NOW))
}

/// Asks, or plans and commits.
fn start(adapter: &Adapter, name: &str, params: &str) -> Result<Sent, Fault> {
    let capability = adapter.config().capabilities.iter().find(|capability| capability.name == name).unwrap();
    let (handler, payload) = match capability.kind {
        Kind::Ask => (Handler::Ask, Value::Null),
        Kind::Intent => (Handler::Commit, local(adapter, Handler::Plan, name, params)?.get("payload").unwrap().clone()),
    };
    match adapter.begin(handler, name, &json::parse(params).unwrap(), &payload, None, NOW) {
        Turn::Send(sent) => Ok(*sent),
        done => Err(finished(done).unwrap_err()),
    }
}

fn request(adapter: &Adapter, params: &str) -> Request {
    start(adapter, "t.op", params).unwrap().request().clone()
}

/// The request's URL after the base.
fn target(adapter: &Adapter, params: &str) -> String {
    request(adapter, params).url.as_str().strip_prefix("https://api.test/v1").unwrap().into()
}

fn refusal(adapter: &Adapter, params: &str) -> String {
    start(adapter, "t.op", params).unwrap_err().to_string()
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers.iter().find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
}

fn body(request: &Request) -> String {
    String::from_utf8_lossy(request.body.as_ref().expect("a body")).into()
}

/// What a proposal shows beyond the request's first line.
fn shown(adapter: &Adapter, params: &str) -> String {
    let plan = local(adapter, Handler::Plan, "t.op", params).unwrap();
    plan.get("effects").unwrap().as_array().unwrap()[0].get("detail").unwrap().as_str().unwrap().into()
}

fn response(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Response { status, headers, body: body.as_ref().into(), peer: None }
}

/// Loads from `serve`, and gives the requests that were made too.
fn load(
    spec: Option<&str>,
    preset: Option<&str>,
    serve: impl Fn(&str) -> Option<Response>,
) -> (Result<Spec>, Vec<Request>) {
    let mut requests = Vec::new();
    let mut loading = Loader::start(spec.map(|url| url.parse().unwrap()), preset);
    loop {
        loading = match loading {
            Ok(Loading::Needs(loader)) => {
                requests.push(loader.request().clone());
                let outcome = serve(loader.request().url.as_str()).ok_or(Failure::NotSent("it is not there".into()));
                loader.resume(outcome)
            }
            Ok(Loading::Done(spec)) => return (Ok(spec), requests),
            Err(error) => return (Err(error), requests),
        }
    }
}

fn files<'a>(files: &'a [(&str, &str)]) -> impl Fn(&str) -> Option<Response> + 'a {
    |url| files.iter().find(|(name, _)| *name == url).map(|(_, text)| response(200, &[], text))
}

fn failure<T>(result: Result<T>) -> String {
    result.err().expect("an error").to_string()
}

#[track_caller]
fn assert_has(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "{wanted:?} is not in {text:?}");
}
