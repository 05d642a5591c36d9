//! The ledger by itself: what it reads of standing, what it writes, and for how long.

use parley_protocol_core::{Action, Approval, Claim, Grant, Money, Reason, Risk};
use parley_protocol_machines::ledger::standing::{Head, Switch};
use parley_protocol_machines::ledger::{Caller, Job, Judgement, Ledger, Reservation, Running, Span};
use parley_protocol_machines::store::{self, Keep, Write};
use parley_protocol_machines::{ErrorCode, Fault};

use crate::rig::*;

const DAY: i64 = 86_400;

fn ledger() -> Ledger {
    Ledger::new("agent")
}

fn showing(grant: &Grant, statements: &[String]) -> Caller {
    Caller::new(grant.holder(), vec![grant.clone()], statements.into())
}

fn order(cents: i64) -> Action {
    Action::commit(SHOP, "shop.order", "hash", Risk::Low).cost(Money::new(cents, "USD"))
}

fn job(id: &str) -> Job {
    Job { id: id.into(), summary: id.into(), ..Job::default() }
}

impl World {
    fn judge_in(&self, ledger: Ledger, caller: Caller, cents: i64) -> Judgement {
        self.start(Side::Agent, |io| async move { ledger.judge(&io, &caller, order(cents)).await }).finish().unwrap()
    }

    fn judge(&self, grant: &Grant) -> Judgement {
        self.judge_in(ledger(), showing(grant, &[]), 100)
    }

    fn reserving(&self, grant: &Grant, job: Job) -> Driver<'_, Result<Reservation, Fault>> {
        let caller = showing(grant, &[]);
        self.start(Side::Agent, |io| async move { ledger().reserve(&io, &caller, order(100), job).await })
    }

    fn reserve(&self, grant: &Grant, id: &str) -> Result<Option<Running>, Fault> {
        self.reserving(grant, job(id)).finish().map(|reservation| match reservation {
            Reservation::Reserved(_, running) => Some(running),
            _ => None,
        })
    }

    fn write(&self, write: Write) {
        assert!(self.start(Side::Agent, |io| async move { io.apply([write]).await }).finish().unwrap());
    }

    fn change_head(&self, change: impl FnOnce(&mut Head) + Send) -> i64 {
        let person = key(PERSON).public_key();
        let work = |io| async move {
            let mut head = Head::load(&io, person).await?;
            change(&mut head);
            io.apply([head.advance(person)?]).await?;
            Ok::<_, Fault>(Head::load(&io, person).await?.version)
        };
        self.start(Side::Agent, work).finish().unwrap()
    }
}

#[test]
fn every_change_of_standing_voids_an_earlier_judgement() {
    let world = World::new();
    let grant = usual();
    for version in 1..4 {
        let mut judged = world.reserving(&grant, job("a"));
        // It has looked for the same action, and then read the standing.
        assert!(judged.step().is_none() && judged.step().is_none());
        assert_eq!(world.change_head(|_| {}), version);
        assert!(matches!(judged.finish(), Ok(Reservation::Moved)));
    }
    assert!(world.reserve(&grant, "a").unwrap().is_some());
}

#[test]
fn a_person_is_unverified_from_the_stated_second_and_nobody_else_is() {
    let world = World::new();
    world.change_head(|head| head.unverified_from = Some(START + 1));
    assert_eq!(world.judge(&usual()).report.reason, Reason::Granted);
    world.pass(1);
    assert_eq!(world.judge(&usual()).report.reason, Reason::Unverified);
    assert_eq!(world.judge(&grant(SECOND_PERSON, AGENT, js!([]))).report.reason, Reason::Granted);
}

#[test]
fn only_the_authoritys_own_ledger_stands_for_its_word() {
    let world = World::new();
    let authority = key(OTHER).public_key();
    let grant = grant(PERSON, AGENT, js!([{"checked": {"by": authority.to_string(), "max_age": 60}}]));
    let reason = |ledger| world.judge_in(ledger, showing(&grant, &[]), 100).report.reason;
    assert_eq!([reason(ledger()), reason(ledger().of_authority(authority))], [Reason::Checked, Reason::Granted]);
}

