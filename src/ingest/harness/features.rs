//! The optional parts of a harness. A harness mentions only those that it has.

use std::io;

use super::{
    daemon::Daemon,
    hooks::Hooks,
    identity::Identity,
    labels::Labels,
    settings::Setup,
    store::{DatabaseFormat, FileSetFormat},
};
use crate::{
    ingest::roots::{Location, Root, SessionId},
    model::Process,
};

#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    /// Says which files are documents, databases or compressed, or continue an earlier file.
    pub file_formats: Option<&'static dyn Segments>,
    pub archive_folder: Option<&'static dyn ArchiveFolder>,
    pub other_roots: Option<&'static dyn OtherRoots>,
    pub predictable_paths: Option<&'static dyn PredictablePaths>,
    pub origin_files: Option<&'static dyn OriginFiles>,
    pub output_files: Option<&'static dyn OutputFiles>,
    pub notes: Option<&'static dyn Notes>,
    pub label_files: Option<&'static dyn LabelFiles>,
    pub companions: Option<&'static dyn Companions>,
    pub title_index: Option<&'static dyn TitleIndex>,
    pub status_files: Option<&'static dyn StatusFiles>,
    pub pid_files: Option<&'static dyn PidFiles>,
    pub writer_locks: Option<&'static dyn WriterLocks>,
    pub daemon: Option<&'static dyn Daemon>,
    pub hooks: Option<&'static dyn Hooks>,
    pub setup: Option<&'static dyn Setup>,
    /// The command that continues a session, with `{id}` where the session's id goes.
    pub resume: Option<&'static [&'static str]>,
    /// Whether its sessions are personal chats, which a node shares only if told to by name.
    pub is_personal: bool,
}

/// For a harness whose transcripts are not always one plain log each.
pub(crate) trait Segments: Sync {
    fn segment<'a>(&self, file: &'a Location) -> Segment<'a>;
}

/// One file's place in its transcript, and how the file is written.
#[derive(Default)]
pub(crate) struct Segment<'a> {
    /// A transcript's files are read in the order of these names. Files with the same name are
    /// alternative copies, and only one of them is read.
    pub name: &'a str,
    pub format: FileFormat,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum FileFormat {
    /// One record on each line, with new records appended.
    #[default]
    Log,
    /// A log that was compressed with Zstandard.
    CompressedLog,
    /// One JSON value, which the harness rewrites whole.
    Document(&'static DocumentFormat),
    /// The main one of a session's files, in which items change in place.
    FileSet(&'static dyn FileSetFormat),
    /// An SQLite database that holds many sessions.
    Database(&'static dyn DatabaseFormat),
}

/// A format stands for a harness whose files are all of that format.
impl Segments for FileFormat {
    fn segment<'a>(&self, _: &'a Location) -> Segment<'a> {
        Segment {
            name: "",
            format: *self,
        }
    }
}

pub(crate) struct DocumentFormat {
    /// Returns `None` if the document does not parse.
    pub convert: fn(&str) -> Option<ConvertedDocument>,
}

pub(crate) struct ConvertedDocument {
    /// One record on each line. As the document grows, this must only gain lines at its end.
    pub lines: String,
    /// What the harness changes in place, and so cannot be one of the lines.
    pub labels: Labels,
}

/// For a harness that moves old transcripts to a folder beside its root.
pub(crate) trait ArchiveFolder: Sync {
    fn archive_root(&self, root: &Root) -> Root;
}

/// For a harness that may keep transcripts in other folders besides its default root.
pub(crate) trait OtherRoots: Sync {
    /// `read` gives the text of a settings file, if it can be read.
    fn other_roots(&self, default: &Root, read: &dyn Fn(&Location) -> Option<String>) -> Vec<Root>;
}

/// For a harness whose file paths follow from a session's id and working directory.
pub(crate) trait PredictablePaths: Sync {
    fn expected_path(&self, root: &Root, id: &SessionId, cwd: &str) -> Option<Location>;
}

/// For a harness that records, in a file beside a subagent's transcript, what started the subagent.
pub(crate) trait OriginFiles: Sync {
    fn origin_file(&self, transcript: &Location) -> Option<Location>;

    fn parse_origin(&self, text: &str, identity: &Identity) -> Option<Origin>;
}

/// What started a subagent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The id of the tool call.
    pub call: Option<String>,
    /// The subagent that made the call, if the top-level session did not.
    pub parent: Option<SessionId>,
}

/// For a harness that saves a tool's large output in a file of its own.
pub(crate) trait OutputFiles: Sync {
    /// Text that is in every record which names such a file.
    fn marker(&self) -> &'static str;

    /// `name` comes from a record, so it is untrusted. The root's layout checks it.
    fn output_file(
        &self,
        transcript: &Location,
        identity: &Identity,
        name: &str,
    ) -> Option<Location>;
}

/// For a harness that keeps notes for itself, which the API calls memories.
pub(crate) trait Notes: Sync {
    fn notes_folder(&self, transcript: &Location) -> Option<Location>;
}

/// For a harness that keeps a transcript's directory or title outside its records.
pub(crate) trait LabelFiles: Sync {
    /// The files to try, the most reliable first.
    fn label_files(&self, transcript: &Location) -> Vec<Location>;

    fn parse_labels(&self, text: &str, transcript: &Location) -> Option<Labels>;
}

/// For a harness that may change what a transcript shows without writing to its main file.
pub(crate) trait Companions: Sync {
    /// The other files that count as part of the transcript. A folder stands for its list of names.
    fn companions(&self, transcript: &Location) -> Vec<Location>;

    /// Whether the files in those folders are appended to, so that each counts as well.
    fn appends_in_folders(&self) -> bool {
        false
    }
}

/// For a harness that keeps the titles of all of a root's transcripts in one file of lines.
pub(crate) trait TitleIndex: Sync {
    fn titles_file(&self, root: &Root) -> Option<Location>;

    fn parse_title(&self, line: &str) -> Option<(SessionId, String)>;
}

/// For a harness whose running processes each keep a status file.
pub(crate) trait StatusFiles: Sync {
    fn status_root(&self, root: &Root) -> Root;

    fn parse_status(&self, text: &str) -> Option<LiveStatus>;
}

/// What a harness's process last wrote about itself. The process may have died since.
pub(crate) struct LiveStatus {
    pub session: SessionId,
    pub process: Process,
    pub pid: i32,
    /// The process's start time, as in field 22 of `/proc/<pid>/stat`.
    pub start: Option<String>,
    /// Its pid namespace, as `/proc/<pid>/ns/pid` names it.
    pub pid_namespace: Option<String>,
}

/// For a harness whose process names itself in a file while it has a session open. The file stays
/// if the process is killed.
pub(crate) trait PidFiles: Sync {
    /// Lists the session's files that exist, each with the process that it names.
    fn pid_files(&self, transcript: &Location) -> io::Result<Vec<(Location, i32)>>;
}

/// For a harness whose process holds a lock on `<session id>.lock` while it has that session open.
pub(crate) trait WriterLocks: Sync {
    fn locks_root(&self, root: &Root) -> Root;

    /// Whether this version is known to take a lock for every session.
    fn always_locks(&self, version: &str) -> bool;
}
