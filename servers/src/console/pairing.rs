//! Invitations. One only carries a browser's key to the principal, whose `approver` statement is what pairs it.

use parley_protocol_core::{Error, PublicKey};
use parley_protocol_machines::store::{Keep, Write, charge_quota, decode, encode, key, over_quota};
use parley_protocol_machines::{ErrorCode, Fault, Io, digest};
use serde::{Deserialize, Serialize};

/// How long an invitation lasts, in seconds.
pub const LIFETIME: i64 = 300;

/// How long it outlives its maker's last look, so that one whose terminal was killed does not seem to work.
const UNATTENDED_SECONDS: i64 = 15;
/// How many invitations a person may make in ten minutes.
const QUOTA: usize = 50;
const NAME_CHARS: usize = 40;

/// The browser that has taken up an invitation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Guest {
    /// Its key.
    pub key: PublicKey,
    /// What it calls itself.
    pub name: String,
    /// The key that the same browser had before, which must stop working.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<PublicKey>,
}

#[derive(Serialize, Deserialize)]
struct Invitation {
    principal: PublicKey,
    expires: i64,
    guest: Option<Guest>,
}

/// Reading the store gives nobody a link.
fn row(secret: &str) -> String {
    key(&["invitation", &digest(secret)])
}

/// It holds the time until which the invitation's maker is taken to be there.
fn attendance_row(secret: &str) -> String {
    key(&["attendance", &digest(secret)])
}

fn attend(io: &Io, secret: &str) -> Write {
    let until = io.now() + UNATTENDED_SECONDS;
    Write::put(attendance_row(secret), until.to_string(), Keep::Until(until + LIFETIME))
}

/// Makes an invitation, and gives its secret.
pub(crate) async fn invite(io: &Io, principal: PublicKey) -> Result<String, Fault> {
    let secret = io.random_id("", 22);
    let expires = io.now() + LIFETIME;
    let invitation = encode(&Invitation { principal, expires, guest: None })?;
    let quota = charge_quota(&["invitations", &principal.to_string()], 1, QUOTA, io.now());
    let insert = Write::insert(row(&secret), invitation, Keep::Until(expires + UNATTENDED_SECONDS));
    let is_made = io.apply([insert, attend(io, &secret), quota]).await?;
    if is_made { Ok(secret) } else { Err(over_quota("pairing links", io.now())) }
}

/// Gives the invitation to the first key that asks, and says whose it is. That key may ask again for as long as the
/// principal might yet pair it, so that the two never come to different ends.
pub(crate) async fn join(io: &Io, secret: &str, guest: Guest) -> Result<PublicKey, Fault> {
    let name = guest.name.trim().to_owned();
    if !(1..=NAME_CHARS).contains(&name.chars().count()) {
        return Err(Error::new(format_args!("must have 1 to {NAME_CHARS} characters")).at("name").into());
    }
    loop {
        let (mut invitation, seen) = load(io, secret).await?;
        let until = io.load(&attendance_row(secret)).await?.unwrap_or(invitation.expires);
        match &invitation.guest {
            _ if io.now() >= until => return Err(gone()),
            Some(first) if first.key == guest.key => return Ok(invitation.principal),
            Some(_) => return Err(ErrorCode::Conflict.because("this link has already been used")),
            None if io.now() >= invitation.expires => return Err(gone()),
            None => invitation.guest = Some(Guest { name: name.clone(), ..guest }),
        }
        let keep = Keep::Until(invitation.expires + UNATTENDED_SECONDS);
        io.apply([Write::Put { key: row(secret), value: encode(&invitation)?, keep, expect: Some(seen).into() }])
            .await?;
    }
}

