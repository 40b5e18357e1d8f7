//! The filters that lists, searches and usage reports share, and their form in a URL.

use std::path::{Component, Path};

/// Returns whether a transcript with this `runtime` and `cwd` passes both filters. A filter that is
/// `None` passes everything.
pub(crate) fn matches_filters(
    runtime_filter: Option<&str>,
    directory_filter: Option<&str>,
    runtime: &str,
    cwd: Option<&str>,
) -> bool {
    runtime_filter.is_none_or(|wanted| wanted == runtime)
        && directory_filter.is_none_or(|directory| cwd.is_some_and(|cwd| is_within(cwd, directory)))
}

/// Returns whether `cwd` is `directory` or below it, comparing whole path components.
fn is_within(cwd: &str, directory: &str) -> bool {
    let relative = Path::new(cwd).strip_prefix(directory);
    relative.is_ok_and(|relative| {
        relative
            .components()
            .all(|part| part != Component::ParentDir)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_match_by_whole_components() {
        for (cwd, within) in [
            ("/a/shop", true),
            ("/a/shop/x", true),
            ("/a/shop-2", false),
            ("/a", false),
            ("/a/shop/../b", false),
        ] {
            assert_eq!(
                (is_within(cwd, "/a/shop"), is_within(cwd, "/a/shop/")),
                (within, within),
                "{cwd}"
            );
        }
    }
}
