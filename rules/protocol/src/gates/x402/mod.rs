//! x402, versions 1 and 2: which offers a client may choose, and its choice as a purchase. No wallet key is involved.

mod assets;

use crate::{Deed, Effect, Plan};
use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result, Risk};
use serde::Deserialize;

pub use assets::Asset;

use crate::gates::cost::{Cost, Currency};
use assets::{address, network_id};

/// What grants call a payment.
pub const CAPABILITY: &str = "x402.pay";

/// The schemes that can move no more than their offer's amount.
const SCHEMES: [&str; 2] = ["exact", "upto"];
/// The longest time for which a seller may have a payment signed.
const MAX_VALID_SECONDS: u32 = 3600;
/// For the time until the client signs, a chain's clock, and Solana, where the chain sets the validity.
const MARGIN_SECONDS: u32 = 300;
/// With one of these, a client that pays through Permit2 also signs an allowance, which outlives the payment.
const SPONSORING: [&str; 2] = ["eip2612GasSponsoring", "erc20ApprovalGasSponsoring"];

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
    /// The places of the `offers` that can be judged. If none can, all stay, so that paying one says what is wrong.
    pub(crate) fn choices(&self, version: i64, offers: &[Value]) -> Vec<usize> {
        let required = Object::new().with("x402Version", version).into();
        let all = 0..offers.len();
        let known: Vec<_> = all.clone().filter(|&place| self.deed(&required, &offers[place]).is_ok()).collect();
        if known.is_empty() { all.collect() } else { known }
    }

    /// The deed of paying `offer`, one of the `accepts` of the 402 response `required`.
    pub fn deed(&self, required: &Value, offer: &Value) -> Result<Deed> {
        let text =
            |name| offer.get(name).and_then(Value::as_str).ok_or_else(|| Error::new("must be a string").at(name));
        let (amount_name, other_name, resource) = match required.get("x402Version").and_then(Value::as_integer) {
            Some(1) => ("maxAmountRequired", "amount", offer.get("resource")),
            Some(2) => ("amount", "maxAmountRequired", required.get("resource").and_then(|about| about.get("url"))),
            _ => return Err(Error::new("must be 1 or 2").at("x402Version")),
        };
        let scheme = text("scheme")?;
        let network = network_id(text("network")?);
        let amount = text(amount_name)?;
        let asset = address(text("asset")?);
        let payee = address(text("payTo")?);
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
        let valid_for = valid_seconds(offer)?;
        let terms = format!("{ceiling}{amount} atomic units of {asset} on {network}, within {valid_for} s");
        let mut plan = Plan::new(format!("Pay {payee} by x402")).effect(Effect::charge(&payee).detail(terms));
        if may_sign_allowance(required, offer, scheme)? {
            plan.summary.push_str(", and give the Permit2 contract an allowance, which may have no limit and no end");
            plan.undescribed = true;
        }
        plan.risk = self.risk;
        plan.category = self.category.clone();
        plan.country = self.country.clone();
        let params = Object::new().with("scheme", scheme).with("network", network).with("asset", asset);
        let params = params.with("payTo", payee).with("amount", amount).with("resource", resource);
        let deed = Deed::act(self.service.as_deref().unwrap_or("x402"), CAPABILITY, plan).params(params);
        Ok(cost.charge(deed.collectable_for(valid_for + MARGIN_SECONDS)))
    }
}

/// The clients sign for as long as the seller asks.
fn valid_seconds(offer: &Value) -> Result<u32> {
    let asked = offer.get("maxTimeoutSeconds").and_then(Value::as_integer).and_then(|asked| asked.try_into().ok());
    asked.filter(|asked| (1..=MAX_VALID_SECONDS).contains(asked)).ok_or_else(|| {
        let problem = format!("must be 1 to {MAX_VALID_SECONDS}: a payment can be collected for that many seconds");
        Error::new(problem).at("maxTimeoutSeconds")
    })
}

fn may_sign_allowance(required: &Value, offer: &Value, scheme: &str) -> Result<bool> {
    let method = offer.get("extra").and_then(|extra| extra.get("assetTransferMethod")).filter(|it| !it.is_null());
    let uses_permit2 = match method.map(Value::as_str) {
        None | Some(Some("eip3009")) => scheme == "upto",
        Some(Some("permit2")) => true,
        _ => {
            return Err(
                Error::new("must be eip3009 or permit2: what another signs is not known").at("assetTransferMethod")
            );
        }
    };
    let extensions = required.get("extensions");
    Ok(uses_permit2 && SPONSORING.iter().any(|name| extensions.and_then(|all| all.get(name)).is_some()))
}
