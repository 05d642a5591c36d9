//! Turning Web Push on from a paired device.

use parley_protocol_core::PublicKey;
use parley_protocol_host::push;
use parley_protocol_machines::notify::Site;
use parley_protocol_machines::notify::channels::{self, Listed, Order};
use parley_protocol_machines::{Fault, Io};

/// The key that a browser subscribes with.
pub(crate) async fn key(io: &Io) -> Result<String, Fault> {
    Ok(push::public_key(&channels::push_seed(io).await?)?)
}

/// At a home, whoever can pair a device also runs the server, so an endpoint may be at any address.
pub(crate) async fn manage(
    io: &Io,
    principal: PublicKey,
    device: PublicKey,
    order: Order,
    is_home: bool,
) -> Result<Vec<Listed>, Fault> {
    let public_only = !is_home && !Site::load(io).await?.private_channels;
    channels::manage(io, principal, device, order, public_only).await
}
