//! Reads a PostgreSQL URL, which may name several hosts.
//!
//! sqlx parses one host, and ignores the parameters that it does not know. So the hosts are split
//! here, and each parameter is checked first. No error quotes the URL, which may hold a password.

use anyhow::{Context, anyhow, bail, ensure};
use sqlx::postgres::PgConnectOptions;

use super::tls::{Parameters, TlsSettings};

/// The parameters that sqlx acts on as libpq does.
const PASSED_ON: [&str; 6] = ["dbname", "user", "password", "options", "sslcert", "sslkey"];
/// The parameters that tune a connection in ways that loggia decides for itself.
const IGNORED: [&str; 13] = [
    "application_name",
    "client_encoding",
    "connect_timeout",
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "load_balance_hosts",
    "sslcompression",
    "sslsni",
    "statement-cache-capacity",
    "tcp_user_timeout",
];
/// An unknown parameter that starts like this probably asks for protection, so it is refused.
const PROTECTION_PREFIXES: [&str; 5] = ["ssl", "tls", "require", "channel", "gss"];
/// Other spellings that sqlx accepts, each with libpq's name.
const ALIASES: [(&str, &str); 5] = [
    ("ssl-mode", "sslmode"),
    ("ssl-root-cert", "sslrootcert"),
    ("ssl-ca", "sslrootcert"),
    ("ssl-cert", "sslcert"),
    ("ssl-key", "sslkey"),
];

pub(super) struct Settings {
    /// The hosts, in the order in which they are preferred.
    pub hosts: Vec<PgConnectOptions>,
    /// What `pgbouncer=` says, if it is given.
    pub is_pooled: Option<bool>,
    pub warnings: Vec<String>,
}

/// `variable` looks up an environment variable.
pub(super) fn parse(
    url: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Settings> {
    let rest = url
        .strip_prefix("postgres://")
        .or_else(|| url.strip_prefix("postgresql://"))
        .context("give a URL such as postgres://user@host/name")?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));

    let mut parameters = parse_query(query);
    let mut warnings = Vec::new();
    let tls = TlsSettings::take_from(&mut parameters, variable, &mut warnings)?;
    let is_pooled = parameters.remove("pgbouncer").map(|value| value.parse());
    let is_pooled = is_pooled
        .transpose()
        .context("pgbouncer= is true or false")?;
    let addresses = take_addresses(&mut parameters, hosts)?;
    let passed_on = check_remaining(parameters, &mut warnings)?;

    let to_options = |Address { host, overrides }| {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(passed_on.iter().chain(&overrides))
            .finish();
        let options: PgConnectOptions = format!("postgres://{user}{host}/{database}?{query}")
            .parse()
            .map_err(|error| anyhow!("{error}"))?;
        // PgBouncer refuses this start-up parameter by default, and loggia stores no floats.
        let options = options.extra_float_digits(None).application_name("loggia");
        Ok(tls.apply(options))
    };
    let hosts = addresses.into_iter().map(to_options);
    Ok(Settings {
        hosts: hosts.collect::<anyhow::Result<_>>()?,
        is_pooled,
        warnings,
    })
}

fn parse_query(query: &str) -> Parameters {
    let with_usual_name = |(name, value): (String, String)| {
        let alias = ALIASES.iter().find(|(alias, _)| *alias == name);
        (alias.map_or(name, |(_, usual)| (*usual).into()), value)
    };
    let pairs = form_urlencoded::parse(query.as_bytes()).into_owned();
    pairs.map(with_usual_name).collect()
}

/// One host, as the part of a URL after `@`, and the parameters that override that part.
struct Address<'a> {
    host: &'a str,
    overrides: Parameters,
}

