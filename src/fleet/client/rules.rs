//! Which upstreams may be dialled. Pure: it opens no connection, and is given its resolver.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;
use url::{Host, Url};

const LONGEST_URL: usize = 2048;

/// No flag admits these.
static NEVER: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let unroutable = [
        "0.0.0.0/8",
        "::/128",
        "169.254.0.0/16",
        "fe80::/10",
        "224.0.0.0/4",
        "ff00::/8",
        "255.255.255.255/32",
    ];
    // The metadata services that are not link-local: Alibaba, Azure, Oracle, AWS, Google, Linode, Scaleway.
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

/// It never names the address, which may be told to a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refused {
    #[error("Give an http or https URL with no user, password, query or fragment.")]
    Form,
    #[error(
        "It leads to a link-local, multicast, unspecified or cloud metadata address, which is never dialled."
    )]
    Never,
    #[error("It leads to a loopback address, which this gateway dials only with --allow-upstream.")]
    Loopback,
    #[error("It leads to an address that --deny-upstream refuses.")]
    Denied,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct UpstreamRules {
    pub listens_on_loopback: bool,
    /// The loopback addresses that are admitted anyway.
    pub allow: Vec<IpNet>,
    pub deny: Vec<IpNet>,
}

impl UpstreamRules {
    /// All that can be told without a look-up. The parser has turned each spelling of an address into one.
    pub fn check_url(&self, text: &str) -> Result<Url, Refused> {
        let plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && [url.password(), url.query(), url.fragment()] == [None; 3]
        };
        let url = Url::parse(text)
            .ok()
            .filter(plain)
            .filter(|_| text.len() <= LONGEST_URL)
            .ok_or(Refused::Form)?;
        match url.host().ok_or(Refused::Form)? {
            Host::Ipv4(address) => self.check_address(address.into())?,
            Host::Ipv6(address) => self.check_address(address.into())?,
            Host::Domain(name) if is_metadata_name(name.trim_end_matches('.')) => {
                return Err(Refused::Never);
            }
            Host::Domain(_) => {}
        }
        Ok(url)
    }

    /// The addresses to dial for a name. One bad address refuses them all.
    pub async fn resolve(
        &self,
        lookup: impl Future<Output = io::Result<Vec<IpAddr>>>,
    ) -> io::Result<Result<Vec<IpAddr>, Refused>> {
        let addresses = lookup.await?;
        Ok(addresses
            .iter()
            .try_for_each(|address| self.check_address(*address))
            .map(|()| addresses))
    }

    fn check_address(&self, address: IpAddr) -> Result<(), Refused> {
        let meanings: Vec<IpAddr> = [address]
            .into_iter()
            .chain(embedded(address).map(IpAddr::V4))
            .collect();
        let within = |ranges: &[IpNet]| {
            meanings
                .iter()
                .any(|meaning| ranges.iter().any(|range| range.contains(meaning)))
        };
        if within(&NEVER) {
            Err(Refused::Never)
        } else if within(&self.deny) {
            Err(Refused::Denied)
        } else if meanings.iter().any(IpAddr::is_loopback)
            && !self.listens_on_loopback
            && !within(&self.allow)
        {
            Err(Refused::Loopback)
        } else {
            Ok(())
        }
    }
}

fn is_metadata_name(name: &str) -> bool {
    METADATA_NAMES.contains(&name)
        || (name.starts_with("instance-data.") && name.ends_with(".internal"))
}

/// The IPv4 address that an IPv6 one stands for.
fn embedded(address: IpAddr) -> Option<Ipv4Addr> {
    let IpAddr::V6(address) = address else {
        return None;
    };
    let (high, low) = match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => return None,
        // Compatible, mapped, translated, and NAT64.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, _, _, _, _, high, low] => (high, low),
        // 6to4, and Teredo.
        [0x2002, high, low, ..] => (high, low),
        [0x2001, 0, _, _, _, _, high, low] => (!high, !low),
        _ => return None,
    };
    Some((u32::from(high) << 16 | u32::from(low)).into())
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::{Refused::*, *};

    fn ranges(list: &[&str]) -> Vec<IpNet> {
        list.iter().map(|range| range.parse().unwrap()).collect()
    }

    fn verdict(rules: &UpstreamRules, host: &str) -> Option<Refused> {
        rules.check_url(&format!("http://{host}:8080/node")).err()
    }

    #[test]
    fn only_plain_web_urls_are_taken() {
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
                Some(Form),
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
            assert_eq!(verdict(&UpstreamRules::default(), host), None, "{host}");
        }
    }

    #[test]
    fn no_flag_admits_metadata_or_unroutable_addresses_in_any_spelling() {
        let lax = UpstreamRules {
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
            assert_eq!(verdict(&lax, host), Some(Never), "{host}");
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
            let verdicts = [&UpstreamRules::default(), &listening, &allowing, &denying]
                .map(|rules| verdict(rules, host));
            assert_eq!(
                verdicts,
                [Some(Loopback), None, None, Some(Denied)],
                "{host}"
            );
        }
    }

    #[test]
    fn each_answer_to_a_look_up_is_checked_and_is_what_is_dialled() {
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
        assert_eq!(answer(&["169.254.169.254"]), Err(Never));
        assert_eq!(answer(&["203.0.113.5", "::ffff:127.0.0.1"]), Err(Loopback));
    }
}
