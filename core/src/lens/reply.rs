//! Replies as Lens.

use alloc::format;

use super::Duration;
use super::fields::{any, array, each, expected, flag, integer, nonempty, object, optional, required, text, time};
use super::page::Page;
use crate::error::{Error, Excerpt, Result};
use crate::json::{MAX_SAFE_INTEGER, Number, Object, Value};

impl Page {
    pub(super) fn reply(&mut self, reply: &Value) -> Result<()> {
        match required(reply, "kind", text)? {
            "BRIEF" => self.brief(reply),
            "ANSWER" => self.value(reply.get("data").unwrap_or(&Value::Null)).map_err(|error| error.at("data")),
            "PROPOSALS" => required(reply, "proposals", |proposals| self.proposals(proposals)),
            "CLARIFY" => self.clarify(reply),
            "RECEIPT" => {
                let replay = flag(reply, "replay")?;
                let auto = flag(reply, "auto")?;
                required(reply, "receipt", |receipt| self.receipt(receipt, replay, auto))
            }
            "ERROR" => self.error(reply),
            "EVENT" => self.event(reply),
            kind => Err(Error::new(format_args!("\"{}\" is not a kind of reply", Excerpt(kind))).at("kind")),
        }?;
        optional(reply, "more", |more| each(more, |cut| self.more(cut))).map(drop)
    }

    fn more(&mut self, cut: &Value) -> Result<()> {
        let remaining = required(cut, "remaining", integer)?;
        let est = required(cut, "est", integer)?;
        let path = required(cut, "path", text)?;
        let handle = required(cut, "handle", text)?;
        self.line(0, format_args!("… {remaining} more at {path} — EXPAND {handle} (~{est} tokens)"));
        Ok(())
    }

    /// Writes the entry `data` or `result` if it is there, even as null.
    pub(super) fn payload(&mut self, holder: &Value, name: &str) -> Result<()> {
        if holder.get(name).is_some() {
            let value = required(holder, name, any)?;
            self.new_line(1);
            self.entry(name, value, 1);
        }
        Ok(())
    }

    fn brief(&mut self, reply: &Value) -> Result<()> {
        required(reply, "service", |service| {
            self.print(format_args!("# {} ({})", required(service, "name", text)?, required(service, "id", text)?));
            if let Some(summary) = nonempty(service, "summary")? {
                self.line(0, summary);
            }
            Ok(())
        })?;
        required(reply, "capabilities", |capabilities| each(capabilities, |capability| self.capability(capability)))
    }

    pub(super) fn capability(&mut self, capability: &Value) -> Result<()> {
        self.line(0, format_args!("{} {}(", required(capability, "kind", text)?, required(capability, "name", text)?));
        optional(capability, "params", |params| self.params(object(any(params)?)?))?;
        self.push(")");
        if let Some(summary) = nonempty(capability, "summary")? {
            self.print(format_args!(" — {summary}"));
        }
        if let Some(risk) = optional(capability, "risk", text)? {
            self.print(format_args!(" [risk:{risk}]"));
        }
        Ok(())
    }

    fn params(&mut self, params: &Object) -> Result<()> {
        params.iter().enumerate().try_for_each(|(index, (name, shape))| {
            self.print(format_args!("{}{name}: ", if index == 0 { "" } else { ", " }));
            self.param_type(shape).map_err(|error| error.at(name))
        })
    }

    fn param_type(&mut self, shape: &Value) -> Result<()> {
        match (shape, shape.as_array()) {
            (Value::String(name), _) => self.print(name),
            (Value::Object(params), _) => {
                self.push("{");
                self.params(params)?;
                self.push("}");
            }
            (_, Some([element])) => {
                self.push("[");
                self.param_type(element).map_err(|error| error.at_index(0))?;
                self.push("]");
            }
            _ => return Err(expected("a string, an object or an array of one type", shape)),
        }
        Ok(())
    }

    fn clarify(&mut self, reply: &Value) -> Result<()> {
        self.print(format_args!("? {}", required(reply, "question", text)?));
        let mut number = 0_usize;
        required(reply, "options", |options| {
            each(options, |option| {
                number += 1;
                self.line(1, format_args!("{number}. {}", required(option, "label", text)?));
                Ok(())
            })
        })
    }

    fn receipt(&mut self, receipt: &Value, replay: bool, auto: bool) -> Result<()> {
        let summary = required(receipt, "summary", text)?;
        let id = required(receipt, "id", text)?;
        let title = format!("{summary} (receipt {id}){}", if replay { " (replay)" } else { "" });
        match optional(receipt, "undoes", text)? {
            Some(undone) => self.print(format_args!("↶ undid {undone}: {title}")),
            None => match optional(receipt, "undo", |undo| required(undo, "until", time))? {
                Some(until) => self.print(format_args!("✓ {title} · undo until {until}")),
                None => self.print(format_args!("✓ {title} · irreversible")),
            },
        }
        if auto {
            self.effects(receipt)?;
        }
        self.payload(receipt, "result")
    }

    fn error(&mut self, reply: &Value) -> Result<()> {
        self.print(format_args!("✗ {}: {}", required(reply, "code", text)?, required(reply, "message", text)?));
        optional(reply, "fix", |fixes| each(fixes, |fix| self.fix(fix)))?;
        optional(reply, "need", |need| {
            if !array(any(need)?)?.is_empty() {
                self.line(1, format_args!("need: {need}"));
            }
            Ok(())
        })?;
        optional(reply, "consent", |consent| {
            let hash = required(consent, "hash", text)?;
            let summary = required(consent, "summary", text)?;
            self.line(1, format_args!("consent: principal must approve {hash} ({summary})"));
            Ok(())
        })?;
        if let Some(seconds) = optional(reply, "retry", integer)? {
            self.line(1, format_args!("retry in: {}", Duration(seconds)));
        }
        Ok(())
    }

    fn fix(&mut self, fix: &Value) -> Result<()> {
        self.line(1, format_args!("fix: {}", required(fix, "say", text)?));
        if let Some(params) = optional(fix, "params", any)? {
            self.print(format_args!(" → params {params}"));
        }
        Ok(())
    }

    fn event(&mut self, reply: &Value) -> Result<()> {
        self.print(format_args!("… {}", required(reply, "message", text)?));
        if let Some(Value::Number(progress)) = reply.get("progress") {
            let percent = Number::from_f64(floor(progress.as_f64() * 100.0 + 0.5));
            self.print(format_args!(" ({}%)", percent.ok_or_else(|| Error::new("is too large").at("progress"))?));
        }
        Ok(())
    }
}

/// `f64::floor` needs `std`.
fn floor(number: f64) -> f64 {
    if number.abs() > MAX_SAFE_INTEGER as f64 {
        return number;
    }
    let truncated = number as i64 as f64;
    if truncated > number { truncated - 1.0 } else { truncated }
}
