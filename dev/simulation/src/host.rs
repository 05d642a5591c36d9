//! The host of every task. It serves their needs, and stalls or crashes them at any step.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use parley_protocol_machines::{Answer, Io, Need, Step, Task};

use crate::cast::{Cast, Process};
use crate::trace::Event;
use crate::world::{Moment, World};

const LONGEST_STALL_MS: i64 = 40_000;

type Output = Box<dyn Any + Send>;
type Then = Box<dyn FnOnce(&mut World, Option<Output>)>;

/// Names a task.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Who {
    number: usize,
    pub(crate) process: Process,
    /// The order that it works on.
    pub(crate) order: Option<usize>,
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} #{}", self.process, self.number)
    }
}

/// Names one handler or exchange of a task.
#[derive(Clone, Copy)]
pub(crate) struct Activity {
    pub(crate) who: Who,
    number: usize,
}

/// What can be told of a task from outside.
#[derive(Clone, Default)]
pub(crate) struct Seen {
    /// When it began, or last heard from anything but its store.
    pub(crate) woke: Moment,
    /// When it began, or last had a batch applied.
    pub(crate) wrote: Moment,
    /// The id of the last frame that it sent, and `wrote` as it was when the first copy left.
    pub(crate) sent: Option<(String, Moment)>,
    /// That moment, for the frame that it serves.
    pub(crate) asked: Option<Moment>,
}

struct Live {
    task: Task<'static, Output>,
    then: Then,
    seen: Seen,
    activity: usize,
    news: Vec<Answer>,
    /// The number of the wait that it is in.
    waiting: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Tasks {
    live: BTreeMap<Who, Live>,
    numbers: usize,
}

impl Tasks {
    pub(crate) fn seen(&mut self, who: Who) -> Option<&mut Seen> {
        self.live.get_mut(&who).map(|live| &mut live.seen)
    }

    fn next_number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }
}

impl World {
    /// Starts a task. `then` gets its result, or `None` if it crashed.
    pub(crate) fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        process: Process,
        order: Option<usize>,
        work: impl FnOnce(Io, Arc<Cast>) -> F,
        then: impl FnOnce(&mut Self, Who, Option<T>) + 'static,
    ) -> Who {
        let who = Who { number: self.tasks.next_number(), process, order };
        let mut seed = [0; 32];
        self.random.fill(&mut seed);
        let task = Task::new(seed, |io| {
            let work = work(io, self.cast.clone());
            async move { Box::new(work.await) as Output }
        });
        let then: Then = Box::new(move |world, output| {
            world.history.end_work(order);
            then(world, who, output.map(|output| *output.downcast().expect("the task's own type")));
        });
        let seen = Seen { woke: self.now, wrote: self.now, ..Seen::default() };
        self.tasks.live.insert(who, Live { task, then, seen, activity: 0, news: Vec::new(), waiting: None });
        self.history.begin_work(order);
        self.resume(who, Answer::Nothing);
        who
    }

    pub(crate) fn resume(&mut self, who: Who, answer: Answer) {
        if self.tasks.live.contains_key(&who) && self.chance(self.weather.stall) {
            self.note(Event::Stalled, who.order, who);
            self.within(LONGEST_STALL_MS, move |world| world.step(who, answer));
        } else {
            self.after(0, move |world| world.step(who, answer));
        }
    }

    /// Gives a task news of an activity, unless another has replaced it.
    pub(crate) fn tell(&mut self, Activity { who, number }: Activity, news: Answer) {
        let Some(live) = self.tasks.live.get_mut(&who).filter(|live| live.activity == number) else { return };
        if !matches!(news, Answer::Progress(_)) {
            live.activity = 0;
        }
        match live.waiting.take() {
            Some(_) => self.wake(who, news),
            None => live.news.push(news),
        }
    }

    fn step(&mut self, who: Who, answer: Answer) {
        let now = self.clock(who.process);
        let crashes = self.chance(self.weather.crash);
        let Some(live) = self.tasks.live.get_mut(&who) else { return };
        if crashes {
            return self.crash(who);
        }
        match live.task.resume(now, answer) {
            Step::Done(output) => self.end(who, Some(output)),
            Step::Needs(Need::Read { read }) => self.read(who, read),
            Step::Needs(Need::Apply { batch }) => self.apply(who, batch),
            Step::Needs(Need::Emit { .. }) => self.resume(who, Answer::Nothing),
            Step::Needs(Need::Wait { wait_ms }) => self.wait(who, wait_ms),
            Step::Needs(Need::Call { call, wait_ms }) => {
                let activity = self.begin_activity(who, wait_ms);
                self.call(activity, &call);
            }
            Step::Needs(Need::Send { exchange, wait_ms }) => {
                let activity = self.begin_activity(who, wait_ms);
                self.send(activity, exchange);
            }
        }
    }

    fn begin_activity(&mut self, who: Who, wait_ms: u32) -> Activity {
        let number = self.tasks.next_number();
        self.tasks.live.entry(who).and_modify(|live| (live.activity, live.news) = (number, Vec::new()));
        self.wait(who, wait_ms);
        Activity { who, number }
    }

    fn wait(&mut self, who: Who, wait_ms: u32) {
        let number = self.tasks.next_number();
        let Some(live) = self.tasks.live.get_mut(&who) else { return };
        if !live.news.is_empty() {
            let news = live.news.remove(0);
            return self.wake(who, news);
        }
        live.waiting = Some(number);
        self.after(wait_ms.into(), move |world| {
            if world.tasks.live.get_mut(&who).and_then(|live| live.waiting.take_if(|it| *it == number)).is_some() {
                world.wake(who, Answer::Nothing);
            }
        });
    }

    fn wake(&mut self, who: Who, answer: Answer) {
        self.tasks.live.entry(who).and_modify(|live| live.seen.woke = self.now);
        self.resume(who, answer);
    }

    fn crash(&mut self, at: Who) {
        self.note(Event::Crashed, None, at);
        self.take_down(at.process);
        let victims: Vec<_> = self.tasks.live.keys().copied().filter(|who| who.process == at.process).collect();
        victims.into_iter().for_each(|who| self.end(who, None));
    }

    fn end(&mut self, who: Who, output: Option<Output>) {
        if let Some(live) = self.tasks.live.remove(&who) {
            (live.then)(self, output);
        }
    }
}
