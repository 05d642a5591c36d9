//! TLS settings for both ends.

use std::path::Path;
use std::sync::Arc;

use parley_protocol_core::{Error, Result};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::home::about;

/// A client's settings. It trusts the roots in the PEM file `ca_file`, or with none, the system's.
pub fn client(ca_file: Option<&Path>) -> Result<ClientConfig> {
    trusting(match ca_file {
        Some(file) => certificates(file)?,
        None => rustls_native_certs::load_native_certs().certs,
    })
}

/// A server's settings, from the PEM files of its certificate chain and its private key.
pub fn server(certificate_file: &Path, key_file: &Path) -> Result<ServerConfig> {
    let key = PrivateKeyDer::from_pem_file(key_file)
        .map_err(|error| about(key_file, format_args!("no PEM private key can be read: {error}")))?;
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::new)?.with_no_client_auth();
    builder.with_single_cert(certificates(certificate_file)?, key).map_err(|error| about(certificate_file, error))
}

pub(crate) fn trusting(certificates: Vec<CertificateDer<'static>>) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(builder.map_err(Error::new)?.with_root_certificates(roots).with_no_client_auth())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => Err(about(file, "it holds no PEM certificate")),
        read => read.map_err(|error| about(file, error)),
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with only a C compiler")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}
