//! Key files: private, whole or absent, and never overwritten.

use std::fs;
use std::io::{self, Write as _};
use std::path::Path;

use parley_protocol_host::random_seed;
use pkcs8::der::asn1::OctetStringRef;
use pkcs8::der::pem::PemLabel as _;
use pkcs8::der::{Decode as _, Encode as _};
use pkcs8::pkcs5::{pbes2, scrypt};
use pkcs8::{
    AlgorithmIdentifierRef, Document, EncryptedPrivateKeyInfoRef, LineEnding, ObjectIdentifier, PrivateKeyInfoRef,
};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::exit::{Failure, Outcome};

/// RFC 8410.
const ED25519: AlgorithmIdentifierRef<'static> =
    AlgorithmIdentifierRef { oid: ObjectIdentifier::new_unwrap("1.3.101.112"), parameters: None };

pub(crate) type Seed = Zeroizing<[u8; 32]>;

/// Writes one line, or a PEM block, to a new file with mode 0600. It fails if the file exists.
pub(crate) fn create(path: &Path, text: &str) -> Outcome<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let mut file = NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", text.trim_end())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path)?;
        #[cfg(unix)]
        fs::File::open(folder)?.sync_all()?;
        Ok(())
    };
    write().map_err(|error| Failure::failed(format_args!("cannot create {}: {error}", path.display())))
}

/// The file's text without what an editor may have put around it, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Outcome<Option<Zeroizing<String>>> {
    match fs::read_to_string(path).map(Zeroizing::new) {
        Ok(text) => Ok(Some(Zeroizing::new(text.trim_start_matches('\u{feff}').trim().into()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Failure::failed(format_args!("cannot read {}: {error}", path.display()))),
    }
}

pub(crate) fn is_encrypted(text: &str) -> bool {
    text.starts_with("-----BEGIN ")
}

/// Encrypted PKCS #8 in PEM, so that OpenSSL can open the key or change its passphrase.
pub(crate) fn encrypt(seed: &Seed, passphrase: &str) -> Outcome<Zeroizing<String>> {
    // OpenSSL gives scrypt at most 32 MiB, so the rest of the cost is in passes.
    let cost = scrypt::Params::new(14, 8, 16).map_err(Failure::failed)?;
    let random = random_seed();
    let salt = &random[..16];
    let iv = std::array::from_fn(|index| random[16 + index]);
    let scheme = pbes2::Parameters::generate_scrypt_aes256cbc(cost, salt, iv);
    let seal = || -> pkcs8::Result<_> {
        let inner = Zeroizing::new(OctetStringRef::new(&**seed)?.to_der()?);
        let key = PrivateKeyInfoRef::new(ED25519, OctetStringRef::new(&inner)?);
        Ok(key
            .encrypt_with_params(scheme?, passphrase)?
            .to_pem(EncryptedPrivateKeyInfoRef::PEM_LABEL, LineEnding::LF)?)
    };
    seal().map_err(Failure::failed)
}

/// `None` if the passphrase is wrong, and an error if the text is no encrypted key.
pub(crate) fn decrypt(pem: &str, passphrase: &str) -> pkcs8::Result<Option<Seed>> {
    let (_, document) = Document::from_pem(pem)?;
    let Ok(opened) = document.decode_msg::<EncryptedPrivateKeyInfoRef<'_>>()?.decrypt(passphrase) else {
        return Ok(None);
    };
    let key: PrivateKeyInfoRef<'_> = opened.decode_msg()?;
    key.algorithm.assert_algorithm_oid(ED25519.oid)?;
    let seed = <&OctetStringRef>::from_der(key.private_key.as_bytes())?.as_bytes().try_into();
    Ok(Some(Zeroizing::new(seed.map_err(|_| pkcs8::Error::ParametersMalformed)?)))
}
