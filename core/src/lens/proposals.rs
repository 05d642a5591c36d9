//! Proposals and their effects as Lens.

use alloc::format;
use alloc::string::String;

use super::Duration;
use super::fields::{each, flag, integer, nonempty, optional, required, scalar, text, time};
use super::page::Page;
use crate::Money;
use crate::error::Result;
use crate::json::Value;

/// The text of a proposal's cost, risk, undo and expiry.
fn attributes(proposal: &Value) -> Result<[String; 4]> {
    let money = |cost| Ok(Money::new(required(cost, "amount", integer)?, required(cost, "currency", text)?));
    let window = |undo| required(undo, "window", integer).map(Duration);
    let no_cost = if flag(proposal, "undescribed")? { "cost: unknown" } else { "cost: free" };
    Ok([
        optional(proposal, "cost", money)?.map_or_else(|| no_cost.into(), |cost| format!("cost: {cost}")),
        format!("risk: {}", required(proposal, "risk", text)?),
        optional(proposal, "undo", window)?.map_or_else(|| "undo: never".into(), |window| format!("undo: {window}")),
        format!("expires: {}", required(proposal, "expires", time)?),
    ])
}

/// The first line of a list of proposals: how many there are, and the attributes that they share.
#[derive(Default)]
pub(super) struct Heading {
    count: usize,
    common: [Option<String>; 4],
}

impl Heading {
    pub(super) fn add(&mut self, proposal: &Value) -> Result<()> {
        for (common, attribute) in self.common.iter_mut().zip(attributes(proposal)?) {
            *common = (self.count == 0 || common.as_ref() == Some(&attribute)).then_some(attribute);
        }
        self.count += 1;
        Ok(())
    }

    pub(super) fn shared(&self) -> [Option<&str>; 4] {
        self.common.each_ref().map(|common| common.as_deref().filter(|_| self.count > 1))
    }
}

impl Page {
    pub(super) fn proposals(&mut self, proposals: &Value) -> Result<()> {
        let mut heading = Heading::default();
        each(proposals, |proposal| heading.add(proposal))?;
        self.heading(&heading);
        each(proposals, |proposal| self.proposal(proposal, &heading))
    }

    pub(super) fn heading(&mut self, heading: &Heading) {
        self.print(heading.count);
        self.push(if heading.count == 1 { " proposal" } else { " proposals" });
        for (index, attribute) in heading.shared().into_iter().flatten().enumerate() {
            self.push(if index == 0 { " — " } else { " · " });
            self.print(attribute);
        }
        self.push(":");
    }

    pub(super) fn proposal(&mut self, proposal: &Value, heading: &Heading) -> Result<()> {
        self.line(0, format_args!("[{}] {}", required(proposal, "id", text)?, required(proposal, "summary", text)?));
        self.effects(proposal)?;
        let own = attributes(proposal)?.into_iter().zip(heading.shared()).filter(|(_, shared)| shared.is_none());
        for (index, (attribute, _)) in own.enumerate() {
            if index == 0 {
                self.new_line(1)
            } else {
                self.push(" · ")
            }
            self.print(attribute);
        }
        self.payload(proposal, "data")
    }

    pub(super) fn effects(&mut self, holder: &Value) -> Result<()> {
        required(holder, "effects", |effects| each(effects, |effect| self.effect(effect)))
    }

    fn effect(&mut self, effect: &Value) -> Result<()> {
        let op = required(effect, "op", text)?;
        let sign = match op {
            "create" => '+',
            "update" => '~',
            "delete" => '-',
            "send" => '>',
            "charge" => '$',
            _ => '*',
        };
        self.line(1, format_args!("{sign} {op} {}", required(effect, "target", text)?));
        if let Some(field) = nonempty(effect, "field")? {
            self.print(format_args!(".{field}"));
        }
        if effect.get("from").or(effect.get("to")).is_some() {
            for (mark, side) in [(": ", "from"), (" → ", "to")] {
                self.push(mark);
                self.inline(optional(effect, side, scalar)?.unwrap_or(&Value::Null));
            }
        }
        if let Some(detail) = nonempty(effect, "detail")? {
            self.print(format_args!(" — {detail}"));
        }
        Ok(())
    }
}
