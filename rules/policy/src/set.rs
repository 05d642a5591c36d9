//! How sets of patterns relate. Whether one value is in a set is for the core to say.

use parley_protocol_core::terms::{is_open_pattern, is_path_pattern, spared_pattern};
use serde::{Deserialize, Serialize};

/// How the core matches the patterns of a set.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Matching {
    /// Exact case, and `..` is refused once any pattern is a prefix.
    Path,
    AnyCase,
    /// Any case, and `*@domain` matches the addresses there.
    Address,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Set {
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    pub(crate) only: Option<Vec<String>>,
    #[serde(rename = "not_in", skip_serializing_if = "Option::is_none")]
    pub(crate) except: Option<Vec<String>>,
    /// That some of its patterns are paths.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) paths: bool,
}

impl Set {
    pub(crate) fn new(only: Option<Vec<String>>, except: Option<Vec<String>>, matching: Matching) -> Self {
        let has_path = only.iter().chain(&except).flatten().any(|pattern| is_path_pattern(pattern));
        Self { only, except, paths: has_path && matching == Matching::Path }
    }

    pub(crate) fn exceptions(&self) -> impl Iterator<Item = &String> {
        self.except.iter().flatten().filter(|pattern| spared_pattern(pattern).is_none())
    }

    /// Whether it has an exception from which a name can be spared.
    pub(crate) fn can_spare(&self) -> bool {
        self.exceptions().any(|pattern| is_path_pattern(pattern) && is_open_pattern(pattern))
    }

    /// The names that are taken out of its exceptions.
    pub(crate) fn spared(&self) -> impl Iterator<Item = &str> {
        self.except.iter().flatten().filter_map(|pattern| spared_pattern(pattern))
    }

    /// True only if every value in this set is in `other`.
    pub(crate) fn is_within(&self, other: &Self, matching: Matching) -> bool {
        let is_listed = |pattern: &String| other.only.as_deref().is_none_or(|only| matching.any_covers(only, pattern));
        let is_kept_out = |pattern: &String| {
            matching.any_covers(self.except.as_deref().unwrap_or_default(), pattern)
                || self.only.as_ref().is_some_and(|only| only.iter().all(|own| matching.are_apart(own, pattern)))
        };
        self.only.as_ref().map_or_else(|| is_listed(&"*".into()), |only| only.iter().all(is_listed))
            && other.exceptions().all(is_kept_out)
            && (other.except.is_none() || self.spared().all(|own| other.spared().any(|theirs| theirs == own)))
            && (self.paths || !other.paths)
            && (matching != Matching::Path || !other.fences_paths() || self.admits_no_dots())
    }

    /// Whether this set names something that `other` rules out.
    pub(crate) fn names_more_than(&self, other: &Self, matching: Matching) -> bool {
        self.only.iter().flatten().any(|pattern| {
            other.only.as_ref().is_some_and(|only| !matching.any_covers(only, pattern))
                || other.except.as_ref().is_some_and(|except| matching.any_covers(except, pattern))
        })
    }

    fn fences_paths(&self) -> bool {
        self.only.iter().chain(&self.except).flatten().any(|pattern| pattern.len() > 1 && pattern.ends_with('*'))
    }

    fn admits_no_dots(&self) -> bool {
        let is_plain = |pattern: &String| {
            !pattern.contains(['*', '%']) && !pattern.split(['/', '\\']).any(|piece| piece == "." || piece == "..")
        };
        self.fences_paths() || self.only.as_ref().is_some_and(|only| only.iter().all(is_plain))
    }
}

impl Matching {
    fn any_covers(self, patterns: &[String], inner: &str) -> bool {
        patterns.iter().any(|outer| self.covers(outer, inner))
    }

    /// True only if `outer` matches all that `inner` does.
    fn covers(self, outer: &str, inner: &str) -> bool {
        if self == Self::Path {
            return outer == inner || !is_open_pattern(outer) && covers(outer, inner);
        }
        let outer = outer.to_ascii_lowercase();
        let inner = inner.to_ascii_lowercase();
        if self.is_domain(&inner) {
            return outer == inner || outer == "*";
        }
        covers(&outer, &inner) || self.is_domain(&outer) && !inner.ends_with('*') && inner.ends_with(&outer[1..])
    }

    /// True only if no value matches both.
    fn are_apart(self, one: &str, other: &str) -> bool {
        let is_open = |pattern: &str| pattern.ends_with('*');
        let might_cross = self.is_domain(one) && is_open(other) || self.is_domain(other) && is_open(one);
        // A link, a move or a `*` can bring any two paths together.
        let might_cross = might_cross || self == Self::Path && (is_path_pattern(one) || is_path_pattern(other));
        !might_cross && !self.covers(one, other) && !self.covers(other, one)
    }

    fn is_domain(self, pattern: &str) -> bool {
        self == Self::Address && pattern.starts_with("*@")
    }
}

/// Whether the pattern `outer` matches all that the pattern `inner` does.
pub(crate) fn covers(outer: &str, inner: &str) -> bool {
    match outer.strip_suffix('*') {
        Some(prefix) => inner.strip_suffix('*').unwrap_or(inner).starts_with(prefix),
        None => outer == inner,
    }
}
