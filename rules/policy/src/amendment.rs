//! Changing some limits of a grant, and keeping the rest.

use jiff::Timestamp;
use parley_protocol_core::json::{Object, Value, from_value, to_value};
use parley_protocol_core::{Caveat, Error, Money, Result, Risk, Verb};

use crate::currency::check_currencies;
use crate::draft::{Draft, Place, field, places};
use crate::limit::{Budget, Limit, Period, Test, USES};
use crate::read::time;
use crate::rules::Rules;

/// The limits that can be changed one at a time. One that is `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amendment {
    /// When the grant expires.
    pub expires: Option<i64>,
    /// The only services.
    pub services: Option<Vec<String>>,
    /// The only capabilities.
    pub capabilities: Option<Vec<String>>,
    /// The only verbs.
    pub verbs: Option<Vec<Verb>>,
    /// The highest risk.
    pub risk: Option<Risk>,
    /// The most for one action.
    pub per: Option<Money>,
    /// The most in all.
    pub spend: Option<Money>,
}

impl Amendment {
    /// The same as caveats, all of which Parley v1 knows.
    pub fn caveats(&self) -> Vec<Caveat> {
        let caveats = [
            self.expires.map(Caveat::expires),
            self.services.as_ref().map(Caveat::services),
            self.capabilities.as_ref().map(Caveat::capabilities),
            self.verbs.clone().map(Caveat::verbs),
            self.risk.map(Caveat::risk),
            self.per.clone().map(Caveat::per),
            self.spend.clone().map(Caveat::spend),
        ];
        caveats.into_iter().flatten().collect()
    }
}

impl Draft {
    /// Changes each limit where it stands, so that it still asks or denies as it did. One that is not there is added.
    pub fn amend(mut self, amendment: &Amendment, now: i64) -> Result<Self> {
        if let Some(expires) = amendment.expires {
            self.extend_clocks(now, expires)?;
        }
        for caveat in amendment.caveats().into_iter().map(Value::from) {
            let Some((name, content)) = caveat.as_object().and_then(|object| object.iter().next()) else { continue };
            let is_changed = match name {
                "per" | "risk" => self.change_threshold(name, content)?,
                "spend" => self.change_for_all(name, content) || self.change_total(content),
                _ => self.change_for_all(name, content),
            };
            if !is_changed {
                self.caveats.push(caveat);
            }
        }
        check_currencies(&self.caveats()?).map(|()| self)
    }

    /// An expiry that only asks is another limit than the grant's own.
    fn change_for_all(&mut self, name: &str, content: &Value) -> bool {
        let mut found = places(&mut self.caveats, name);
        found.retain(|place| !place.is_in_permission && place.wrapper != Some("or_ask"));
        overwrite(found, content)
    }

    /// Permissions that agree on a limit all get the new one. If they differ, it can only be added for all, to narrow them.
    fn change_threshold(&mut self, name: &str, content: &Value) -> Result<bool> {
        let mut found = thresholds(places(&mut self.caveats, name));
        if found.windows(2).all(|pair| pair[0].content == pair[1].content) {
            return Ok(overwrite(found, content));
        }
        let test = |content: &Value| -> Option<Test> {
            let caveat = Object::new().with(name, content.clone()).into();
            Rules::read([&caveat]).limits.pop().map(|Limit { test, .. }| test)
        };
        let is_exceeded =
            |place: &Place<'_>| test(content).zip(test(place.content)).is_none_or(|(new, old)| !new.implies(&old));
        if found.iter().any(|place| !place.is_in_permission) {
            found.retain(|place| !place.is_in_permission);
            Ok(overwrite(found, content))
        } else if found.iter().any(is_exceeded) {
            Err(Error::new("the grant's permissions differ in this limit, so change it in the policy, and grant that")
                .at(name))
        } else {
            Ok(false)
        }
    }

    /// A policy's one budget of money "in total" is the grant's total.
    fn change_total(&mut self, cap: &Value) -> bool {
        let is_total = |place: &Place<'_>| {
            from_value::<Budget>(place.content)
                .is_ok_and(|it| it.every == Period::Ever && it.unit != USES && it.each.is_none())
        };
        let mut found = places(&mut self.caveats, "meter");
        found.retain(is_total);
        let mut found = thresholds(found);
        let [Place { content, .. }] = &mut found[..] else { return false };
        for (name, source) in [("max", "max"), ("unit", "currency")] {
            field(content, name).into_iter().zip(cap.get(source)).for_each(|(old, new)| old.clone_from(new));
        }
        true
    }

    /// A grant lists its zone's clock changes only until it expires.
    fn extend_clocks(&mut self, now: i64, expires: i64) -> Result<()> {
        let Some(zone) = self.notes.zone.as_deref().map(time::zone).transpose()? else {
            let ends = places(&mut self.caveats, "exp").into_iter().filter(|place| !place.is_in_permission);
            let is_longer = ends.filter_map(|place| place.content.as_integer()).any(|end| end < expires);
            if is_longer && !places(&mut self.caveats, "hours").is_empty() {
                return Err(
                    Error::new("the grant does not name the time zone of its hours; grant its policy again").at("exp")
                );
            }
            return Ok(());
        };
        let now = Timestamp::from_second(now).map_err(Error::new)?;
        for Place { content, .. } in places(&mut self.caveats, "hours") {
            let table = time::offsets(&zone, now, Some(expires));
            let table =
                table.ok_or_else(|| Error::new("a grant with hours in this zone lasts 10 years at most").at("exp"))?;
            if let Some(offsets) = field(content, "offsets") {
                *offsets = to_value(&table)?;
            }
        }
        for Place { content, .. } in places(&mut self.caveats, "meter") {
            let mut budget: Budget = from_value(content)?;
            if budget.every != Period::Ever {
                budget.set_offsets(time::first_offsets(&zone, now, Some(expires)));
                *content = to_value(&budget)?;
            }
        }
        Ok(())
    }
}

/// Those that ask, if there are any: a ceiling above a threshold stays.
fn thresholds(mut found: Vec<Place<'_>>) -> Vec<Place<'_>> {
    let asks = |place: &Place<'_>| place.wrapper != Some("or_deny");
    if found.iter().any(asks) {
        found.retain(asks);
    }
    found
}

fn overwrite(found: Vec<Place<'_>>, content: &Value) -> bool {
    let is_found = !found.is_empty();
    found.into_iter().for_each(|place| place.content.clone_from(content));
    is_found
}
