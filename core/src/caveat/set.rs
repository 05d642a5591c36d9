//! Patterns, and the sets that they describe.

use alloc::vec::Vec;
use core::cmp::Ordering;

use serde::{Deserialize, Deserializer};

use super::fence::{Fence, listed};
use super::{Check, glob};
use crate::error::{Error, Result};
use crate::json::{Text, Value, from_value};
use crate::sort::sort;
use crate::{Paths, Verb};

/// Strings that match exactly or, with a final `*`, as prefixes. They are sorted, so that many values can be judged
/// against many patterns without comparing every pair.
pub(crate) struct Patterns {
    /// As written, but in lower case if case is ignored.
    pub(super) sorted: Vec<Text>,
    /// No prefix starts with another, so only the last one that sorts before a value can match it.
    prefixes: Vec<Text>,
    ignores_case: bool,
}

impl Patterns {
    fn new(mut sorted: Vec<Text>, ignores_case: bool) -> Self {
        if ignores_case {
            sorted.iter_mut().for_each(|pattern| *pattern = pattern.to_ascii_lowercase().into());
        }
        sort(&mut sorted);
        let mut prefixes: Vec<Text> = sorted.iter().filter_map(|p| p.strip_suffix('*')).map(Text::from).collect();
        sort(&mut prefixes);
        prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        Self { sorted, prefixes, ignores_case }
    }

    pub(crate) fn matches(&self, value: &str) -> bool {
        let value = value.as_bytes();
        let starts_with = |prefix: &Text| match value.get(..prefix.len()) {
            Some(start) => {
                start == prefix.as_bytes() || self.ignores_case && start.eq_ignore_ascii_case(prefix.as_bytes())
            }
            None => false,
        };
        let nearest = || {
            let before = self.prefixes.partition_point(|prefix| self.compare(prefix, value.iter()).is_le());
            self.prefixes.get(before.checked_sub(1)?)
        };
        let candidate = if self.prefixes.len() == 1 { self.prefixes.first() } else { nearest() };
        candidate.is_some_and(starts_with) || self.lists(value.iter())
    }

    pub(crate) fn written(&self) -> impl Iterator<Item = &str> {
        self.sorted.iter().map(Text::as_str)
    }

    /// Also matches `ana@example.com` to `*@example.com`.
    fn matches_address(&self, address: &str) -> bool {
        let lists_domain = |(_, domain): (&str, &str)| self.lists(b"*@".iter().chain(domain.as_bytes()));
        self.matches(address) || address.split_once('@').is_some_and(lists_domain)
    }

    fn lists<'a>(&self, text: impl Iterator<Item = &'a u8> + Clone) -> bool {
        self.sorted.binary_search_by(|pattern| self.compare(pattern, text.clone())).is_ok()
    }

    fn compare<'a>(&self, pattern: &str, value: impl Iterator<Item = &'a u8>) -> Ordering {
        pattern.bytes().cmp(value.map(|byte| if self.ignores_case { byte.to_ascii_lowercase() } else { *byte }))
    }
}

impl<'de> Deserialize<'de> for Patterns {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Vec::deserialize(input).map(|written| Self::new(written, false))
    }
}

/// The values that match some pattern of `within`, if it is given, and none of `except`.
pub(crate) struct Set {
    pub(super) within: Option<Patterns>,
    pub(super) except: Option<Patterns>,
    /// Some pattern is a prefix, which `..` could climb out of or into.
    fences_paths: bool,
    /// Its patterns that are paths are always compared as paths, and may have a `*` anywhere.
    is_of_paths: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    r#in: Option<Vec<Text>>,
    not_in: Option<Vec<Text>>,
    #[serde(default)]
    paths: bool,
}

impl Set {
    pub(super) fn exact_case(content: &Value) -> Result<Self> {
        Self::compile(content, false)
    }

    pub(super) fn any_case(content: &Value) -> Result<Self> {
        Self::compile(content, true)
    }

    fn compile(content: &Value, ignores_case: bool) -> Result<Self> {
        let Written { r#in, not_in, paths } = from_value(content)?;
        if paths && ignores_case {
            return Err(Error::new("is only for resources and arguments").at("paths"));
        }
        if r#in.is_none() && not_in.is_none() {
            return Err(Error::new("expected in, not_in or both"));
        }
        let fences_paths = r#in.iter().chain(&not_in).flatten().any(|p| p.len() > 1 && p.ends_with('*'));
        let patterns = |written| Patterns::new(written, ignores_case);
        Ok(Self { within: r#in.map(patterns), except: not_in.map(patterns), fences_paths, is_of_paths: paths })
    }

    pub(super) fn has(&self, value: &str) -> bool {
        self.has_by(|patterns| patterns.matches(value))
    }

    /// Judges resources or arguments: as paths if the set or the host says that they may be, and otherwise as text.
    pub(super) fn check<'a>(
        &self,
        mut values: impl Iterator<Item = &'a str> + Clone,
        paths: Option<&Paths>,
        verb: Verb,
    ) -> Check<'a> {
        match paths {
            Some(paths) => Fence::new(self, paths, verb == Verb::Commit).check(values),
            None if self.is_of_paths => Fence::new(self, &Paths::default(), verb == Verb::Commit).check(values),
            None => values.find(|value| !self.has_text(value)).map_or(Check::Holds, Check::Fails),
        }
    }

