//! Decides which addresses a gateway may connect to.
//!
//! A node registers its own URL, so without these rules it could point the gateway at a cloud
//! metadata service or at the gateway's own machine. This file does no I/O.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;
use url::{Host, Url};

const MAX_URL_BYTES: usize = 2048;

/// The address ranges that no flag can allow.
static FORBIDDEN_RANGES: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let unroutable = [
        "0.0.0.0/8",
        "::/128",
        "169.254.0.0/16",
        "fe80::/10",
        "224.0.0.0/4",
        "ff00::/8",
        "255.255.255.255/32",
    ];
    // These are the metadata services that are not link-local: those of Alibaba, Azure, Oracle,
    // AWS, Google, Linode and Scaleway.
    let metadata = [
        "100.100.100.200/32",
        "168.63.129.16/32",
        "192.0.0.192/32",
        "fd00:c1::a9fe:a9fe/128",
        "fd00:ec2::/32",
        "fd20:ce::254/128",
        "fd00:a9fe:a9fe::1/128",
        "fd00:42::42/128",
    ];
    unroutable
        .iter()
        .chain(&metadata)
        .map(|range| range.parse().expect("these are ranges"))
        .collect()
});

const METADATA_NAMES: [&str; 6] = [
    "metadata",
    "metadata.google.internal",
    "metadata.goog",
    "metadata.internal",
    "metadata.tencentyun.com",
    "instance-data",
];

/// Why a URL may not be used. A caller may see the message, so it never names the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum UrlRefusal {
    #[error("Give an http or https URL with no user, password, query or fragment.")]
    Malformed,
    #[error(
        "It leads to a link-local, multicast, unspecified or cloud metadata address, which a gateway never connects to."
    )]
    Forbidden,
    #[error(
        "It leads to a loopback address, which this gateway connects to only with --allow-upstream."
    )]
    Loopback,
    #[error("It leads to an address that --deny-upstream refuses.")]
    Denied,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct UpstreamRules {
    /// A gateway that itself listens on loopback may connect to any loopback address.
    pub listens_on_loopback: bool,
    /// The loopback ranges that `--allow-upstream` allows.
    pub allow: Vec<IpNet>,
    /// The ranges that `--deny-upstream` refuses, even if `allow` has them too.
    pub deny: Vec<IpNet>,
}

impl UpstreamRules {
    /// Parses a URL, and makes every check that needs no DNS lookup.
    pub fn check_url(&self, text: &str) -> Result<Url, UrlRefusal> {
        let url = Url::parse(text).map_err(|_| UrlRefusal::Malformed)?;
        let is_plain = matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none();
        if !is_plain || text.len() > MAX_URL_BYTES {
            return Err(UrlRefusal::Malformed);
        }
        // The parser has already normalised other spellings of an address, such as `0x7f.1`.
        match url.host().ok_or(UrlRefusal::Malformed)? {
            Host::Ipv4(address) => self.check_address(address.into())?,
            Host::Ipv6(address) => self.check_address(address.into())?,
            Host::Domain(name) if is_metadata_name(name.trim_end_matches('.')) => {
                return Err(UrlRefusal::Forbidden);
            }
            Host::Domain(_) => {}
        }
        Ok(url)
    }

    /// Awaits a DNS lookup and checks its addresses. If any one is refused, the whole name is.
    ///
    /// The outer error means that the lookup itself failed.
    pub async fn resolve(
        &self,
        lookup: impl Future<Output = io::Result<Vec<IpAddr>>>,
    ) -> io::Result<Result<Vec<IpAddr>, UrlRefusal>> {
        let addresses = lookup.await?;
        let checked = addresses
            .iter()
            .try_for_each(|address| self.check_address(*address));
        Ok(checked.map(|()| addresses))
    }

    fn check_address(&self, address: IpAddr) -> Result<(), UrlRefusal> {
        // An IPv6 address can stand for an IPv4 one, and then the rules apply to both.
        let mut equivalents = vec![address];
        if let Some(ipv4) = embedded_ipv4(address) {
            equivalents.push(ipv4.into());
        }
        let is_within = |ranges: &[IpNet]| {
            equivalents
                .iter()
                .any(|address| ranges.iter().any(|range| range.contains(address)))
        };
        if is_within(&FORBIDDEN_RANGES) {
            return Err(UrlRefusal::Forbidden);
        }
        if is_within(&self.deny) {
            return Err(UrlRefusal::Denied);
        }
        let is_loopback = equivalents.iter().any(IpAddr::is_loopback);
        if is_loopback && !self.listens_on_loopback && !is_within(&self.allow) {
            return Err(UrlRefusal::Loopback);
        }
        Ok(())
    }
}

fn is_metadata_name(name: &str) -> bool {
    METADATA_NAMES.contains(&name)
        || (name.starts_with("instance-data.") && name.ends_with(".internal"))
}

