//! Finding what is said of one program. Of the shipped descriptions, only the lines that are needed are parsed.

use parley_protocol_machines::gates::Tools;
use parley_protocol_machines::gates::usage::Usage;

const SHIPPED: &str = include_str!("programs.toml");

/// The descriptions of one program and its subcommands.
pub(super) struct Catalog<'a> {
    /// Each with its key.
    lines: Vec<(&'static str, &'static str)>,
    own: &'a Tools,
}

impl<'a> Catalog<'a> {
    pub(super) fn of(program: &str, own: &'a Tools) -> Self {
        let lines = SHIPPED.lines().filter_map(|line| Some((line.strip_prefix('"')?.split_once('"')?.0, line)));
        Self { lines: lines.filter(|(key, _)| starts_with(key, &[program])).collect(), own }
    }

    /// Whether some description is of the command with this name, or of one below it.
    pub(super) fn knows(&self, name: &[&str]) -> bool {
        let own = self.own.commands().map(|(key, _)| key);
        own.chain(self.lines.iter().map(|&(key, _)| key)).any(|key| starts_with(key, name))
    }

    /// All that is said of it, together. The user's word is the last.
    pub(super) fn usage(&self, name: &[&str]) -> Usage {
        let is_its_key = |key: &str| starts_with(key, name) && key.split_whitespace().count() == name.len();
        let lines = self.lines.iter().filter(|(key, _)| is_its_key(key)).map(|&(_, line)| line);
        let shipped = Tools::parse(&lines.fold("[commands]".to_owned(), |text, line| text + "\n" + line));
        let shipped = shipped.unwrap_or_default();
        let mut all = Usage::default();
        for (_, usage) in shipped.commands().chain(self.own.commands()).filter(|(key, _)| is_its_key(key)) {
            all.class = usage.class.or(all.class);
            all.risk = usage.risk.or(all.risk);
            all.flags.splice(..0, usage.flags.iter().cloned());
            all.runs.extend(usage.runs.iter().cloned());
            if !usage.operands.is_empty() {
                all.operands.clone_from(&usage.operands);
            }
        }
        all
    }
}

/// A key such as `npm|pnpm run` has alternatives for each word.
fn starts_with(key: &str, name: &[&str]) -> bool {
    let mut words = key.split_whitespace();
    name.iter().all(|word| words.next().is_some_and(|choices| choices.split('|').any(|choice| choice == *word)))
}
