//! Loads the certificate and the private key with which the service speaks HTTPS.

use std::{path::Path, sync::Arc};

use anyhow::{Context, ensure};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

use crate::fleet::client::fingerprint;

#[derive(Clone)]
pub(crate) struct Tls {
    pub(super) acceptor: TlsAcceptor,
    /// The command line on this machine recognises the service's certificate by this hash.
    pub fingerprint: String,
}

impl Tls {
    /// Reads a certificate chain and its private key from two PEM files.
    pub fn load(certificates: &Path, key: &Path) -> anyhow::Result<Self> {
        let chain: Vec<_> = CertificateDer::pem_file_iter(certificates)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read --tls-cert {}", certificates.display()))?;
        ensure!(
            !chain.is_empty(),
            "--tls-cert {} holds no PEM certificate",
            certificates.display()
        );
        let key = PrivateKeyDer::from_pem_file(key).with_context(|| {
            format!(
                "cannot read a PEM private key from --tls-key {}",
                key.display()
            )
        })?;
        let fingerprint = fingerprint(&chain[0]);
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .context("--tls-cert and --tls-key do not make a pair")?;
        Ok(Self {
            acceptor: Arc::new(config).into(),
            fingerprint,
        })
    }
}