/// Returns the IPv4 address that an IPv6 address stands for, if there is one.
fn embedded_ipv4(address: IpAddr) -> Option<Ipv4Addr> {
    let IpAddr::V6(address) = address else {
        return None;
    };
    let (high, low) = match address.segments() {
        // `::` and `::1` look IPv4-compatible, but are addresses of their own.
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => return None,
        // IPv4-compatible, IPv4-mapped, IPv4-translated and NAT64 addresses end with it.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, _, _, _, _, high, low] => (high, low),
        // A 6to4 address has it after the prefix.
        [0x2002, high, low, ..] => (high, low),
        // A Teredo address ends with it, with every bit inverted.
        [0x2001, 0, _, _, _, _, high, low] => (!high, !low),
        _ => return None,
    };
    Some((u32::from(high) << 16 | u32::from(low)).into())
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::{UrlRefusal::*, *};

    fn ranges(list: &[&str]) -> Vec<IpNet> {
        list.iter().map(|range| range.parse().unwrap()).collect()
    }

    fn refusal(rules: &UpstreamRules, host: &str) -> Option<UrlRefusal> {
        rules.check_url(&format!("http://{host}:8080/node")).err()
    }

    #[test]
    fn only_plain_web_urls_are_accepted() {
        for url in [
            "",
            "node.example",
            "ftp://a.example",
            "file:///etc",
            "gopher://a.example",
            "http://u@a.example",
            "http://:p@a.example",
            "http://a.example/?",
            "http://a.example/#x",
            "http://[fe80::1%25eth0]",
        ] {
            assert_eq!(
                UpstreamRules::default().check_url(url).err(),
                Some(Malformed),
                "{url}"
            );
        }
        for host in [
            "node.example",
            "metadata.example",
            "10.0.0.7",
            "192.168.1.2",
            "100.64.0.1",
            "[fd12::1]",
            "[2001:db8::1]",
            "[::ffff:10.0.0.7]",
        ] {
            assert_eq!(refusal(&UpstreamRules::default(), host), None, "{host}");
        }
    }

    #[test]
    fn no_flag_admits_metadata_or_unroutable_addresses_in_any_spelling() {
        let permissive = UpstreamRules {
            listens_on_loopback: true,
            allow: ranges(&["0.0.0.0/0", "::/0"]),
            deny: Vec::new(),
        };
        let hosts = "169.254.169.254 169.254.169.254. 2852039166 0xa9fea9fe 0xa9.0xfe.0xa9.0xfe 0251.0376.0251.0376 169.254.43518 \
            169.16689662 %31%36%39.254.169.254 １６９。２５４。１６９。２５４ [::ffff:169.254.169.254] [::ffff:a9fe:a9fe] [::a9fe:a9fe] \
            [::ffff:0:a9fe:a9fe] [64:ff9b::a9fe:a9fe] [64:ff9b:1::a9fe:a9fe] [2002:a9fe:a9fe::] [2001:0:1:1:1:1:5601:5601] 169.254.0.1 \
            [fe80::1] [febf::1] 224.0.0.1 [ff02::1] 255.255.255.255 0.0.0.0 0 0.1.2.3 [::] [::ffff:0.0.0.0] 100.100.100.200 168.63.129.16 \
            192.0.0.192 [fd00:ec2::254] [fd20:ce::254] metadata METADATA.google.internal. metadata.goog instance-data \
            instance-data.eu-west-1.compute.internal";
        for host in hosts.split_whitespace() {
            assert_eq!(refusal(&permissive, host), Some(Forbidden), "{host}");
        }
    }

    #[test]
    fn loopback_is_refused_unless_admitted_and_denial_wins() {
        let listening = UpstreamRules {
            listens_on_loopback: true,
            ..UpstreamRules::default()
        };
        let allowing = UpstreamRules {
            allow: ranges(&["127.0.0.0/8", "::1/128"]),
            ..UpstreamRules::default()
        };
        let denying = UpstreamRules {
            deny: allowing.allow.clone(),
            ..allowing.clone()
        };
        for host in [
            "127.0.0.1",
            "127.9.9.9",
            "127.1",
            "2130706433",
            "0x7f.1",
            "017700000001",
            "[::1]",
            "[::ffff:127.0.0.1]",
        ] {
            let refusals = [&UpstreamRules::default(), &listening, &allowing, &denying]
                .map(|rules| refusal(rules, host));
            assert_eq!(
                refusals,
                [Some(Loopback), None, None, Some(Denied)],
                "{host}"
            );
        }
    }

    #[test]
    fn every_resolved_address_is_checked_and_returned() {
        let answer = |addresses: &[&str]| {
            let addresses = addresses
                .iter()
                .map(|address| address.parse().unwrap())
                .collect();
            UpstreamRules::default()
                .resolve(async { Ok(addresses) })
                .now_or_never()
                .unwrap()
                .unwrap()
        };
        assert_eq!(answer(&["203.0.113.5"]), Ok(vec![[203, 0, 113, 5].into()]));
        assert_eq!(answer(&["169.254.169.254"]), Err(Forbidden));
        assert_eq!(answer(&["203.0.113.5", "::ffff:127.0.0.1"]), Err(Loopback));
    }
}
