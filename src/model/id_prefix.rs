//! Finds a transcript by the start of its id, as `loggia ls` prints it.

use super::Summary;
use crate::support::error::{Code, Error};

/// Returns the only transcript whose id starts with `prefix`, or `None` if there is none.
///
/// A subagent's id has the form `PARENT.AGENT`, and `prefix` may shorten both parts. `list` gives
/// every subagent of a parent, or every top-level transcript if it is given `None`.
pub(crate) async fn find_by_prefix<E: From<Error>, F: Future<Output = Result<Vec<Summary>, E>>>(
    prefix: &str,
    list: impl Fn(Option<String>) -> F,
) -> Result<Option<Summary>, E> {
    let top_level = list(None).await?;
    let mut matches = Vec::new();
    for summary in top_level {
        if summary.id.starts_with(prefix) {
            matches.push(summary);
        } else if let Some((parent_prefix, agent_prefix)) = prefix.rsplit_once('.')
            && summary.id.starts_with(parent_prefix)
        {
            let subagent_prefix = format!("{}.{agent_prefix}", summary.id);
            let mut subagents = list(Some(summary.id)).await?;
            subagents.retain(|subagent| subagent.id.starts_with(&subagent_prefix));
            matches.append(&mut subagents);
        }
    }
    // Several workspaces may hold one transcript. Its latest copy comes first.
    let Some(first) = matches.first() else {
        return Ok(None);
    };
    if let Some(other) = matches.iter().find(|other| other.id != first.id) {
        let message = format!(
            "{} transcripts' ids start with {prefix}, such as {} and {}; give more of it",
            matches.len(),
            first.id,
            other.id
        );
        return Err(Code::BadRequest.with(message).into());
    }
    Ok(Some(matches.swap_remove(0)))
}
