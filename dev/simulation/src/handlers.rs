//! The user's code behind the shops and the till. This is where things really happen.

use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::{Answer, Call, Effect, ErrorCode, Handler, Plan, Progress};

use crate::actors::household;
use crate::cast::{PER_ACTION, Process, usd};
use crate::history::{Deed, summary};
use crate::host::Activity;
use crate::trace::Event;
use crate::world::World;

const USUAL_MS: i64 = 200;
/// Longer than a lease, and than a handler may take.
const SLOW_MS: i64 = 15_000;

impl World {
    pub(crate) fn plan_for(&self, order: usize) -> Plan {
        let mut plan = Plan::new(summary(order)).effect(Effect::create("order"));
        plan.undescribed = self.history.orders[order].is_undescribed;
        match self.history.orders[order].cents {
            cents if cents == 0 || plan.undescribed => plan,
            cents => plan.effect(Effect::charge("card")).cost(usd(cents)),
        }
    }

    pub(crate) fn call(&mut self, activity: Activity, call: &Call) {
        if let Process::Household(agent) = activity.who.process {
            household::pay(self, agent, call);
            return self.within(USUAL_MS, move |world| world.tell(activity, Answer::Returned(Value::Null)));
        }
        let order = activity.who.order.expect("only an order has handlers");
        let ending = match call.handler {
            Handler::Plan => Answer::Returned(json::to_value(&self.plan_for(order)).expect("a plan is JSON")),
            _ => self.act(activity, order, call),
        };
        let ms = if self.chance(self.weather.mishap / 3) { SLOW_MS } else { USUAL_MS };
        let progress = Progress { message: "working".into(), progress: None, data: None };
        self.within(ms, move |world| world.tell(activity, Answer::Progress(progress)));
        self.within(ms, move |world| world.tell(activity, ending));
    }

    fn act(&mut self, activity: Activity, order: usize, call: &Call) -> Answer {
        let who = activity.who;
        let (takes_effect, ending) = match self.chance(self.weather.mishap).then(|| self.random.bool()) {
            None => (true, Answer::Returned(Value::Null)),
            Some(true) => {
                self.note(Event::Declined, who.order, who);
                (false, Answer::Refused(ErrorCode::Limit.because("the card was declined")))
            }
            Some(false) => {
                self.note(Event::HandlerFailed, who.order, who);
                (self.random.bool(), Answer::Failed("the bank gave no answer".into()))
            }
        };
        if takes_effect {
            let is_undo = call.handler == Handler::Undo;
            let seen = self.tasks.seen(who).expect("the caller is running").clone();
            let stops = self.history.stops_on(&self.cast, order, is_undo);
            self.note(if is_undo { Event::Undone } else { Event::Committed }, who.order, who);
            if !is_undo && !self.history.orders[order].waived.is_empty() {
                self.trace.count(Event::CommittedWithApproval);
            }
            if self.history.orders[order].is_undescribed {
                self.trace.count(Event::CommittedUndescribed);
            }
            if !stops.is_empty() {
                self.trace.count(Event::CommittedOutOfReach);
            }
            let placed = &self.history.orders[order];
            let mut waived = placed.waived.clone();
            if !is_undo
                && placed.cents > PER_ACTION
                && self.history.is_always_approved(placed)
                && waived.insert("per".into())
            {
                self.trace.count(Event::CommittedAlways);
            }
            let orders = &self.history.orders;
            let repeats_a_doubt = orders[order].repeats.is_some_and(|first| !orders[first].was_looked_into);
            let proposal = call.proposal.clone();
            self.history.deeds.push(Deed {
                order,
                is_undo,
                at: self.now,
                seen,
                stops,
                waived,
                repeats_a_doubt,
                proposal,
            });
        }
        ending
    }
}