    pub(super) fn has_text(&self, text: &str) -> bool {
        self.has(text) && !(self.fences_paths && has_dot_segment(text))
    }

    pub(super) fn is_path(&self, pattern: &str) -> bool {
        glob::is_path(pattern) && (self.is_of_paths || !glob::is_open(pattern))
    }

    pub(crate) fn has_paths(&self) -> bool {
        listed(&self.within).chain(self.exceptions()).any(|pattern| self.is_path(pattern))
    }

    pub(crate) fn exceptions(&self) -> impl Iterator<Item = &str> {
        listed(&self.except).filter(|pattern| !self.is_of_paths || glob::spared(pattern).is_none())
    }

    pub(super) fn spared(&self) -> impl Iterator<Item = &str> {
        listed(&self.except).filter(|_| self.is_of_paths).filter_map(glob::spared)
    }

    /// The patterns whose place on a disk matters. An exception that is no path may still be meant as a relative one.
    pub(crate) fn placed(&self) -> impl Iterator<Item = &str> {
        listed(&self.within).filter(|pattern| self.is_path(pattern)).chain(self.exceptions())
    }

    pub(super) fn has_contact(&self, contact: &str) -> bool {
        is_one_address(contact) && self.has_by(|patterns| patterns.matches_address(contact))
    }

    fn has_by(&self, matches: impl Fn(&Patterns) -> bool) -> bool {
        self.within.as_ref().is_none_or(&matches) && !self.except.as_ref().is_some_and(&matches)
    }
}

/// Otherwise `eve@evil.example, ana@example.com` would pass as an address at `example.com`.
pub(crate) fn is_one_address(contact: &str) -> bool {
    !contact.contains([',', ';', '<', ' ', '\t', '\n', '\u{b}', '\u{c}', '\r']) && contact.matches('@').nth(1).is_none()
}

/// Whether a piece between slashes or backslashes is `.` or `..`, once `%2e`, `%2f` and `%5c` are decoded.
pub(crate) fn has_dot_segment(path: &str) -> bool {
    // The dots of the piece so far, or `None` once it holds anything else.
    let mut dots = Some(0_usize);
    let mut rest = path.as_bytes();
    loop {
        let (byte, after) = match rest {
            [] => return matches!(dots, Some(1 | 2)),
            [b'%', b'2', b'e' | b'E', after @ ..] => (b'.', after),
            [b'%', b'2', b'f' | b'F', after @ ..] | [b'%', b'5', b'c' | b'C', after @ ..] => (b'/', after),
            [byte, after @ ..] => (*byte, after),
        };
        dots = match byte {
            b'/' | b'\\' if matches!(dots, Some(1 | 2)) => return true,
            b'/' | b'\\' => Some(0),
            b'.' => dots.map(|dots| dots + 1),
            _ => None,
        };
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use alloc::{string::String, vec::Vec};

    use super::Patterns;

    #[test]
    fn sorted_lookup_agrees_with_trying_every_pattern() {
        let mut rng = fastrand::Rng::with_seed(7);
        let word = |rng: &mut fastrand::Rng| -> String {
            (0..rng.usize(..5)).map(|_| rng.choice(['a', 'A', 'b', '*', '!', 'é']).unwrap()).collect()
        };
        for _ in 0..20_000 {
            let written: Vec<String> = (0..rng.usize(..6)).map(|_| word(&mut rng)).collect();
            let value = word(&mut rng);
            let ignores_case = rng.bool();
            let fold = |text: &str| if ignores_case { text.to_ascii_lowercase() } else { text.into() };
            let expected = written.iter().map(|pattern| fold(pattern)).any(|pattern| {
                pattern.strip_suffix('*').map_or(pattern == fold(&value), |prefix| fold(&value).starts_with(prefix))
            });
            let patterns = Patterns::new(written.iter().map(|pattern| pattern.as_str().into()).collect(), ignores_case);
            assert_eq!(patterns.matches(&value), expected, "{written:?} {value:?} {ignores_case}");
        }
    }
}
