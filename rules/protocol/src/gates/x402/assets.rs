//! The assets that can be paid in. Their decimals never come from a seller.

use serde::Deserialize;

/// A token on a network, one unit of which counts as one unit of `currency`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asset {
    /// The network: its CAIP-2 id, such as `eip155:8453`, or its name in version 1.
    pub network: String,
    /// The token's address.
    pub asset: String,
    /// How many decimal places its atomic unit has.
    pub decimals: u8,
    /// What budgets count it in.
    pub currency: String,
}

/// Where USDC is: each network's name in version 1, its CAIP-2 id and the token's address.
const USDC: [(&str, &str, &str); 8] = [
    ("ethereum", "eip155:1", "0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48"),
    ("base", "eip155:8453", "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913"),
    ("base-sepolia", "eip155:84532", "0x036cbd53842c5426634e7929541ec2318f3dcf7e"),
    ("polygon", "eip155:137", "0x3c499c542cef5e3811e1192ce70d8cc03d5c3359"),
    ("avalanche", "eip155:43114", "0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e"),
    ("arbitrum", "eip155:42161", "0xaf88d065e77c8cc2239327c5edb3a432268e5831"),
    ("solana", "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp", "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"),
    ("solana-devnet", "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1", "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU"),
];

/// Their USDC is worth nothing, so it counts in ISO 4217's currency for tests.
const TEST_NETWORKS: [&str; 2] = ["base-sepolia", "solana-devnet"];

/// The decimals and currency of an asset, from `configured` or else from our own table.
pub(super) fn find<'a>(configured: &'a [Asset], network: &str, asset: &str) -> Option<(u8, &'a str)> {
    let wanted = (network_id(network), address(asset));
    let configured = configured.iter().map(|own| (&*own.network, &*own.asset, (own.decimals, &*own.currency)));
    let currency = |name| if TEST_NETWORKS.contains(&name) { "XTS" } else { "USD" };
    let mut known = configured.chain(USDC.map(|(name, network, asset)| (network, asset, (6, currency(name)))));
    known.find(|(network, asset, _)| (network_id(network), address(asset)) == wanted).map(|(.., unit)| unit)
}

pub(super) fn network_id(network: &str) -> &str {
    USDC.iter().find(|(name, ..)| *name == network).map_or(network, |(_, id, _)| id)
}

/// The capitals of a hexadecimal address are only a checksum. Those of other addresses matter.
pub(super) fn address(written: &str) -> String {
    let lower = written.to_ascii_lowercase();
    let is_hex = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    match lower.strip_prefix("0x") {
        Some(digits) if is_hex(digits) => lower,
        None if lower.len() == 40 && is_hex(&lower) => format!("0x{lower}"),
        _ => written.into(),
    }
}
