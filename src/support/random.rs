//! Random bytes from the operating system.

pub(crate) fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

/// Returns a short random id that is unlikely ever to repeat. It is too short to be a secret.
pub(crate) fn id() -> String {
    hex::encode(bytes::<6>())
}
