//! The network: it loses, repeats, delays and so reorders messages. It opens no socket.

use std::collections::BTreeMap;
use std::sync::Arc;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::{Address, Answer, ErrorCode, Exchange, Io};

use crate::cast::{Cast, Process};
use crate::host::Activity;
use crate::trace::Event;
use crate::world::{Moment, World};

const REPLICAS: usize = 2;
const USUAL_MS: i64 = 40;
const LONGEST_DELAY_MS: i64 = 30_000;
const LONGEST_RESTART_MS: i64 = 3000;

#[derive(Default)]
pub(crate) struct Network {
    /// Until when each process that has crashed takes no connections.
    down: BTreeMap<Process, i64>,
    /// When the youngest request that has reached each process was sent.
    youngest: BTreeMap<Process, Moment>,
}

#[derive(Clone)]
struct Request {
    from: Activity,
    exchange: Exchange,
    /// Its verb, or the authority's op.
    name: String,
    sent: Moment,
    decided: Moment,
}

/// The port tells the shops apart.
pub(crate) fn shop_url(shop: usize) -> String {
    format!("parley://shop.invalid:{}", shop + 1)
}

impl World {
    pub(crate) fn send(&mut self, from: Activity, exchange: Exchange) {
        let seen = self.tasks.seen(from.who).expect("the sender is running");
        let earlier = seen.sent.take().filter(|(id, _)| *id == exchange.id);
        let decided = seen.sent.insert(earlier.unwrap_or((exchange.id.clone(), seen.wrote))).1;
        let request = Request { from, name: name_of(&exchange), exchange, sent: self.now, decided };
        let who = from.who;
        let to = self.choose_replica(&request);
        if self.is_down(to) {
            self.say(who.order, format_args!("{who}: cannot connect to {to}"));
            return self.tell(from, Answer::Refused(ErrorCode::Unavailable.because("connection refused")));
        }
        self.say(who.order, format_args!("{who}: sends {} to {to}", request.name));
        if self.chance(self.weather.repeat) {
            self.note(Event::Repeated, who.order, format_args!("{who}'s {}", request.name));
            if let Some(order) = who.order.filter(|_| request.name == "COMMIT") {
                self.history.orders[order].was_repeated = true;
            }
            let to = self.choose_replica(&request);
            self.carry(request.clone(), to);
        }
        if !self.loses(from, &request.name) {
            self.carry(request, to);
        }
    }

    pub(crate) fn take_down(&mut self, process: Process) {
        self.network.down.insert(process, self.now.ms + self.random.i64(0..LONGEST_RESTART_MS));
    }

    fn is_down(&self, process: Process) -> bool {
        self.network.down.get(&process).is_some_and(|&until| self.now.ms < until)
    }

    fn choose_replica(&mut self, request: &Request) -> Process {
        let replica = self.random.usize(..REPLICAS);
        match request.exchange.address {
            Address::Tcp { port, .. } => Process::Shop { shop: usize::from(port) - 1, replica },
            _ => Process::Authority { replica },
        }
    }

    fn travel(&mut self, arrive: impl FnOnce(&mut Self) + 'static) {
        let longest = if self.chance(self.weather.delay) { LONGEST_DELAY_MS } else { USUAL_MS };
        self.within(longest, arrive);
    }

    /// The sender of a lost message sees its connection break, or hears nothing at all.
    fn loses(&mut self, from: Activity, what: &str) -> bool {
        let is_lost = self.chance(self.weather.loss);
        if is_lost {
            self.note(Event::Lost, from.who.order, format_args!("{}'s {what}", from.who));
            if self.chance(700) {
                self.break_connection(from);
            }
        }
        is_lost
    }

    fn break_connection(&mut self, from: Activity) {
        self.travel(move |world| world.tell(from, Answer::Failed("connection reset".into())));
    }

    fn carry(&mut self, request: Request, to: Process) {
        self.history.begin_work(request.from.who.order);
        self.travel(move |world| {
            world.history.end_work(request.from.who.order);
            if world.is_down(to) { world.break_connection(request.from) } else { world.deliver(request, to) }
        });
    }

    fn deliver(&mut self, Request { from, exchange, name, sent, decided }: Request, to: Process) {
        let order = from.who.order;
        let op = name.clone();
        let is_commit = name == "COMMIT";
        let work = move |io, cast| serve(io, cast, to, op, exchange);
        let server = self.spawn(to, order, work, move |world, server, reply| match reply {
            None => world.break_connection(from),
            Some(line) => {
                let gist = gist_of(&line);
                world.say(order, format_args!("{server}: answers {gist}"));
                if let Some(order) = order.filter(|_| is_commit && !["RECEIPT", "unavailable"].contains(&&*gist)) {
                    world.history.orders[order].was_refused = true;
                }
                if !world.loses(from, "reply") {
                    world.travel(move |world| world.tell(from, Answer::Frame(line)));
                }
            }
        });
        self.tasks.seen(server).expect("it has just started").asked = Some(decided);
        self.say(order, format_args!("{server}: gets {name} from {}", from.who));
        let youngest = self.network.youngest.entry(to).or_default();
        *youngest = sent.max(*youngest);
        if sent < *youngest {
            self.trace.count(Event::Overtaken);
        }
    }
}

async fn serve(io: Io, cast: Arc<Cast>, at: Process, op: String, Exchange { id, frame, .. }: Exchange) -> String {
    if let Process::Shop { shop, .. } = at {
        return cast.shops[shop].handle(&io, frame.as_bytes()).await;
    }
    let reply = match cast.authority.handle(&io, &op, &parse(&frame)).await {
        Ok(value) => Object::new().with("ok", value),
        Err(fault) => Object::new().with("error", json::to_value(&fault).expect("a fault is JSON")),
    };
    Value::from(reply.with("re", id)).to_compact()
}

fn parse(frame: &str) -> Value {
    json::parse(frame).expect("a frame is JSON")
}

fn name_of(exchange: &Exchange) -> String {
    match &exchange.address {
        Address::Http { url } => url.rsplit('/').next().unwrap_or_default().into(),
        _ => parse(&exchange.frame).get("verb").and_then(Value::as_str).unwrap_or_default().into(),
    }
}

/// A reply's error code, or else its kind.
fn gist_of(line: &str) -> String {
    let reply = parse(line);
    let word = reply.get("error").unwrap_or(&reply).get("code").or(reply.get("kind"));
    word.and_then(Value::as_str).unwrap_or("ok").into()
}
