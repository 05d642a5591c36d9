//! Invitations. One only carries a browser's key to the principal, whose `approver` statement is what pairs it.

use parley_protocol_core::{Error, PublicKey};
use parley_protocol_machines::store::{Keep, Write, charge_quota, decode, encode, key, over_quota};
use parley_protocol_machines::{ErrorCode, Fault, Io, digest};
use serde::{Deserialize, Serialize};

/// How long an invitation lasts, in seconds.
pub const LIFETIME: i64 = 300;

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

/// Makes an invitation, and gives its secret.
pub(crate) async fn invite(io: &Io, principal: PublicKey) -> Result<String, Fault> {
    let secret = io.random_id("", 22);
    let expires = io.now() + LIFETIME;
    let invitation = encode(&Invitation { principal, expires, guest: None })?;
    let quota = charge_quota(&["invitations", &principal.to_string()], 1, QUOTA, io.now());
    let is_made = io.apply([Write::insert(row(&secret), invitation, Keep::Until(expires)), quota]).await?;
    if is_made { Ok(secret) } else { Err(over_quota("pairing links", io.now())) }
}

/// Gives the invitation to the first key that asks, and says whose it is. That key may ask again.
pub(crate) async fn join(io: &Io, secret: &str, device: PublicKey, name: &str) -> Result<PublicKey, Fault> {
    if !(1..=NAME_CHARS).contains(&name.trim().chars().count()) {
        return Err(Error::new(format_args!("must have 1 to {NAME_CHARS} characters")).at("name").into());
    }
    let (mut invitation, seen) = load(io, secret).await?;
    let is_its_own = match &invitation.guest {
        Some(guest) => guest.key == device,
        None => {
            invitation.guest = Some(Guest { key: device, name: name.trim().into() });
            let value = encode(&invitation)?;
            let keep = Keep::Until(invitation.expires);
            io.apply([Write::Put { key: row(secret), value, keep, expect: Some(seen).into() }]).await?
        }
    };
    let used = || ErrorCode::Conflict.because("this link has already been used");
    is_its_own.then_some(invitation.principal).ok_or_else(used)
}

/// Who has taken up the principal's invitation, if anyone yet.
pub(crate) async fn guest(io: &Io, principal: PublicKey, secret: &str) -> Result<Option<Guest>, Fault> {
    let (invitation, _) = load(io, secret).await?;
    if invitation.principal == principal { Ok(invitation.guest) } else { Err(gone()) }
}

pub(crate) async fn withdraw(io: &Io, principal: PublicKey, secret: &str) -> Result<(), Fault> {
    guest(io, principal, secret).await?;
    io.apply([Write::delete(row(secret))]).await.map(drop)
}

async fn load(io: &Io, secret: &str) -> Result<(Invitation, String), Fault> {
    let [Some(seen)] = io.get([&row(secret)]).await? else { return Err(gone()) };
    let invitation: Invitation = decode(&seen)?;
    if io.now() < invitation.expires { Ok((invitation, seen)) } else { Err(gone()) }
}

fn gone() -> Fault {
    ErrorCode::Expired.because("this link has expired, or the pairing was cancelled")
}

#[cfg(test)]
mod tests {
    use parley_protocol_machines::store::Memory;

    use super::*;
    use crate::console::testing::{key, run};

    #[test]
    fn an_invitation_goes_to_one_key_for_five_minutes() {
        let store = &mut Memory::default();
        let person = key(1);
        let phone = key(2);
        let thief = key(3);
        let secret = &run(store, 0, |io| async move { invite(&io, person).await }).unwrap();
        let mut join_at = |now, device| {
            run(store, now, |io| async move { join(&io, secret, device, "Phone").await }).map_err(|fault| fault.code)
        };
        assert_eq!(join_at(LIFETIME, phone), Err(ErrorCode::Expired));
        assert_eq!(join_at(LIFETIME - 1, phone), Ok(person));
        assert_eq!(join_at(LIFETIME - 1, thief), Err(ErrorCode::Conflict));
        assert_eq!(join_at(LIFETIME - 1, phone), Ok(person));
    }

    #[test]
    fn only_its_maker_can_read_or_withdraw_an_invitation() {
        run(&mut Memory::default(), 0, |io| async move {
            let secret = invite(&io, key(1)).await.unwrap();
            join(&io, &secret, key(2), " Phone ").await.unwrap();
            assert!(guest(&io, key(2), &secret).await.is_err());
            assert!(withdraw(&io, key(2), &secret).await.is_err());
            assert_eq!(guest(&io, key(1), &secret).await, Ok(Some(Guest { key: key(2), name: "Phone".into() })));
            withdraw(&io, key(1), &secret).await.unwrap();
            assert!(join(&io, &secret, key(2), "Phone").await.is_err());
        });
    }
}
