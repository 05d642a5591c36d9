//! Rate limits, by address.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;

use axum::http::request::Parts;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use parley_protocol_core::PublicKey;

const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(4).unwrap();

/// Whose allowance a call comes out of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Payer {
    /// An address, for its calls.
    Address(IpAddr),
    /// An address, for every other route, so that an agent's busy loop does not take its person's console away.
    Visitor(IpAddr),
    Person(PublicKey),
}

pub(crate) struct Rates {
    limiter: DefaultKeyedRateLimiter<Payer>,
    behind_proxy: bool,
}

impl Rates {
    pub(crate) fn new(rate: NonZeroU32, behind_proxy: bool) -> Self {
        let quota = Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS));
        Self { limiter: RateLimiter::keyed(quota), behind_proxy }
    }

    /// Only the last forwarded address is the proxy's own word. One IPv6 customer has a whole /64.
    pub(crate) fn address(&self, request: &Parts) -> IpAddr {
        let header = request.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| self.behind_proxy);
        let forwarded = header.and_then(|header| forwarded(header.to_str().ok()?.rsplit(',').next()?.trim()));
        let peer = request.extensions.get::<SocketAddr>().map(SocketAddr::ip);
        match forwarded.or(peer).unwrap_or(Ipv6Addr::UNSPECIFIED.into()).to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        }
    }

    pub(crate) fn admits(&self, payer: Payer) -> bool {
        self.limiter.check_key(&payer).is_ok()
    }

    pub(crate) fn forget_idle(&self) {
        self.limiter.retain_recent();
        self.limiter.shrink_to_fit();
    }
}

/// Some proxies add the caller's port.
fn forwarded(text: &str) -> Option<IpAddr> {
    text.parse().or_else(|_| text.parse().map(|socket: SocketAddr| socket.ip())).ok()
}
