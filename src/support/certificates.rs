//! Explains why a server's TLS certificate was refused, and what to do about it.

/// Text that rustls puts in an error, and the advice for that error. Errors are matched by their
/// text because sqlx and reqwest each wrap them in their own way, and rustls has no variant for the
/// first two.
const ADVICE: [(&str, &str); 6] = [
    (
        "UnsupportedCertVersion",
        "the server's certificate is X.509 version 1, which cannot be used; \
         issue it again with a subjectAltName extension, which makes it version 3",
    ),
    (
        "CaUsedAsEndEntity",
        "the server's certificate is marked as an authority, as a self-signed one is by default; \
         issue it again with basicConstraints=CA:FALSE and a subjectAltName",
    ),
    (
        "UnknownIssuer",
        "the server's certificate is self-signed, or comes from an authority that is not trusted; \
         name that authority's certificate in {trust_setting}",
    ),
    (
        "BadSignature",
        "the server's certificate was not signed by the trusted authority that has its issuer's name; \
         name the right authority's certificate in {trust_setting}",
    ),
    (
        "not valid for name",
        "the server's certificate does not have this host name in its subjectAltName",
    ),
    (
        "certificate expired",
        "the server's certificate has expired, or this machine's clock is wrong",
    ),
];

/// Returns the message of a failed connection, with advice if a certificate was the cause.
/// `trust_setting` names the setting with which the operator trusts another authority.
pub(crate) fn explain_refusal(message: String, trust_setting: &str) -> String {
    match ADVICE.iter().find(|(sign, _)| message.contains(sign)) {
        Some((_, advice)) => {
            let advice = advice.replace("{trust_setting}", trust_setting);
            format!("{advice} ({message})")
        }
        None => message,
    }
}