/// Who has taken up the principal's invitation, if anyone yet. Asking keeps it alive.
pub(crate) async fn guest(io: &Io, principal: PublicKey, secret: &str) -> Result<Option<Guest>, Fault> {
    let (invitation, _) = load(io, secret).await?;
    let until = io.load(&attendance_row(secret)).await?.unwrap_or(invitation.expires);
    // A guest that has been told that it is over has dropped its key.
    let end = if invitation.guest.is_some() { until.min(invitation.expires) } else { invitation.expires };
    if invitation.principal != principal || io.now() >= end {
        return Err(gone());
    }
    if until != io.now() + UNATTENDED_SECONDS {
        io.apply([attend(io, secret)]).await?;
    }
    Ok(invitation.guest)
}

pub(crate) async fn withdraw(io: &Io, principal: PublicKey, secret: &str) -> Result<(), Fault> {
    if load(io, secret).await?.0.principal != principal {
        return Err(gone());
    }
    io.apply([row(secret), attendance_row(secret)].map(Write::delete)).await.map(drop)
}

async fn load(io: &Io, secret: &str) -> Result<(Invitation, String), Fault> {
    let [Some(seen)] = io.get([&row(secret)]).await? else { return Err(gone()) };
    Ok((decode(&seen)?, seen))
}

fn gone() -> Fault {
    ErrorCode::Expired.because("this link has expired, or the pairing was cancelled")
}

#[cfg(test)]
mod tests {
    use parley_protocol_machines::store::Memory;

    use super::*;
    use crate::console::testing::{key, run};

    fn named(seed: u8, name: &str) -> Guest {
        Guest { key: key(seed), name: name.into(), replaces: None }
    }

    fn invited(store: &mut Memory) -> String {
        run(store, 0, |io| async move { invite(&io, key(1)).await }).unwrap()
    }

    fn join_at(store: &mut Memory, secret: &str, now: i64, seed: u8) -> Result<PublicKey, ErrorCode> {
        run(store, now, |io| async move { join(&io, secret, named(seed, "Phone")).await }).map_err(|fault| fault.code)
    }

    fn look_at(store: &mut Memory, secret: &str, now: i64) -> bool {
        run(store, now, |io| async move { guest(&io, key(1), secret).await }).is_ok()
    }

    #[test]
    fn an_invitation_goes_to_one_key_for_five_minutes() {
        let store = &mut Memory::default();
        let secret = &invited(store);
        assert!(look_at(store, secret, LIFETIME - 1));
        assert_eq!(join_at(store, secret, LIFETIME, 2), Err(ErrorCode::Expired));
        assert_eq!(join_at(store, secret, LIFETIME - 1, 2), Ok(key(1)));
        assert_eq!(join_at(store, secret, LIFETIME - 1, 3), Err(ErrorCode::Conflict));
        assert!(!look_at(store, secret, LIFETIME));
        // The person may have confirmed it in its last second.
        assert_eq!(join_at(store, secret, LIFETIME, 2), Ok(key(1)));
    }

    #[test]
    fn one_that_nobody_attends_is_over_for_both_sides() {
        let store = &mut Memory::default();
        let secret = &invited(store);
        assert_eq!(join_at(store, secret, UNATTENDED_SECONDS - 1, 2), Ok(key(1)));
        assert_eq!(join_at(store, secret, UNATTENDED_SECONDS, 2), Err(ErrorCode::Expired));
        assert!(!look_at(store, secret, UNATTENDED_SECONDS));
    }

    #[test]
    fn only_its_maker_can_read_or_withdraw_an_invitation() {
        run(&mut Memory::default(), 0, |io| async move {
            let secret = invite(&io, key(1)).await.unwrap();
            join(&io, &secret, named(2, " Phone ")).await.unwrap();
            assert!(guest(&io, key(2), &secret).await.is_err());
            assert!(withdraw(&io, key(2), &secret).await.is_err());
            assert_eq!(guest(&io, key(1), &secret).await, Ok(Some(named(2, "Phone"))));
            withdraw(&io, key(1), &secret).await.unwrap();
            assert!(join(&io, &secret, named(2, "Phone")).await.is_err());
        });
    }
}