/// Splits the lists of hosts and ports. As in libpq, a single port applies to every host.
fn take_addresses<'a>(
    parameters: &mut Parameters,
    hosts: &'a str,
) -> anyhow::Result<Vec<Address<'a>>> {
    let hosts: Vec<_> = hosts.split(',').collect();
    let mut take_list = |name: &'static str| {
        let list = parameters.remove(name).unwrap_or_default();
        (
            name,
            list.split_terminator(',')
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        )
    };
    let lists = [take_list("host"), take_list("hostaddr"), take_list("port")];
    let count = hosts.len().max(lists[0].1.len()).max(lists[1].1.len());
    ensure!(
        lists
            .iter()
            .all(|(_, list)| list.len() <= 1 || list.len() == count),
        "give one port and address, or one for each host"
    );
    let address = |index: usize| Address {
        host: hosts[index % hosts.len()],
        overrides: (lists.iter().filter(|(_, list)| !list.is_empty()))
            .map(|(name, list)| ((*name).into(), list[index % list.len()].clone()))
            .collect(),
    };
    Ok((0..count).map(address).collect())
}

/// Returns the parameters that sqlx is to be given, and refuses any that cannot be honoured.
fn check_remaining(
    parameters: Parameters,
    warnings: &mut Vec<String>,
) -> anyhow::Result<Parameters> {
    let mut passed_on = Parameters::new();
    for (name, value) in parameters {
        match (name.as_str(), value.as_str()) {
            (name, _) if PASSED_ON.contains(&name) || name.starts_with("options[") => {
                passed_on.insert(name.into(), value);
            }
            (name, _) if IGNORED.contains(&name) => {}
            ("target_session_attrs", "any" | "read-write" | "primary") => {}
            ("target_session_attrs", _) => {
                bail!(
                    "loggia always uses the host that accepts writes; remove target_session_attrs"
                )
            }
            (name, _)
                if PROTECTION_PREFIXES
                    .iter()
                    .any(|prefix| name.starts_with(prefix)) =>
            {
                bail!(
                    "loggia cannot honour {name}=, and will not connect without it; remove or correct it"
                )
            }
            _ => warnings.push(format!(
                "the parameter {name}= is not known, and has no effect"
            )),
        }
    }
    Ok(passed_on)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(url: &str) -> Vec<String> {
        let describe = |host: &PgConnectOptions| {
            let (user, database) = (host.get_username(), host.get_database().unwrap());
            format!("{user}@{}:{}/{database}", host.get_host(), host.get_port())
        };
        parse(url, |_| None)
            .unwrap()
            .hosts
            .iter()
            .map(describe)
            .collect()
    }

    #[test]
    fn hosts_are_listed_in_either_of_the_forms_of_libpq() {
        let expected = ["u@a:1/db", "u@b:2/db"];
        assert_eq!(addresses("postgres://u:p%2Cw@a:1,b:2/db"), expected);
        assert_eq!(
            addresses("postgresql:///db?host=a,b&port=1,2&user=u"),
            expected
        );
        assert_eq!(
            addresses("postgres://u@a,b/db?port=7"),
            ["u@a:7/db", "u@b:7/db"]
        );
        let by_address =
            parse("postgres://u@a,b/db?hostaddr=127.0.0.1,127.0.0.2", |_| None).unwrap();
        assert!(format!("{:?}", by_address.hosts[1]).contains("127.0.0.2"));
        assert!(parse("postgres://u@a,b,c/db?port=1,2", |_| None).is_err());
    }

    #[test]
    fn a_parameter_is_never_dropped_in_silence() {
        for refused in [
            "sslmod=require",
            "sslcrl=a.crl",
            "requirepeer=x",
            "require_auth=md5",
            "target_session_attrs=standby",
        ] {
            let error = parse(&format!("postgres://u:secret@a/db?{refused}"), |_| None).err();
            let message = error.expect(refused).to_string();
            assert!(
                message.contains(refused.split('=').next().unwrap()),
                "{message}"
            );
            assert!(!message.contains("secret"));
        }
        let settings = parse("postgres://a/db?schema=x&connect_timeout=3", |_| None).unwrap();
        assert_eq!(
            settings.warnings,
            ["the parameter schema= is not known, and has no effect"]
        );
    }
}
