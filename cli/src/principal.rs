//! The person's key. Nothing that an agent can call may reach [`Principal::unlock`].

use std::path::PathBuf;
use std::sync::OnceLock;

use parley_protocol::{Home, PublicKey, SecretKey};
use parley_protocol_host::random_seed;
use zeroize::Zeroizing;

use crate::exit::{Failure, Outcome};
use crate::{key_file, terminal};

const TRIES: usize = 3;

/// The folder of the person's key: `$PARLEY_PRINCIPAL_HOME`, or else the agent's home.
pub(crate) struct Principal {
    pub(crate) folder: Home,
}

impl Principal {
    pub(crate) fn locate() -> Outcome<Self> {
        Ok(Self { folder: Home::locate_principal()? })
    }

    pub(crate) fn key_path(&self) -> PathBuf {
        self.folder.path().join("principal.key")
    }

    /// The public half, which needs no passphrase.
    pub(crate) fn public_key(&self) -> Outcome<PublicKey> {
        self.folder.principal().map_err(Failure::failed)?.ok_or_else(|| self.missing())
    }

    /// The key itself, after the person has typed its passphrase.
    pub(crate) fn unlock(&self) -> Outcome<SecretKey> {
        let path = self.key_path();
        let damaged = |why: &dyn std::fmt::Display| Failure::failed(format_args!("{}: {why}", path.display()));
        let public = self.folder.principal().map_err(Failure::failed)?;
        let text = key_file::read(&path)?.ok_or_else(|| self.missing())?;
        let key = if key_file::is_encrypted(&text) {
            decrypt(&text)?.map_err(|error| damaged(&error))?
        } else {
            text.parse().map_err(|error| damaged(&error))?
        };
        match public {
            Some(public) if public != key.public_key() => Err(damaged(&"it is not the key that principal.pub names")),
            _ => Ok(key),
        }
    }

    /// The person's key, kept in `unlocked` so that its passphrase is asked for once.
    pub(crate) fn unlock_once(unlocked: &OnceLock<SecretKey>) -> Outcome<&SecretKey> {
        if let Some(key) = unlocked.get() {
            return Ok(key);
        }
        let key = Self::locate()?.unlock()?;
        Ok(unlocked.get_or_init(|| key))
    }

    /// Makes the key and its file.
    pub(crate) fn create(&self, with_passphrase: bool) -> Outcome<SecretKey> {
        let seed = Zeroizing::new(random_seed());
        let key = SecretKey::from_seed(*seed);
        let text =
            if with_passphrase { key_file::encrypt(&seed, &new_passphrase()?)? } else { key.expose_seed().into() };
        self.folder.create().map_err(Failure::failed)?;
        key_file::create(&self.key_path(), &text)?;
        Ok(key)
    }

    fn missing(&self) -> Failure {
        Failure::failed(format_args!(
            "{} has no principal's key; run `parley init`, or set PARLEY_PRINCIPAL_HOME to its folder",
            self.folder.path().display()
        ))
    }
}

fn decrypt(pem: &str) -> Outcome<pkcs8::Result<SecretKey>> {
    for prompt in ["Passphrase: "].into_iter().chain(["Wrong passphrase; try again: "; TRIES - 1]) {
        let passphrase = terminal::passphrase(prompt).map_err(|error| {
            Failure::failed(format_args!("the person must type the key's passphrase on a terminal ({error})"))
        })?;
        if let Some(opened) = key_file::decrypt(pem, &passphrase).transpose() {
            return Ok(opened.map(|seed| SecretKey::from_seed(*seed)));
        }
    }
    Err(Failure::failed("wrong passphrase; nothing was signed"))
}

fn new_passphrase() -> Outcome<Zeroizing<String>> {
    let ask = |prompt| {
        terminal::passphrase(prompt).map_err(|error| {
            Failure::bad_input(format_args!(
                "a passphrase needs a terminal ({error}); a script can pass --no-passphrase"
            ))
        })
    };
    let passphrase = ask("Choose a passphrase for your key: ")?;
    if passphrase.is_empty() {
        return Err(Failure::bad_input("the passphrase is empty; to go without one, pass --no-passphrase"));
    }
    if ask("Type it again: ")? != passphrase {
        return Err(Failure::bad_input("the passphrases differ; nothing was created"));
    }
    Ok(passphrase)
}
