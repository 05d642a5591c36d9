//! How far the server's certificate is checked.

use std::path::Path;
use std::sync::Arc;

use parley_protocol_machines::sql::{ChannelBinding, Trust};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::Error;

pub(super) fn connector(trust: &Trust, binding: ChannelBinding) -> Result<MakeRustlsConnect, Error> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with only a C compiler")]
    let provider = Arc::new(ring::default_provider());
    let verifier = Verifier {
        roots: match trust {
            Trust::Anyone => None,
            Trust::Issuer { roots } => Some(Roots::load(Some(roots))?),
            Trust::Host { roots } => Some(Roots::load(roots.as_deref())?),
        },
        checks_name: matches!(trust, Trust::Host { .. }),
        reads_certificate: *trust != Trust::Anyone || binding == ChannelBinding::Require,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::new)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

#[derive(Debug)]
struct Roots {
    anchors: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    fn load(file: Option<&Path>) -> Result<Self, Error> {
        let certificates: Vec<_> = match file {
            Some(file) => CertificateDer::pem_file_iter(file)
                .and_then(Iterator::collect)
                .map_err(|error| Error(format!("cannot read sslrootcert: {error}")))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut anchors = RootCertStore::empty();
        match anchors.add_parsable_certificates(certificates.iter().cloned()) {
            (0, _) => Err(Error::new("found no root certificate; sslrootcert must name a PEM file that holds one")),
            _ => Ok(Self { anchors, certificates }),
        }
    }

    /// Whether the only fault is that the server shows one of the roots itself, as PostgreSQL's manual sets it up.
    /// webpki has checked the dates before it finds this.
    fn excuse(&self, certificate: &CertificateDer<'_>, fault: &rustls::Error) -> bool {
        let rustls::Error::InvalidCertificate(CertificateError::Other(fault)) = fault else { return false };
        matches!(fault.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
            && self.certificates.iter().any(|root| root == certificate)
    }
}

/// libpq's modes, which rustls has no verifier for.
#[derive(Debug)]
struct Verifier {
    roots: Option<Roots>,
    checks_name: bool,
    /// Where any key will do, its signature proves nothing, and to check it would refuse X.509 version 1.
    reads_certificate: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots.anchors, intermediates, now, self.algorithms.all)
                .or_else(|fault| if roots.excuse(certificate, &fault) { Ok(()) } else { Err(fault) })?;
            if self.checks_name {
                verify_server_name(&parsed, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.reads_certificate {
            true => verify_tls12_signature(message, certificate, signature, &self.algorithms),
            false => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.reads_certificate {
            true => verify_tls13_signature(message, certificate, signature, &self.algorithms),
            false => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
