//! Patterns that are paths. They are compared name by name.

use alloc::vec::Vec;

/// Whether a pattern is a path: `/…`, `~/…`, `**/…` or `*.pem`.
pub fn is_path(pattern: &str) -> bool {
    pattern == "~" || ["/", "~/", "**/", "*."].iter().any(|start| pattern.starts_with(start))
}

/// Whether a `*` stands elsewhere than at its end, so that only a search can tell what it matches in a folder.
pub fn is_open(pattern: &str) -> bool {
    pattern.trim_end_matches('*').contains('*')
}

/// The rest of an exception like `!**/.env.example`, which takes a name out of the open ones beside it.
pub fn spared(exception: &str) -> Option<&str> {
    exception.strip_prefix('!').filter(|rest| rest.starts_with("**/"))
}

/// The folder or file that a pattern names before its first `*`, and the rest. One that can match anywhere has no start.
pub(crate) fn split(pattern: &str) -> (Option<&str>, &str) {
    let Some((fixed, _)) = pattern.split_once('*') else { return (Some(pattern), "") };
    match fixed.rfind('/').and_then(|slash| pattern.split_at_checked(slash + 1)) {
        Some((start, rest)) => (Some(start), rest),
        None if fixed.is_empty() => (None, pattern),
        None => (Some("."), pattern),
    }
}

/// The names along a tidy path. An absolute one begins with the empty name.
pub(super) fn names(path: &str) -> Vec<&str> {
    let root = path.starts_with('/').then_some("");
    root.into_iter().chain(path.split('/').filter(|name| !matches!(*name, "" | "."))).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    /// One name. It may come from the disk, where `*` is only a character.
    Name(&'a str),
    Pattern(&'a str),
    /// Any number of names.
    Any,
}

/// One way in which a pattern lies on the disk.
pub(super) struct Glob<'a> {
    steps: Vec<Step<'a>>,
    pub(super) is_open: bool,
    /// Some disks do, so an exception must.
    ignores_case: bool,
}

impl<'a> Glob<'a> {
    /// `rest` below `start`, or with no start, below any folder. `folder/*` also matches the folder itself.
    pub(super) fn new(start: Option<&'a str>, rest: &'a str) -> Self {
        let mut steps: Vec<_> = match start {
            Some(start) => names(start).into_iter().map(Step::Name).collect(),
            None => [Step::Any].into(),
        };
        steps.extend(names(rest).into_iter().map(|name| match name {
            "**" => Step::Any,
            _ if name.contains('*') => Step::Pattern(name),
            _ => Step::Name(name),
        }));
        steps.pop_if(|last| *last == Step::Pattern("*"));
        steps.extend(rest.ends_with('*').then_some(Step::Any));
        steps.dedup_by(|one, other| [*one, *other] == [Step::Any; 2]);
        Self { steps, is_open: is_open(rest), ignores_case: false }
    }

    /// The same as an exception, which with `below` also keeps out all that is inside what it matches.
    pub(super) fn excepting(mut self, below: bool) -> Self {
        self.steps.extend((below && self.steps.last() != Some(&Step::Any)).then_some(Step::Any));
        Self { ignores_case: true, ..self }
    }

    /// The same below any folder, for a start whose own place is unknown.
    pub(super) fn anywhere(mut self) -> Self {
        self.steps.iter_mut().take(1).for_each(|first| *first = Step::Any);
        Self { is_open: true, ..self }
    }

    pub(super) fn matches(&self, path: &[&str]) -> bool {
        self.matches_from(0, path)
    }

    /// Whether `path` is excepted by it or, as a `tree`, holds what it names. A relative path may start in any of the
    /// folders above that.
    pub(super) fn touches(&self, path: &[&str], is_tree: bool) -> bool {
        let is_anchored = self.steps.first() == Some(&Step::Name(""));
        let starts = match path.first() {
            Some(&"") => 0..1,
            _ if is_anchored => 1..self.fixed().max(2),
            _ => 0..1,
        };
        let path = path.strip_prefix(&["~"]).filter(|_| is_anchored).unwrap_or(path);
        starts.into_iter().any(|start| self.matches_from(start, path) || is_tree && self.lies_in(start, path))
    }

    /// Whether it asks only that some name along a path is of a kind, as `**/.env` does.
    pub(super) fn is_of_one_name(&self) -> bool {
        matches!(self.steps[..], [Step::Any, _, Step::Any])
    }

    /// How many steps come before the first that can match any number of names.
    fn fixed(&self) -> usize {
        self.steps.iter().take_while(|step| **step != Step::Any).count()
    }

    fn lies_in(&self, start: usize, tree: &[&str]) -> bool {
        let mut steps = self.steps.iter().skip(start);
        !self.is_open && tree.iter().all(|name| steps.next().is_some_and(|step| self.admits(step, name)))
    }

    fn matches_from(&self, start: usize, path: &[&str]) -> bool {
        let steps = self.steps.get(start..).unwrap_or_default();
        wildcard(steps, path, |step| *step == Step::Any, |step, name| self.admits(step, name))
    }

    fn admits(&self, step: &Step<'_>, name: &str) -> bool {
        let is_same = |one: &u8, other: &u8| one == other || self.ignores_case && one.eq_ignore_ascii_case(other);
        match step {
            Step::Pattern(own) => wildcard(own.as_bytes(), name.as_bytes(), |it| *it == b'*', is_same),
            Step::Name(own) if self.ignores_case => own.eq_ignore_ascii_case(name),
            Step::Name(own) => *own == name,
            Step::Any => false,
        }
    }
}

/// Matches in at most `pattern.len() * items.len()` steps: only the latest star ever has to take more.
fn wildcard<P, T>(pattern: &[P], items: &[T], is_star: impl Fn(&P) -> bool, admits: impl Fn(&P, &T) -> bool) -> bool {
    let mut pattern = pattern;
    let mut items = items;
    let mut star = None::<(&[P], &[T])>;
    loop {
        match (pattern, items, star) {
            ([first, rest @ ..], ..) if is_star(first) => (pattern, star) = (rest, Some((rest, items))),
            ([first, rest @ ..], [item, others @ ..], _) if admits(first, item) => (pattern, items) = (rest, others),
            ([], [], _) => return true,
            (.., Some((rest, [_, later @ ..]))) => (pattern, items, star) = (rest, later, Some((rest, later))),
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    fn by_recursion(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'*', rest @ ..] => (0..=text.len()).any(|taken| by_recursion(rest, &text[taken..])),
            [first, rest @ ..] => text.first() == Some(first) && by_recursion(rest, &text[1..]),
        }
    }

    #[test]
    fn backtracking_to_the_latest_star_is_enough() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut word =
            |letters: &[u8]| -> Vec<u8> { (0..rng.usize(..8)).map(|_| *rng.choice(letters).unwrap()).collect() };
        for _ in 0..20_000 {
            let pattern = word(b"ab*");
            let text = word(b"ab");
            let matches = super::wildcard(&pattern, &text, |byte| *byte == b'*', PartialEq::eq);
            assert_eq!(matches, by_recursion(&pattern, &text), "{pattern:?} {text:?}");
        }
    }
}
