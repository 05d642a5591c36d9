//! Stable sorting. Each type and order that the standard library sorts is 5 KiB of code, so where code must be small,
//! one sort of places serves them all.

use alloc::vec::Vec;
use core::cmp::Ordering;

const SAVES_CODE: bool = cfg!(any(target_arch = "wasm32", target_os = "none"));

pub(crate) fn sort<T: Ord>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if SAVES_CODE { sort_indirectly(items, compare) } else { items.sort_by(compare) }
}

fn sort_indirectly<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let by_item = |a, b| items.get(a).zip(items.get(b)).map_or(Ordering::Equal, |(a, b)| compare(a, b));
    let sources = sorted_places(items.len(), &by_item);
    permute(sources, &mut |a, b| items.swap(a, b));
}

fn sorted_places(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places: Vec<usize> = (0..count).collect();
    places.sort_by(|&a, &b| compare(a, b));
    places
}

/// Brings to each place the item that `sources` names for it, one cycle at a time.
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        while let Some(source) = sources.get_mut(place).map(|source| core::mem::replace(source, place))
            && source != start
        {
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    #[test]
    fn both_ways_give_one_order_even_among_equals() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in 0..200 {
            let mut items: Vec<(u8, usize)> = (0..count).map(|place| (rng.u8(..16), place)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::sort_indirectly(&mut items, |a, b| a.0.cmp(&b.0));
            assert_eq!(items, expected);
        }
    }
}
