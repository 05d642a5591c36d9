//! A `spend` counts on its own block, so a new grant copies its total. What is given back later must follow the copy.

use std::collections::BTreeSet;

use crate::store::{Expect, Keep, Write, decode, encode, key};
use crate::{Fault, Io};

/// The write which says that all of `counter`, on which nothing more can be charged, has been copied to `heirs`.
pub(crate) fn bequeath(counter: &str, heirs: &[String]) -> Result<Write, Fault> {
    Ok(Write::put(row(counter), encode(&heirs)?, Keep::Indefinitely))
}

/// The writes that take `amount` from every copy of `counter`. They guard that there is no later one.
pub(super) async fn refund(io: &Io, counter: &str, amount: i64) -> Result<Vec<Write>, Fault> {
    let mut writes = Vec::new();
    let mut found = BTreeSet::new();
    let mut unread = vec![row(counter)];
    while let Some(key) = unread.pop() {
        let [Some(heirs)] = io.get([&key]).await? else {
            writes.push(Write::Check { key, expect: Expect::Absent });
            continue;
        };
        for heir in decode::<Vec<String>>(&heirs)?.into_iter().filter(|heir| found.insert(heir.clone())) {
            unread.push(row(&heir));
            writes.push(Write::Add { key: heir, amount: -amount, max: None, until: Some(0) });
        }
    }
    Ok(writes)
}

fn row(counter: &str) -> String {
    key(&["heirs", counter])
}
