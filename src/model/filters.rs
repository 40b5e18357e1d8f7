//! The filters that lists, searches and usage reports share, and their form in a URL.

use super::Directory;

/// Which transcripts a query covers. A filter that is `None` passes everything.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filters {
    /// One runtime, or several with commas between them.
    pub runtime: Option<String>,
    /// Matches transcripts that started in this directory or below it.
    pub cwd: Option<String>,
    /// Matches the transcripts of exactly this project.
    pub project: Option<String>,
}

impl Filters {
    pub fn is_empty(&self) -> bool {
        self.runtime.is_none() && self.cwd.is_none() && self.project.is_none()
    }

    /// `project` is a function because it can be costly, and most queries do not need it.
    pub fn matches<P: AsRef<str>>(
        &self,
        runtime: &str,
        cwd: Option<&str>,
        project: impl FnOnce() -> Option<P>,
    ) -> bool {
        let is_runtime = |names: &String| names.split(',').any(|name| name.trim() == runtime);
        let is_project = |wanted: &String| {
            project()
                .is_some_and(|own| Directory::new(own.as_ref()).is_same_as(Directory::new(wanted)))
        };
        self.runtime.as_ref().is_none_or(is_runtime)
            && is_in_directory(self.cwd.as_deref(), cwd)
            && self.project.as_ref().is_none_or(is_project)
    }

    /// Returns the filters that a node of release 0.1.0 applies. It ignores or misreads the others.
    pub fn for_first_release(&self) -> Self {
        Self {
            runtime: self.runtime.clone().filter(|names| !names.contains(',')),
            cwd: self.cwd.clone(),
            project: None,
        }
    }

    pub fn is_known_to_first_release(&self) -> bool {
        self.project.is_none() && self.runtime == self.for_first_release().runtime
    }

    /// Returns these filters and those of `others` that have a value, as query parameters.
    pub(super) fn to_query(
        &self,
        others: impl IntoIterator<Item = (&'static str, Option<String>)>,
    ) -> Vec<(&'static str, String)> {
        let own = [
            ("runtime", self.runtime.clone()),
            ("cwd", self.cwd.clone()),
            ("project", self.project.clone()),
        ];
        present_parameters(own.into_iter().chain(others))
    }
}

/// Returns whether `cwd` is `directory` or below it. With no `directory`, everything is.
pub(crate) fn is_in_directory(directory: Option<&str>, cwd: Option<&str>) -> bool {
    directory.is_none_or(|directory| {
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
