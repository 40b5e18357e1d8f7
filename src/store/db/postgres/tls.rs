//! Gives the TLS parameters of a PostgreSQL URL the meaning that libpq documents for them.
//!
//! Where sqlx would be weaker than libpq, a stronger mode is chosen. Where there is none, the
//! parameter is refused or the operator is warned.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use crate::support::platform::LIBPQ_FOLDER;

/// The value of `sslrootcert` that stands for the system's authorities.
const SYSTEM: &str = "system";

/// Settings that sqlx does not implement: each one's name, its environment variable, and the values
/// that ask for nothing more than sqlx does anyway.
const UNIMPLEMENTED: [(&str, &str, &[&str]); 8] = [
    (
        "channel_binding",
        "PGCHANNELBINDING",
        &["disable", "prefer"],
    ),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        &["TLSv1", "TLSv1.1", "TLSv1.2"],
    ),
];

/// The parameters of a URL, by name.
pub(super) type Parameters = BTreeMap<String, String>;

pub(super) struct TlsSettings {
    mode: PgSslMode,
    /// The file of the authorities to trust besides the system's.
    root_file: Option<String>,
}

impl TlsSettings {
    /// Removes the TLS parameters. One that is absent is looked for in libpq's `variable` for it.
    pub fn take_from(
        parameters: &mut Parameters,
        variable: impl Fn(&str) -> Option<String>,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        let mut take = |name: &str, variable_name: &str| {
            let value = parameters.remove(name).or_else(|| variable(variable_name));
            value.filter(|value| !value.is_empty())
        };
        for (name, variable_name, harmless) in UNIMPLEMENTED {
            if let Some(value) = take(name, variable_name) {
                ensure!(
                    harmless.contains(&value.as_str()),
                    "loggia cannot honour {name}={value}; remove it, and use sslmode=verify-full \
                     to be sure of the server"
                );
            }
        }
        let default_file = |name: &str| {
            let (parent, folder) = LIBPQ_FOLDER;
            let file = format!("{}/{folder}/{name}", variable(parent)?);
            Path::new(&file).exists().then_some(file)
        };
        if let Some(file) = default_file("root.crl") {
            warnings.push(format!(
                "the revoked certificates in {file} are not checked"
            ));
        }
        if take("service", "PGSERVICE").is_some() {
            warnings.push(
                "no service file is read, so its settings, such as sslmode, must be in the URL"
                    .into(),
            );
        }
        let root = take("sslrootcert", "PGSSLROOTCERT").or_else(|| default_file("root.crt"));
        // These two are older spellings of `sslmode=require`.
        let requires_tls = [take("requiressl", "PGREQUIRESSL"), take("ssl", "")]
            .iter()
            .any(|value| matches!(value.as_deref(), Some("1" | "true")));
        let asked = match take("sslmode", "PGSSLMODE") {
            Some(text) => text
                .parse()
                .ok()
                .context("sslmode is disable, allow, prefer, require, verify-ca or verify-full")?,
            None if root.as_deref() == Some(SYSTEM) => PgSslMode::VerifyFull,
            None if requires_tls => PgSslMode::Require,
            None => PgSslMode::Prefer,
        };
        let mode = effective_mode(asked, root.as_deref())?;
        let root_file = root.filter(|root| root != SYSTEM);
        if let Some(file) = &root_file {
            let is_the_only_root = variable("SSL_CERT_FILE").as_ref() == Some(file)
                && variable("SSL_CERT_DIR").is_none();
            warnings.extend(
                warning_about_root(mode, file)
                    .filter(|_| !is_the_only_root || matches!(mode, PgSslMode::Prefer)),
            );
        }
        Ok(Self { mode, root_file })
    }

    pub fn apply(&self, options: PgConnectOptions) -> PgConnectOptions {
        let options = options.ssl_mode(self.mode);
        match &self.root_file {
            Some(file) => options.ssl_root_cert(file),
            // sqlx would otherwise take `PGSSLROOTCERT=system` for the name of a file.
            None => options.ssl_root_cert_from_pem(Vec::new()),
        }
    }
}

fn effective_mode(asked: PgSslMode, root: Option<&str>) -> anyhow::Result<PgSslMode> {
    Ok(match (asked, root) {
        (PgSslMode::VerifyFull, _) => PgSslMode::VerifyFull,
        // Anyone can get a certificate from a public authority, so its name must be checked.
        (_, Some(SYSTEM)) => bail!("sslrootcert=system needs sslmode=verify-full"),
        (PgSslMode::VerifyCa, None) => {
            bail!("sslmode=verify-ca needs sslrootcert=FILE; or use sslmode=verify-full")
        }
        // libpq verifies the certificate whenever it has a root, and sqlx does not.
        (PgSslMode::Require, Some(_)) => PgSslMode::VerifyCa,
        // sqlx never uses TLS in this mode, even if the server insists on it.
        (PgSslMode::Allow, _) => PgSslMode::Prefer,
        (mode, _) => mode,
    })
}

/// Says how the use of a root file differs from libpq's, if it does.
fn warning_about_root(mode: PgSslMode, file: &str) -> Option<String> {
    match mode {
        PgSslMode::Prefer => Some(format!(
            "the server's certificate is not checked against {file}; set sslmode=verify-full"
        )),
        PgSslMode::VerifyCa | PgSslMode::VerifyFull => Some(format!(
            "the system's authorities are trusted as well as those in {file}; \
             set SSL_CERT_FILE={file} to trust only those"
        )),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the mode and the number of warnings, or the error.
    fn outcome(query: &str, variables: &[(&str, &str)]) -> String {
        let mut parameters = form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect();
        let variable = |name: &str| Some(variables.iter().find(|set| set.0 == name)?.1.into());
        let mut warnings = Vec::new();
        match TlsSettings::take_from(&mut parameters, variable, &mut warnings) {
            Ok(settings) => format!("{:?} {}", settings.mode, warnings.len()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn no_setting_is_silently_weaker_than_in_libpq() {
        for (query, expected) in [
            ("", "Prefer 0"),
            ("sslmode=allow", "Prefer 0"),
            ("sslmode=require&channel_binding=prefer", "Require 0"),
            ("requiressl=1", "Require 0"),
            ("sslmode=require&sslrootcert=ca.pem", "VerifyCa 1"),
            ("sslrootcert=ca.pem", "Prefer 1"),
            ("sslrootcert=system", "VerifyFull 0"),
            (
                "sslrootcert=system&sslmode=require",
                "sslrootcert=system needs",
            ),
            ("sslmode=verify-ca", "sslmode=verify-ca needs"),
            (
                "channel_binding=require",
                "loggia cannot honour channel_binding=require",
            ),
        ] {
            let actual = outcome(query, &[]);
            assert!(actual.starts_with(expected), "{query}: {actual}");
        }
    }

    #[test]
    fn variables_are_checked_as_parameters_are() {
        assert!(outcome("", &[("PGSSLMODE", "verify_full")]).starts_with("sslmode is"));
        assert!(outcome("", &[("PGCHANNELBINDING", "require")]).contains("channel_binding"));
        assert_eq!(outcome("", &[("PGSERVICE", "production")]), "Prefer 1");
        let only_root = [("PGSSLROOTCERT", "ca.pem"), ("SSL_CERT_FILE", "ca.pem")];
        assert_eq!(outcome("sslmode=verify-full", &only_root), "VerifyFull 0");
    }
}
