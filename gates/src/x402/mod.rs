//! x402, versions 1 and 2: the offer that a client has chosen, as a purchase. No wallet key is involved.

mod assets;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result, Risk};
use parley_protocol_machines::{Deed, Effect, Plan};
use serde::Deserialize;

pub use assets::Asset;

use crate::cost::{Cost, Currency};
use assets::{address, network_id};

/// What grants call a payment.
pub const CAPABILITY: &str = "x402.pay";

/// The schemes that can move no more than their offer's amount.
const SCHEMES: [&str; 2] = ["exact", "upto"];

/// How payments are judged. None of it comes from the seller.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Payments {
    /// What grants call the place where they are made, if not `x402`.
    pub service: Option<String>,
    /// Assets beside USDC.
    #[serde(default)]
    pub assets: Vec<Asset>,
    /// Their risk, if not low.
    pub risk: Option<Risk>,
    /// For the `category` caveat.
    pub category: Option<String>,
    /// For the `geo` caveat.
    pub country: Option<String>,
}

impl Payments {
    /// The deed of paying `offer`, one of the `accepts` of the 402 response `required`.
    pub fn deed(&self, required: &Value, offer: &Value) -> Result<Deed> {
        let text =
            |name| offer.get(name).and_then(Value::as_str).ok_or_else(|| Error::new("must be a string").at(name));
        let (amount_name, other_name, resource) = match required.get("x402Version").and_then(Value::as_integer) {
            Some(1) => ("maxAmountRequired", "amount", offer.get("resource")),
            Some(2) => ("amount", "maxAmountRequired", required.get("resource").and_then(|about| about.get("url"))),
            _ => return Err(Error::new("must be 1 or 2").at("x402Version")),
        };
        let (scheme, network, amount) = (text("scheme")?, network_id(text("network")?), text(amount_name)?);
        let (asset, payee) = (address(text("asset")?), address(text("payTo")?));
        if !SCHEMES.contains(&scheme) {
            return Err(Error::new("must be exact or upto: what another can take is not known").at("scheme"));
        }
        if offer.get(other_name).is_some_and(|other| !other.is_null() && other.as_str() != Some(amount)) {
            return Err(Error::new(format_args!("differs from {amount_name}")).at(other_name));
        }
        if amount.contains('.') {
            return Err(
                Error::new("is not a readable price: it must be a whole number of atomic units").at(amount_name)
            );
        }
        let (decimals, currency) = assets::find(&self.assets, network, &asset).ok_or_else(|| {
            Error::new(format_args!("{asset:.100} on {network:.100} is an unknown asset; add it to the gate's assets"))
        })?;
        let currency = Currency::new(currency).map_err(|error| error.at("currency").at("assets"))?;
        let cost = Cost::read(amount, decimals.into(), &currency).map_err(|error| error.at(amount_name))?;

        let resource = resource.and_then(Value::as_str);
        let ceiling = if scheme == "upto" { "up to " } else { "" };
        let charge = Effect::charge(&payee).detail(format!("{ceiling}{amount} atomic units of {asset} on {network}"));
        let mut plan = Plan::new(format!("Pay {payee} by x402")).effect(charge);
        (plan.risk, plan.category, plan.country) = (self.risk, self.category.clone(), self.country.clone());
        let params = Object::new().with("scheme", scheme).with("network", network).with("asset", asset);
        let params = params.with("payTo", payee).with("amount", amount).with("resource", resource);
        Ok(cost.charge(Deed::act(self.service.as_deref().unwrap_or("x402"), CAPABILITY, plan).params(params)))
    }
}
