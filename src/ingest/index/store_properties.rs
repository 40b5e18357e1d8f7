//! Checks the readers of stores that change in place. The tests and the fuzzer share this.
#![expect(
    clippy::disallowed_methods,
    reason = "these are copies of the fixtures"
)]

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use rusqlite::Connection;

use super::properties::chunking_does_not_change_entries;
use crate::ingest::{
    harness::{
        Cursor, DatabaseFormat, DocumentFormat, FileFormat, FileSetFormat, Harness, RecordSink,
        Tables,
    },
    roots::{Location, PathRole, Root},
};

/// A copy of a harness's recordings, in which one file or one cell at a time is damaged.
pub(crate) struct Recordings {
    harness: &'static dyn Harness,
    pub targets: Vec<Target>,
    _folder: tempfile::TempDir,
}

pub(crate) enum Target {
    /// A file of the session whose main file is at this location.
    File(PathBuf, Location, &'static dyn FileSetFormat),
    /// A file that is converted to lines as a whole.
    Document(PathBuf, &'static DocumentFormat),
    /// A table, a column and a row id in the database at this location.
    Cell(
        (&'static str, String, i64),
        Location,
        &'static dyn DatabaseFormat,
    ),
}

#[derive(Default)]
struct Lines(String);

impl RecordSink for Lines {
    fn push(&mut self, record: &str) {
        assert!(!record.contains('\n'));
        self.0.extend([record, "\n"]);
    }

    fn resume_here(&mut self, _: Cursor) {}

    fn start_over(&mut self) {}
}

impl Recordings {
    pub fn load(harness: &'static dyn Harness, fixtures: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let files = copy(&fixtures.join(harness.layout().runtime), folder.path());
        let mut targets = Vec::new();
        for path in &files {
            let locate = |root: &Path| Root::new(root.into(), harness.layout()).locate_path(path);
            let main = path
                .ancestors()
                .filter_map(locate)
                .find(|file| file.role() == PathRole::Transcript);
            let Some((main, segments)) = main.zip(harness.features().file_formats) else {
                continue;
            };
            match segments.segment(&main).format {
                FileFormat::FileSet(format) => {
                    let own = files
                        .iter()
                        .filter(|file| file.starts_with(path.parent().unwrap()));
                    targets
                        .extend(own.map(|file| Target::File(file.clone(), main.clone(), format)));
                }
                FileFormat::Database(format) => {
                    let cells = cells_with_json(path, format).into_iter();
                    targets.extend(cells.map(|cell| Target::Cell(cell, main.clone(), format)));
                }
                FileFormat::Document(format) => {
                    targets.push(Target::Document(path.clone(), format))
                }
                FileFormat::Log | FileFormat::CompressedLog => {}
            }
        }
        Self {
            harness,
            targets,
            _folder: folder,
        }
    }

    /// Checks that no damage makes a reader panic, or makes a database unreadable. The first bytes
    /// of `input` choose a target and a place in it, and the others are put there.
    pub fn check_damage(&self, input: &[u8]) {
        let [a, b, c, d, removed, inserted @ ..] = input else {
            return;
        };
        let damage = |original: &[u8]| {
            let start = usize::from(u16::from_le_bytes([*c, *d])) % (original.len() + 1);
            let end = (start + usize::from(*removed)).min(original.len());
            [&original[..start], inserted, &original[end..]].concat()
        };
        let mut lines = Lines::default();
        match &self.targets[usize::from(u16::from_le_bytes([*a, *b])) % self.targets.len()] {
            Target::File(path, main, format) => {
                let original = fs::read(path).unwrap();
                write_old_file(path, &damage(&original));
                drop((
                    format.identify(main),
                    format.read(main, &Cursor::default(), &mut lines),
                ));
                write_old_file(path, &original);
            }
            Target::Document(path, format) => {
                let damaged = damage(&fs::read(path).unwrap());
                let converted = (format.convert)(&String::from_utf8_lossy(&damaged));
                lines.0.extend(converted.map(|document| document.lines));
            }
            Target::Cell((table, column, row), main, format) => {
                let connection = Connection::open(main.path()).unwrap();
                let select =
                    format!("SELECT CAST({column} AS BLOB) FROM {table} WHERE rowid = {row}");
                let original: Vec<u8> =
                    connection.query_row(&select, [], |row| row.get(0)).unwrap();
                // The change is never committed.
                connection
                    .execute_batch("PRAGMA ignore_check_constraints = ON; BEGIN")
                    .unwrap();
                let update =
                    format!("UPDATE {table} SET {column} = CAST(?1 AS TEXT) WHERE rowid = {row}");
                if connection.execute(&update, [damage(&original)]).is_err() {
                    return;
                }
                let tables = Tables::new(connection, format.tables()).unwrap();
                let read = |session: &rusqlite::Row| {
                    format
                        .read(&tables, session, &Cursor::default(), &mut lines)
                        .map(drop)
                };
                tables
                    .for_each_row(&format.sessions_query(&tables), [], read)
                    .unwrap();
            }
        }
        chunking_does_not_change_entries(self.harness, lines.0.as_bytes());
    }
}

fn cells_with_json(path: &Path, format: &dyn DatabaseFormat) -> Vec<(&'static str, String, i64)> {
    let connection = Connection::open(path).unwrap();
    let mut cells = Vec::new();
    for table in format.tables() {
        let Ok(mut statement) = connection.prepare(&format!("SELECT rowid, * FROM {table}")) else {
            continue;
        };
        let columns: Vec<String> = statement.column_names().map(Into::into).collect();
        let mut rows = statement.query([]).unwrap();
        while let Some(row) = rows.next().unwrap() {
            let has_json = |index| {
                row.get::<_, String>(index)
                    .is_ok_and(|text| text.starts_with(['{', '[']))
            };
            let found = columns
                .iter()
                .enumerate()
                .filter(|(index, _)| has_json(*index));
            cells.extend(found.map(|(_, column)| (*table, column.clone(), row.get(0).unwrap())));
        }
    }
    cells
}

/// A file that was only just written would count as half written, and not as damaged.
fn write_old_file(path: &Path, bytes: &[u8]) {
    fs::write(path, bytes).unwrap();
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

fn copy(from: &Path, to: &Path) -> Vec<PathBuf> {
    if from.is_file() {
        write_old_file(to, &fs::read(from).unwrap());
        return vec![to.into()];
    }
    fs::create_dir_all(to).unwrap();
    let mut names: Vec<_> = fs::read_dir(from)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    names.sort();
    names
        .iter()
        .flat_map(|name| copy(&from.join(name), &to.join(name)))
        .collect()
}
