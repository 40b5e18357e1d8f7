//! The trait that every harness implements.

use std::path::PathBuf;

use super::{
    detail::Detail, features::Features, identity::Identity, json::has_strings, record::Record,
};
use crate::ingest::roots::{Layout, Location, SessionId};

pub(crate) trait Harness: Sync {
    /// The harness's runtime name, and the only files that may be opened under its root.
    fn layout(&self) -> &'static Layout;

    /// The version of the way in which this harness's records become entries.
    ///
    /// Raise it when a released version would have made other entries or counted other tokens from
    /// the same bytes, whether the cause is here or in shared code. Call `Record::mark_new_in` for
    /// each record whose entries changed. Only transcripts with such a record get new epochs.
    fn numbering(&self) -> u32 {
        1
    }

    /// The environment variables with which a user moves the harness's folders.
    fn root_variables(&self) -> &'static [&'static str];

    /// The folder that holds its transcripts, or `None` if there is no home folder.
    fn default_root(&self) -> Option<PathBuf>;

    /// Says which transcript a file holds, or `None` if that cannot be told yet.
    ///
    /// `first_record` reads the file, for harnesses whose file names are not enough. A database or
    /// a set of files is identified by its format instead.
    fn identify(
        &self,
        _file: &Location,
        _first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        None
    }

    /// Returns the harness's own id for a session, which the transcript's id may add to.
    fn own_id<'a>(&self, id: &'a SessionId) -> &'a str {
        id.as_str()
    }

    /// Returns the command that continues the session in `file`, or no words if there is none.
    fn resume_command(&self, id: &SessionId, _file: &Location) -> Vec<String> {
        let words = self.features().resume.unwrap_or_default().iter();
        words
            .map(|word| word.replace("{id}", self.own_id(id)))
            .collect()
    }

    /// Patterns, written as in a [`Layout`], of the files or folders that may hold this transcript.
    /// They let a request by id be answered before all files have been discovered.
    fn search_patterns(&self, id: &SessionId) -> Vec<String>;

    /// Interprets one record, or returns `None` if the text is not one JSON object.
    ///
    /// It must give the same number and types of parts at either level of `detail`.
    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>>;

    /// Whether an object found in a damaged line is a whole record, rather than a piece of one.
    ///
    /// `could_be_nested` is set if the object follows `:`, `[` or `,`, and so needs more proof.
    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        !could_be_nested && has_strings(text, &["type"])
    }

    /// The optional parts that this harness has.
    fn features(&self) -> Features {
        Features::default()
    }
}
