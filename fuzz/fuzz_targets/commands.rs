//! Any text, as a shell command.

#![no_main]

// By its path, so that the servers and all that they need are not built with it.
#[allow(dead_code, unused_imports)]
#[path = "../../servers/src/commands/mod.rs"]
mod commands;

use commands::{Place, Reading, read};
use parley_protocol_fuzz::assert_one_safe_line;
use parley_protocol_machines::Deed;
use parley_protocol_machines::gates::Tools;

/// On a disk where no glob matches.
fn deeds(command: &str) -> Option<Vec<Deed>> {
    let mut place = Place::new("/home/ana/app", "/home/ana/app", "/home/ana");
    for _ in 0..2 {
        match read(command, &place, &Tools::default())
            .inspect_err(|error| assert_one_safe_line(&error.to_string()))
            .ok()?
        {
            Reading::Deeds(deeds) => return Some(deeds),
            Reading::Expand(globs) => place.globs.extend(globs.into_iter().map(|glob| (glob, Vec::new()))),
        }
    }
    panic!("it asked for globs twice");
}

fn is_undescribed(deed: &Deed) -> bool {
    deed.plan.as_ref().is_some_and(|plan| plan.undescribed)
}

libfuzzer_sys::fuzz_target!(|command: &str| {
    let Some(alone) = deeds(command) else { return };
    assert!(!alone.is_empty());
    for deed in &alone {
        let changed = deed.plan.iter().flat_map(|plan| &plan.touches).flat_map(|touches| &touches.resources);
        assert!(deed.resources.iter().chain(changed).flatten().all(|path| path.starts_with('/')));
    }
    // What was understood is whole, so it cannot swallow the command that follows it.
    if let Some(both) = deeds(&format!("{command}\n\ngit push")).filter(|_| !alone.iter().any(is_undescribed)) {
        assert!(both.iter().any(|deed| deed.capability == "git.push" || is_undescribed(deed)));
    }
});
