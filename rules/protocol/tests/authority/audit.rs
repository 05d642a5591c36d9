use parley_protocol_core::Error;
use parley_protocol_machines::authority::audit::{EVENTS, Exporting, Filter, Verifier};
use parley_protocol_machines::authority::{AuthorityClient, Control};
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::store::Batch;

use crate::rig::*;

pub(crate) fn export(world: &World) -> String {
    let authority_client = AuthorityClient::local(&world.authority, id(PERSON));
    let mut text = String::new();
    let mut next = Some(0);
    while let Some(after) = next {
        let chunk = world
            .run(AT_AUTHORITY, |io| async move {
                authority_client.export(&io, &Exporting { principal: id(PERSON), after }).await
            })
            .unwrap();
        assert!(chunk.lines.len() < 400 << 10);
        text = text + &chunk.lines;
        next = chunk.next;
    }
    text
}

pub(crate) fn verify(text: &[u8]) -> Result<i64, Error> {
    let mut verifier = Verifier::new(vec![id(AUTHORITY)]);
    text.split_inclusive(|&byte| byte == b'\n').try_for_each(|line| verifier.line(line))?;
    Ok(verifier.finish()?.entries)
}

fn fill(world: &World, count: usize, summary: &str) {
    let entry = |n: usize| {
        let mut entry = AuditEntry::new(if n.is_multiple_of(1000) { "denied" } else { "allowed" }, id(PERSON), START);
        entry.summary = Some(summary.into());
        entry.to_log().unwrap()
    };
    world.stores[AT_AUTHORITY]
        .borrow_mut()
        .apply(&Batch { writes: Vec::new(), log: (0..count).map(entry).collect() })
        .unwrap();
}

#[test]
fn any_edit_gap_move_or_cut_fails() {
    let world = World::new();
    world.control(PERSON, Control::Payments { enabled: false }).unwrap();
    fill(&world, 2, "two\nlines");
    let text = export(&world);
    assert_eq!(verify(text.as_bytes()), Ok(4));
    assert_eq!(verify(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()), Ok(4));
    for at in 0..text.len() {
        assert!(verify(&text.as_bytes()[..at]).is_err(), "cut at {at}");
        let mut edited = text.clone().into_bytes();
        edited[at] ^= 1;
        assert!(verify(&edited).is_err(), "edit at {at}");
    }
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for from in 0..lines.len() {
        let mut rest = lines.clone();
        let line = rest.remove(from);
        assert!(verify(rest.concat().as_bytes()).is_err(), "line {from} dropped");
        for to in 0..lines.len() {
            let with = |lines: &[&str]| [&lines[..to], &[line], &lines[to..]].concat().concat();
            assert_eq!(verify(with(&rest).as_bytes()).is_ok(), from == to, "line {from} moved to {to}");
            assert!(verify(with(&lines).as_bytes()).is_err(), "line {from} repeated at {to}");
        }
    }
    let mut other = Verifier::new(vec![id(STRANGER)]);
    assert!(
        lines
            .iter()
            .try_for_each(|line| other.line(line.as_bytes()))
            .unwrap_err()
            .problem()
            .contains("not an authority")
    );
}

#[test]
fn a_long_log_is_exported_in_pieces_however_it_was_sealed() {
    for (count, summary) in [(499, "a"), (999, "a"), (1700, &*"😀".repeat(300))] {
        let world = World::new();
        let authority = parley_protocol_machines::authority::Authority::new(key(AUTHORITY));
        fill(&world, count, summary);
        let first = export(&world);
        assert_eq!(verify(first.as_bytes()), Ok(count as i64 + 1));
        fill(&world, 1200, summary);
        world.run(AT_AUTHORITY, |io| async move { authority.seal_all(&io).await }).unwrap();
        let second = export(&world);
        assert_eq!(verify(second.as_bytes()), Ok(count as i64 + 1201));
        assert!(second.starts_with(&first[..first.rfind("{\"seal\"").unwrap()]));
    }
}

#[test]
fn a_filter_finds_rare_entries_page_by_page() {
    let world = World::new();
    fill(&world, 4500, "a");
    let authority_client = AuthorityClient::local(&world.authority, id(PERSON));
    let mut filter = Filter::of(id(PERSON));
    let mut found = Vec::new();
    filter.events = vec!["denied".into()];
    loop {
        let asked = &filter;
        let page = world.run(AT_AUTHORITY, |io| async move { authority_client.audit(&io, asked).await }).unwrap();
        found.extend(page.entries.iter().map(|entry| entry.n));
        filter.before = page.next;
        if page.next.is_none() {
            break;
        }
    }
    assert_eq!(found, [4002, 3002, 2002, 1002, 2]);
}

#[test]
fn an_export_of_a_later_version_is_refused_by_name() {
    let later = export(&World::new()).replacen(r#""version":1"#, r#""version":2,"more":true"#, 1);
    assert!(
        verify(later.as_bytes())
            .unwrap_err()
            .problem()
            .ends_with("has version 2, and this release of Parley knows only 1; upgrade Parley")
    );
}

#[test]
fn the_events_are_those_of_the_manual() {
    let table = include_str!("../../../../docs/guides/audit.md").split("## Events").nth(1).unwrap().lines();
    let rows = table.skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    assert_eq!(rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect::<Vec<_>>(), EVENTS);
}
