//! Secret keys, and the grants that they sign.

use parley_protocol_core::json::{Value, from_value};
use parley_protocol_core::{Caveat, Error, Grant, Money, Proof, SecretKey};
use pyo3::prelude::*;

use crate::Result;
use crate::convert::argument;

type Argument<'a, 'py> = &'a Bound<'py, PyAny>;

#[pyclass(frozen, module = "parley._native")]
pub(crate) struct Key(SecretKey);

#[pymethods]
impl Key {
    #[new]
    fn new(seed: Argument<'_, '_>) -> Result<Self> {
        argument("seed", seed, |seed| from_value(seed)).map(Self)
    }

    #[getter]
    fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    fn expose_seed(&self) -> String {
        self.0.expose_seed()
    }

    fn prove(&self, action: Argument<'_, '_>, now: Argument<'_, '_>) -> Result<(String, i64, String)> {
        let py = action.py();
        let action = argument("action", action, |action| from_value(action))?;
        let now = time(now)?;
        let Proof { key, ts, sig } = py.detach(|| Proof::for_action(&self.0, &action, now))?;
        Ok((key, ts, sig))
    }

    fn issue(
        &self,
        holder: Argument<'_, '_>,
        caveats: Argument<'_, '_>,
        now: Argument<'_, '_>,
        nonce: Argument<'_, '_>,
    ) -> Result<Chain> {
        let py = holder.py();
        let nonce: String = argument("nonce", nonce, |nonce| from_value(nonce))?;
        let holder = public_key(holder)?;
        let caveats = checked(caveats)?;
        let now = time(now)?;
        Ok(Chain(py.detach(|| Grant::issue(&self.0, holder, caveats, now, &nonce))?))
    }

    fn delegate(
        &self,
        parent: &Chain,
        holder: Argument<'_, '_>,
        caveats: Argument<'_, '_>,
        now: Argument<'_, '_>,
    ) -> Result<Chain> {
        let py = holder.py();
        let holder = public_key(holder)?;
        let caveats = checked(caveats)?;
        let now = time(now)?;
        parley_protocol_policy::check_delegation(&parent.0, &caveats)?;
        Ok(Chain(py.detach(|| parent.0.delegate(&self.0, holder, caveats, now))?))
    }
}

fn public_key(holder: Argument<'_, '_>) -> Result<parley_protocol_core::PublicKey> {
    argument("holder", holder, |holder| from_value(holder))
}

fn time(now: Argument<'_, '_>) -> Result<i64> {
    argument("now", now, |now| from_value(now))
}

fn checked(caveats: Argument<'_, '_>) -> Result<Vec<Caveat>> {
    let check = |(index, caveat)| Caveat::try_from(caveat).map_err(|error: Error| error.at_index(index));
    argument("caveats", caveats, |caveats| {
        from_value::<Vec<Value>>(caveats)?.into_iter().enumerate().map(check).collect()
    })
}

/// A token whose links and signatures hold.
#[pyclass(frozen, module = "parley._native")]
pub(crate) struct Chain(Grant);

#[pymethods]
impl Chain {
    #[new]
    fn new(token: Argument<'_, '_>) -> Result<Self> {
        let text: String = argument("token", token, |token| from_value(token))?;
        Ok(Self(token.py().detach(|| text.parse())?))
    }

    #[getter]
    fn token(&self) -> &str {
        self.0.token()
    }

    #[getter]
    fn id(&self) -> &str {
        self.0.id()
    }

    #[getter]
    fn chain_id(&self) -> &str {
        self.0.chain_id()
    }

    #[getter]
    fn principal(&self) -> String {
        self.0.principal().to_string()
    }

    #[getter]
    fn holder(&self) -> String {
        self.0.holder().to_string()
    }

    fn describe(&self) -> Result<String> {
        Ok(parley_protocol_core::inspect(self.0.token())?.to_string())
    }
}

#[pyfunction]
pub(crate) fn format_money(money: Argument<'_, '_>) -> Result<String> {
    argument("money", money, |money| from_value::<Money>(money)).map(|money| money.to_string())
}
