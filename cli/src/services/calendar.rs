//! A calendar: it asks which meeting is meant, says who will be told, and can undo.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parley_protocol::json::Object;
use parley_protocol::{Ask, Clarify, Effect, ErrorCode, Failure, Fix, Intent, Plan, Planned, Risk, Service};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Meeting {
    id: String,
    title: String,
    start: String,
    guest: String,
}

#[derive(Deserialize)]
struct Search {
    query: Option<String>,
}

/// Which meeting, and its new time unless it is to be cancelled.
#[derive(Deserialize)]
struct Wanted {
    event: String,
    to: Option<String>,
}

/// A plan's payload. Its undo is the same change backwards.
#[derive(Serialize, Deserialize)]
struct Change {
    before: Option<Meeting>,
    after: Option<Meeting>,
}

#[derive(Clone)]
struct Calendar(Arc<Mutex<Vec<Meeting>>>);

pub(crate) fn service() -> Service {
    let meetings = [
        ("1:1 with Ana", 1, 9, "ana"),
        ("Budget planning", 1, 14, "ben"),
        ("Design review with Ana", 2, 11, "ana"),
        ("Lunch with Kim", 2, 12, "kim"),
    ];
    let meeting = |(number, (title, days, hour, guest)): (u32, (&str, _, _, _))| Meeting {
        id: format!("e{number}"),
        title: title.into(),
        start: day_after(days, hour),
        guest: format!("{guest}@example.com"),
    };
    let calendar = Calendar(Arc::new(Mutex::new((1..).zip(meetings).map(meeting).collect())));

    let reader = calendar.clone();
    let event = "string — its id, or words of its title";
    let agenda = move |search: Search, _| reader.clone().find(search.query.unwrap_or_default());
    Service::new("calendar.example", "Calendar")
        .summary("Your meetings. Times are UTC.")
        .ask(Ask::new("calendar.agenda", agenda).summary("List meetings").param("query?", "string"))
        .intent(
            calendar.intent("calendar.move").summary("Move a meeting").param("event", event).param("to", "datetime"),
        )
        .intent(calendar.intent("calendar.cancel").summary("Cancel a meeting").param("event", event).risk(Risk::Medium))
}

/// That hour, so many days from today.
pub(crate) fn day_after(days: i64, hour: u8) -> String {
    format!("{}T{hour:02}:00:00Z", (Timestamp::now() + SignedDuration::from_hours(24 * days)).strftime("%F"))
}

impl Calendar {
    fn intent(&self, name: &str) -> Intent {
        let [planner, doer, undoer] = [(); 3].map(|()| self.clone());
        Intent::new(
            name,
            move |wanted, _| planner.clone().plan(wanted),
            move |change: Change, _| doer.clone().replace(change.before, change.after),
        )
        .undo(move |change: Change, (), _| undoer.clone().replace(change.after, change.before))
    }

    async fn find(self, query: String) -> Result<Vec<Meeting>, Failure> {
        let mut found = self.0.lock().await.clone();
        let query = query.to_lowercase();
        found.retain(|meeting| meeting.id == query || meeting.title.to_lowercase().contains(&query));
        found.sort_by(|one, other| one.start.cmp(&other.start));
        Ok(found)
    }

    async fn plan(self, Wanted { event, to }: Wanted) -> Result<Planned, Failure> {
        let meeting = match self.find(event).await?.as_slice() {
            [only] => only.clone(),
            [] => {
                return Err(ErrorCode::NotFound
                    .because("no meeting matches")
                    .fix(Fix::new("ask calendar.agenda"))
                    .into());
            }
            several => {
                let option = |question: Clarify, Meeting { id, title, start, .. }: &Meeting| {
                    question.option(format!("{title}, {start}"), Object::new().with("event", &**id))
                };
                return Ok(several.iter().fold(Clarify::new("Which meeting?"), option).into());
            }
        };
        let Meeting { id, title, start, guest } = meeting.clone();
        let (plan, after) = match to {
            Some(to) => {
                let to = to.parse::<Timestamp>()?.to_string();
                let moved = Effect::update(format!("event/{id}")).field("start").change(start, &*to);
                let plan =
                    Plan::new(format!("Move {title}")).effect(moved).effect(Effect::send(guest).detail("the new time"));
                (plan, Some(Meeting { start: to, ..meeting.clone() }))
            }
            None => {
                let plan = Plan::new(format!("Cancel {title}")).effect(Effect::delete(format!("event/{id}")));
                (plan.effect(Effect::send(guest).detail("the cancellation")), None)
            }
        };
        Ok(plan.payload(parley_protocol::json::to_value(&Change { before: Some(meeting), after })?).into())
    }

    /// A commit may do only what its proposal showed, so it refuses a meeting that has changed since.
    async fn replace(self, old: Option<Meeting>, new: Option<Meeting>) -> Result<(), Failure> {
        let mut meetings = self.0.lock().await;
        let id = old.as_ref().or(new.as_ref()).map(|meeting| meeting.id.clone());
        if meetings.iter().find(|meeting| Some(&meeting.id) == id.as_ref()) != old.as_ref() {
            return Err(ErrorCode::Conflict.because("the meeting has changed since").into());
        }
        meetings.retain(|meeting| Some(&meeting.id) != id.as_ref());
        meetings.extend(new);
        Ok(())
    }
}
