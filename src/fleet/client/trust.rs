//! Decides which TLS certificates a client accepts.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use reqwest::{Certificate, ClientBuilder};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{
        WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
    },
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use sha2::{Digest, Sha256};

#[derive(Clone, Default)]
pub(crate) enum Trust {
    /// Accepts certificates from the system's authorities.
    #[default]
    System,
    /// Accepts certificates from the system's authorities and from those in this PEM file.
    Authority(PathBuf),
    /// Accepts only the certificate with this fingerprint, whatever names it holds.
    Pinned(String),
}

/// Returns the certificate's SHA-256 hash, in hex.
pub(crate) fn fingerprint(certificate: &CertificateDer) -> String {
    hex::encode(Sha256::digest(certificate))
}

impl Trust {
    pub(super) fn apply(&self, builder: ClientBuilder) -> anyhow::Result<ClientBuilder> {
        Ok(match self {
            Self::System => builder,
            Self::Authority(path) => builder.tls_certs_merge(read_authorities(path)?),
            Self::Pinned(fingerprint) => {
                builder.tls_backend_preconfigured(pinned_config(fingerprint)?)
            }
        })
    }
}

fn read_authorities(path: &Path) -> anyhow::Result<Vec<Certificate>> {
    let found: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read --ca-cert {}", path.display()))?;
    ensure!(
        !found.is_empty(),
        "--ca-cert {} holds no PEM certificate",
        path.display()
    );
    found
        .iter()
        .map(|der| Ok(Certificate::from_der(der)?))
        .collect()
}

fn pinned_config(fingerprint: &str) -> anyhow::Result<ClientConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = PinnedVerifier {
        fingerprint: fingerprint.into(),
        algorithms: provider.signature_verification_algorithms,
    };
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// Accepts one certificate. It still checks the handshake's signature, which proves that the server
/// has the certificate's key.
#[derive(Debug)]
struct PinnedVerifier {
    fingerprint: String,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinnedVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if fingerprint(certificate) == self.fingerprint {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
