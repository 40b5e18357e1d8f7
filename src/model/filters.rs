//! The filters that lists, searches and usage reports share, and their form in a URL.

use super::Directory;

/// Returns whether a transcript with this `runtime` and `cwd` passes both filters. A filter that is
/// `None` passes everything.
pub(crate) fn matches_filters(
    runtime_filter: Option<&str>,
    directory_filter: Option<&str>,
    runtime: &str,
    cwd: Option<&str>,
) -> bool {
    runtime_filter.is_none_or(|wanted| wanted == runtime)
        && directory_filter.is_none_or(|directory| {
            cwd.is_some_and(|cwd| Directory::new(cwd).is_within(Directory::new(directory)))
        })
}

/// Returns the query parameters that have a value.
pub(super) fn present_parameters(
    parameters: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> Vec<(&'static str, String)> {
    parameters
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}
