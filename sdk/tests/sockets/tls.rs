//! TLS, under frames and under HTTP.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::till::{Till, client, outcome, pay};

/// The files of a certificate for `localhost` that is its own root, and of its key.
pub(crate) fn certificate(till: &Till) -> (PathBuf, PathBuf) {
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    fs::write(till.file("cert.pem"), made.cert.pem()).unwrap();
    fs::write(till.file("key.pem"), made.signing_key.serialize_pem()).unwrap();
    (till.file("cert.pem"), till.file("key.pem"))
}

#[tokio::test]
async fn only_a_certificate_from_a_trusted_root_for_the_right_name_will_do() {
    for url in ["parleys://localhost:0", "https://localhost:0"] {
        let till = Till::new();
        let (root, key) = certificate(&till);
        let listener = till.server().await.listen_tls(url, &root, key).await.unwrap();
        let url = listener.url();

        let unknown_root = client(1).connect(url).await.unwrap_err().to_string();
        let wrong_name = client(1).ca_file(&root).connect(&url.replace("localhost", "127.0.0.1")).await;
        assert!(unknown_root.contains("invalid peer certificate"), "{unknown_root}");
        assert!(wrong_name.unwrap_err().to_string().contains("not valid for name"));
        assert!(client(1).connect(&url.replace("s://", "://")).await.is_err());

        let agent = client(1).ca_file(&root).connect(url).await.unwrap();
        assert_eq!(outcome(&pay(&agent, json!({"events": 3})).await), "RECEIPT");
    }
}

#[tokio::test]
async fn the_wrong_file_is_named() {
    let till = Till::new();
    let other = Till::new();
    let (root, key) = certificate(&till);
    let (_, other_key) = certificate(&other);
    let server = till.server().await;
    let listen =
        async |certificate, key| server.listen_tls("parleys://localhost:0", certificate, key).await.unwrap_err();
    assert!(listen(&root, &root).await.to_string().contains("cert.pem: no PEM private key"));
    assert!(listen(&key, &key).await.to_string().contains("key.pem: it holds no PEM certificate"));
    assert!(listen(&root, &other_key).await.to_string().contains("cert.pem"));
}
