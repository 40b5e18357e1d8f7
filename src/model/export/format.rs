//! The formats that a transcript can be exported in.

use std::str::FromStr;

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};
use utoipa::ToSchema;

use crate::support::error::{Code, Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, ToSchema, EnumIter, IntoStaticStr)]
#[schema(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ExportFormat {
    Markdown,
    Html,
    Jsonl,
    Atif,
}

impl ExportFormat {
    /// Returns the value of the `format` parameter that selects this format.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Html => "html",
            Self::Jsonl => "jsonl",
            Self::Atif => "atif.json",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Markdown => "text/markdown; charset=utf-8",
            Self::Html => "text/html; charset=utf-8",
            Self::Jsonl => "application/x-ndjson",
            Self::Atif => "application/json",
        }
    }
}

impl FromStr for ExportFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::iter()
            .find(|format| format.name() == text)
            .ok_or_else(|| Code::BadRequest.with("Give markdown, html, jsonl or atif."))
    }
}
