//! A transcript's files as one run of lines, however they are split and packed.

use std::{
    collections::VecDeque,
    fs::File,
    io::{
        BufRead, BufReader, Read, Write, {self},
    },
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{
    ingest::{
        harness::{
            Encoding, {self},
        },
        jsonl::{Limits, ReadAt, text_start},
        roots::{FileStat, Location, OpenError, OpenFile},
    },
    support::{
        json::{decode_lossy, repair_surrogates},
        time::Time,
    },
};

const UNPACKED_KEPT: usize = 16;
const UNPACKED_KEPT_FOR: Duration = Duration::from_secs(60);
/// A file may grow this much when it is unpacked, or else to `ALWAYS_UNPACKED`.
const GREATEST_RATIO: u64 = 1000;
const ALWAYS_UNPACKED: u64 = 1 << 30;
/// A document that does not parse, and is younger than this, is taken to be half written.
const WRITTEN_WITHIN_MS: i64 = 2000;

pub(super) struct Content {
    pub stat: FileStat,
    /// Each but the last is followed by a newline, if it has none.
    earlier: Vec<Run>,
    /// It is read as far as it goes, since it may have grown.
    last: Run,
}

struct Run {
    file: Arc<File>,
    text: Range<u64>,
    lacks_newline: bool,
}

impl From<OpenFile> for Content {
    fn from(OpenFile { file, stat }: OpenFile) -> Self {
        Self::of(file.into(), stat)
    }
}

impl Content {
    fn of(file: Arc<File>, stat: FileStat) -> Self {
        Self {
            stat,
            earlier: Vec::new(),
            last: Run {
                file,
                text: 0..stat.len,
                lacks_newline: false,
            },
        }
    }

    fn then(mut self, mut next: Self) -> io::Result<Self> {
        let mut end = *b"\n";
        if !self.last.text.is_empty() {
            self.last.file.fill(&mut end, self.last.text.end - 1)?;
        }
        self.last.lacks_newline = end != *b"\n";
        next.last.text.start = text_start(&*next.last.file, next.stat.len)?;
        let stat = self.stat.then(next.stat);
        let stat =
            stat.with_len(stat.len + u64::from(self.last.lacks_newline) - next.last.text.start);
        self.earlier.push(self.last);
        Ok(Self {
            stat,
            earlier: self.earlier,
            last: next.last,
        })
    }
}

impl ReadAt for Content {
    fn fill(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        for Run {
            file,
            text,
            lacks_newline,
        } in &self.earlier
        {
            let len = text.end - text.start;
            let (own, rest) =
                buffer.split_at_mut(len.saturating_sub(offset).min(buffer.len() as u64) as usize);
            file.fill(own, text.start + offset)?;
            (buffer, offset) = (rest, offset.saturating_sub(len));
            if *lacks_newline && offset > 0 {
                offset -= 1;
            } else if *lacks_newline && !buffer.is_empty() {
                buffer[0] = b'\n';
                buffer = &mut buffer[1..];
            }
        }
        self.last.file.fill(buffer, self.last.text.start + offset)
    }
}

/// Opens transcripts. What is packed is unpacked into a file with no name, so memory stays small.
pub(super) struct Unpacker {
    folder: PathBuf,
    /// The last used is last.
    kept: Mutex<VecDeque<Kept>>,
}

struct Kept {
    path: PathBuf,
    used: Instant,
    slot: Slot,
}

type Slot = Arc<Mutex<Option<Unpacked>>>;

struct Unpacked {
    stat: FileStat,
    settled: bool,
    file: Arc<File>,
}

impl Unpacker {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            kept: Mutex::default(),
        }
    }

    pub fn open(&self, files: &[Location]) -> Result<Content, OpenError> {
        let mut each = files.iter().map(|file| self.open_one(file));
        let first = each.next().unwrap_or(Err(OpenError::Missing))?;
        each.try_fold(first, |content, next| {
            content.then(next?).map_err(OpenError::Unreadable)
        })
    }

    pub fn drop_unused(&self) {
        self.kept
            .lock()
            .retain(|kept| kept.used.elapsed() < UNPACKED_KEPT_FOR);
    }

    /// `None` until it has a whole one. A compressed file is unpacked only that far.
    pub fn first_line(&self, file: &Location) -> Option<String> {
        let harness = harness::for_root(file.root());
        let opened = file.open().ok()?;
        let text: Box<dyn Read> = match harness.segment(file).encoding {
            Encoding::Lines => Box::new(opened.file),
            Encoding::Zstd => Box::new(zstd::Decoder::new(opened.file).ok()?),
            Encoding::Document => Box::new(io::Cursor::new(document_lines(file, &opened).ok()?)),
        };
        let (mut text, mut line) = (
            BufReader::new(text.take(Limits::default().record as u64)),
            Vec::new(),
        );
        loop {
            line.clear();
            let read = text.read_until(b'\n', &mut line);
            let said = decode_lossy(&line);
            let said = said.trim_start_matches('\u{feff}').trim();
            match read {
                // Damage that is not being written must still be listed.
                Err(_) => return (!is_being_written(&opened.stat)).then(String::new),
                Ok(0) => return None,
                Ok(_) if said.is_empty() => {}
                Ok(_) => {
                    let is_whole = line.ends_with(b"\n")
                        || harness.is_record(said, false)
                        || !is_being_written(&opened.stat);
                    return is_whole.then(|| repair_surrogates(said.into()).into_owned());
                }
            }
        }
    }

    fn open_one(&self, location: &Location) -> Result<Content, OpenError> {
        let encoding = harness::for_root(location.root())
            .segment(location)
            .encoding;
        if encoding == Encoding::Lines {
            return Ok(location.open()?.into());
        }
        // Readers of one file take turns, so that each finds what the last one unpacked.
        let slot = self.slot(location.path());
        let mut last = slot.lock();
        let (now, opened) = (Time::now(), location.open()?);
        let unpacked = match last.take() {
            Some(before)
                if before.settled && before.stat.with_len(opened.stat.len) == opened.stat =>
            {
                before
            }
            before => match self.unpack(location, &opened, encoding) {
                Ok((file, len)) => Unpacked {
                    stat: opened.stat.with_len(len),
                    settled: opened.stat.is_settled(now),
                    file: file.into(),
                },
                Err(cause) => before
                    .filter(|_| is_being_written(&opened.stat))
                    .ok_or(OpenError::Unreadable(cause))?,
            },
        };
        let Unpacked { file, stat, .. } = last.insert(unpacked);
        Ok(Content::of(file.clone(), *stat))
    }

    fn slot(&self, path: &Path) -> Slot {
        let mut kept = self.kept.lock();
        let before = kept
            .iter()
            .position(|kept| kept.path == path)
            .and_then(|at| kept.remove(at));
        let slot = before.map(|kept| kept.slot).unwrap_or_default();
        if kept.len() >= UNPACKED_KEPT {
            kept.pop_front();
        }
        kept.push_back(Kept {
            path: path.into(),
            used: Instant::now(),
            slot: slot.clone(),
        });
        slot
    }

    fn unpack(
        &self,
        location: &Location,
        opened: &OpenFile,
        encoding: Encoding,
    ) -> io::Result<(File, u64)> {
        let mut file = tempfile::tempfile_in(&self.folder)?;
        if encoding == Encoding::Document {
            file.write_all(document_lines(location, opened)?.as_bytes())?;
        } else {
            decompress(opened, &mut file)?;
        }
        let len = file.metadata()?.len();
        Ok((file, len))
    }
}

