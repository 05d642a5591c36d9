//! The nearest thing to our job in other engines. Each must refuse a price that is too high before it is timed.

mod biscuit;
mod cedar;
mod tenuo;

use anyhow::Result;

use crate::harness::Case;

pub const CEDAR: &str = "Cedar, policies parsed, no signatures";

pub fn cases() -> Result<Vec<Case>> {
    Ok(tenuo::cases()?.into_iter().chain(biscuit::cases()?).chain([cedar::case()?]).collect())
}
