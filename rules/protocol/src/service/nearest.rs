//! Near misses.

/// Longer text is no slip of the hand, and comparing it would be slow.
const MAX_BYTES: usize = 128;

/// The name that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > MAX_BYTES {
        return None;
    }
    let fold = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let typed = fold(typed);
    let allowed = (typed.chars().count() / 3).min(3);
    let distance = |name: &str| {
        let name = fold(name);
        let lacks_prefix = name.rsplit_once('.').is_some_and(|(_, last)| last == typed);
        let is_in_reach = name.len().abs_diff(typed.len()) <= allowed * 4;
        let edits = is_in_reach.then(|| strsim::osa_distance(&typed, &name)).filter(|&edits| edits <= allowed);
        edits.or(lacks_prefix.then_some(allowed))
    };
    names.filter_map(|name| Some((distance(name)?, name))).min_by_key(|&(distance, _)| distance).map(|(_, name)| name)
}
