//! Serves the dashboard's static files, which are built from `web/` and embedded in the binary.
//! They hold no data, so anyone may fetch them.

use std::{borrow::Cow, sync::LazyLock};

use axum::{Router, http::header, routing::get};
use rust_embed::Embed;

/// Under this policy, transcript text that somehow became markup could not run a script, restyle
/// the page or load anything.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; manifest-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types worker";

/// Cargo rebuilds when one of these files changes or is removed. It does not notice a new file on
/// its own, but the file that refers to the new one changes too.
#[derive(Embed)]
#[folder = "web/dist"]
struct BuiltFiles;

struct StaticFile {
    url_path: String,
    media_type: &'static str,
    content: Cow<'static, [u8]>,
}

static FILES: LazyLock<Vec<StaticFile>> = LazyLock::new(|| {
    BuiltFiles::iter()
        .filter_map(|name| StaticFile::load(&name))
        .collect()
});

impl StaticFile {
    /// Returns `None` for a kind of file that the dashboard does not use, such as a backup.
    fn load(name: &str) -> Option<Self> {
        let (_, extension) = name.rsplit_once('.')?;
        let media_type = match extension {
            "html" => "text/html; charset=utf-8",
            "js" => "text/javascript; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "svg" => "image/svg+xml",
            "png" => "image/png",
            "webmanifest" => "application/manifest+json",
            "md" => "text/plain; charset=utf-8",
            _ => return None,
        };
        let url_path = match name {
            "index.html" => "/".to_owned(),
            _ => format!("/{name}"),
        };
        Some(Self {
            url_path,
            media_type,
            content: BuiltFiles::get(name)?.data,
        })
    }
}

pub(super) fn serves(url_path: &str) -> bool {
    FILES.iter().any(|file| file.url_path == url_path)
}

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let mut router = Router::new();
    for file in FILES.iter() {
        let headers = [
            (header::CONTENT_TYPE, file.media_type),
            (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        let content: &'static [u8] = &file.content;
        router = router.route(&file.url_path, get((headers, content)));
    }
    router
}