fn is_being_written(stat: &FileStat) -> bool {
    (Time::now().0 - stat.modified().0).abs() < WRITTEN_WITHIN_MS
}

/// What can be saved of a damaged file is followed by a line that says why, which reads as damage.
fn decompress(opened: &OpenFile, out: &mut File) -> io::Result<()> {
    let limit = opened
        .stat
        .len
        .saturating_mul(GREATEST_RATIO)
        .max(ALWAYS_UNPACKED);
    let (mut text, mut buffer) = (
        zstd::Decoder::new(&opened.file)?.take(limit),
        vec![0; Limits::default().buffer],
    );
    loop {
        match text.read(&mut buffer) {
            Ok(0) if text.limit() == 0 => {
                return writeln!(
                    out,
                    "\nThe file unpacks to over {limit} bytes, and the rest is not read"
                );
            }
            Ok(0) => return Ok(()),
            Ok(len) => out.write_all(&buffer[..len])?,
            Err(cause) if cause.raw_os_error().is_some() || is_being_written(&opened.stat) => {
                return Err(cause);
            }
            Err(cause) => {
                return writeln!(out, "\nThe rest of the file cannot be unpacked: {cause}");
            }
        }
    }
}

fn document_lines(location: &Location, opened: &OpenFile) -> io::Result<String> {
    let text = opened.text(Limits::default().record as u64)?;
    match harness::for_root(location.root())
        .document_lines(&repair_surrogates(text.as_str().into()))
    {
        Some(lines) => Ok(lines),
        None if is_being_written(&opened.stat) => Err(io::Error::other("it is being rewritten")),
        // As one line, from which whole messages are saved.
        None => Ok(text.replace(['\r', '\n'], " ") + "\n"),
    }
}