#[test]
fn a_revoked_devices_approval_lifts_nothing() {
    let world = World::new();
    let grant = usual();
    let phone = key(OTHER);
    let needed = world.judge_in(ledger(), showing(&grant, &[]), 5200).report.approval.unwrap();
    let approval = Approval {
        chain: needed.chain,
        service: needed.service,
        hash: needed.hash,
        waives: needed.waives,
        cost: None,
        call: None,
    };
    let statements = [
        Claim::Approver(phone.public_key()).sign(&key(PERSON), START, START + 60).unwrap(),
        Claim::Approval(approval).sign(&phone, START, START + 60).unwrap(),
    ];
    let reason = || world.judge_in(ledger(), showing(&grant, &statements), 5200).report.reason;
    assert_eq!(reason(), Reason::Approved);
    world.stop(Side::Agent, Some(Switch::Revoked(phone.public_key().to_string())), false);
    assert_eq!(reason(), Reason::Per);
}

#[test]
fn a_counted_commit_is_sent_again_whatever_it_costs_but_not_after_a_stop() {
    let world = World::new();
    let caller = &showing(&usual(), &[]);
    let resend = || {
        world.start(Side::Agent, |io| async move { ledger().allow_resend(&io, caller, order(99_000)).await }).finish()
    };
    assert_eq!(resend(), Ok(()));
    world.stop(Side::Agent, None, true);
    assert_eq!(resend().unwrap_err().code, ErrorCode::Forbidden);
}

#[test]
fn a_job_that_is_over_once_counted_counts_once_and_is_never_in_doubt() {
    let world = World::new();
    let grant = usual();
    let count = || world.reserving(&grant, Job { span: Span::Instant(""), ..job("a") }).finish().unwrap();
    assert!(matches!([count(), count()], [Reservation::Reserved(..), Reservation::Seen(_)]));
    world.pass(60);
    assert_eq!((world.spent(Side::Agent, &grant), world.doubts(Side::Agent).len()), (100, 0));
}

#[test]
fn a_lease_lasts_ten_seconds_and_is_renewed_every_three() {
    for (renewed_after, lapses_after) in [(2, 10), (3, 13)] {
        let world = World::new();
        let mut running = world.reserve(&usual(), "a").unwrap().unwrap();
        world.pass(renewed_after);
        world.start(Side::Agent, |io| async move { running.renew(&io).await }).finish();
        let release = || world.start(Side::Agent, |io| async move { ledger().release(&io, "a", "").await }).finish();
        world.pass(lapses_after - renewed_after - 1);
        assert_eq!((release().unwrap_err().code, world.doubts(Side::Agent).len()), (ErrorCode::Conflict, 0));
        world.pass(1);
        assert_eq!((world.doubts(Side::Agent).len(), release()), (1, Ok(())));
    }
}

#[test]
fn a_meters_counter_is_kept_for_two_days_past_its_window() {
    let world = World::new();
    let grant = grant(PERSON, AGENT, js!([{"meter": {"name": "m", "unit": "uses", "max": 9, "every": "day"}}]));
    let _ = world.reserve(&grant, "a").unwrap().unwrap();
    let midnight = START - START % DAY + DAY;
    for (now, used) in [(midnight + 2 * DAY - 1, 1), (midnight + 2 * DAY, 0)] {
        world.write(Write::Sweep { now });
        assert_eq!(world.judge(&grant).report.limits[0].used, used);
    }
}

#[test]
fn a_grant_and_its_delegations_make_at_most_100_000_counters() {
    let world = World::new();
    let root = grant(PERSON, AGENT, js!([]));
    let cap = |max: i64| js!([{"spend": {"max": max, "currency": "USD"}}]);
    let [first, second] = [1000, 2000].map(|max| delegate(&root, AGENT, OTHER, cap(max)));
    let _ = world.reserve(&root, "taken").unwrap().unwrap();
    world.write(Write::put(store::key(&["counters", "agent", root.id()]), "99999".into(), Keep::Indefinitely));

    let reserve = |grant: &Grant, id| world.reserve(grant, id).map(|it| it.is_some()).map_err(|it| it.code);
    assert_eq!(reserve(&first, "taken"), Ok(false));
    assert_eq!(reserve(&first, "a"), Ok(true));
    assert_eq!(reserve(&second, "b"), Err(ErrorCode::Limit));
    assert_eq!(reserve(&delegate(&second, OTHER, STRANGER, cap(500)), "b"), Err(ErrorCode::Limit));
    assert_eq!(reserve(&first, "b"), Ok(true));
}
