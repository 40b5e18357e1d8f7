//! Random bytes from the operating system.

pub(crate) fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

/// A short name that is unlikely ever to be made again. It is no secret.
pub(crate) fn id() -> String {
    hex::encode(bytes::<6>())
}
