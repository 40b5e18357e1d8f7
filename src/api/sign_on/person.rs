//! What the identity provider says about the person who is signing in.

use crate::store::access::MAX_NAME_CHARACTERS;

#[derive(Default)]
pub(crate) struct Person {
    /// The provider's permanent id for the person.
    pub(super) subject: String,
    pub(super) username: Option<String>,
    /// This is set only if the provider says that it has verified the address.
    pub(super) verified_email: Option<String>,
    pub(super) groups: Vec<String>,
}

impl Person {
    /// Returns the name for the person's token. People may choose their own username, so that is
    /// never shown without the provider's id.
    pub fn name(&self) -> String {
        let name = match (&self.verified_email, &self.username) {
            (Some(address), _) => address.clone(),
            (None, Some(username)) => format!("{} ({username})", self.subject),
            (None, None) => self.subject.clone(),
        };
        let printable = name.chars().filter(|character| !character.is_control());
        printable.take(MAX_NAME_CHARACTERS).collect()
    }
}
