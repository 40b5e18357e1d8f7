//! Which certificates a client accepts.

use std::{path::PathBuf, sync::Arc};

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
    #[default]
    System,
    /// The system's authorities, and those in this PEM file.
    Authority(PathBuf),
    /// Only the certificate with this fingerprint, whatever names it holds.
    Pinned(String),
}

pub(crate) fn fingerprint(certificate: &CertificateDer) -> String {
    hex::encode(Sha256::digest(certificate))
}

impl Trust {
    pub(super) fn apply(&self, builder: ClientBuilder) -> anyhow::Result<ClientBuilder> {
        match self {
            Self::System => Ok(builder),
            Self::Authority(path) => {
                let found: Vec<_> = CertificateDer::pem_file_iter(path)
                    .and_then(Iterator::collect)
                    .with_context(|| format!("cannot read --ca-cert {}", path.display()))?;
                ensure!(
                    !found.is_empty(),
                    "--ca-cert {} holds no PEM certificate",
                    path.display()
                );
                Ok(builder.tls_certs_merge(
                    found
                        .iter()
                        .map(|der| Certificate::from_der(der))
                        .collect::<Result<Vec<_>, _>>()?,
                ))
            }
            Self::Pinned(fingerprint) => {
                let provider = Arc::new(aws_lc_rs::default_provider());
                let pin = Pin {
                    fingerprint: fingerprint.clone(),
                    algorithms: provider.signature_verification_algorithms,
                };
                let config = ClientConfig::builder_with_provider(provider)
                    .with_safe_default_protocol_versions()?
                    .dangerous()
                    .with_custom_certificate_verifier(Arc::new(pin))
                    .with_no_client_auth();
                Ok(builder.tls_backend_preconfigured(config))
            }
        }
    }
}

#[derive(Debug)]
struct Pin {
    fingerprint: String,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let is_pinned = fingerprint(certificate) == self.fingerprint;
        is_pinned
            .then(ServerCertVerified::assertion)
            .ok_or(CertificateError::UnknownIssuer.into())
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
