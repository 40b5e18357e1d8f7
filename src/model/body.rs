//! The results of a reader that are sent as bytes: long documents and images.

use std::io;

use bytes::Bytes;
use futures_util::stream::BoxStream;

/// A response body that may be too large to hold in memory.
pub(crate) struct StreamedBody {
    /// The start of the body, or all of it if `rest` is `None`.
    pub first: Bytes,
    pub rest: Option<BoxStream<'static, io::Result<Bytes>>>,
}

pub(crate) struct Image {
    pub media_type: &'static str,
    pub bytes: Bytes,
}

impl Image {
    /// Returns the media type if loggia serves images of that type. Only types that cannot contain
    /// a script are served, which rules out SVG.
    pub fn served_type(declared: &str) -> Option<&'static str> {
        ["image/png", "image/jpeg", "image/gif", "image/webp"]
            .into_iter()
            .find(|served| *served == declared)
    }
}
