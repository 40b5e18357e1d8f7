//! The dashboard's files, which are built from `web/` and hold no data.

use std::sync::Arc;

use axum::{Router, http::header, routing::get};

use super::App;

/// Even if transcript text became markup, it could run, restyle and load nothing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types worker";

macro_rules! built {
    ($name:literal) => {
        include_str!(concat!("../../../web/dist/", $name))
    };
}

static FILES: [(&str, &str, &str); 6] = [
    ("/", "text/html; charset=utf-8", built!("index.html")),
    (
        "/app.js",
        "text/javascript; charset=utf-8",
        built!("app.js"),
    ),
    (
        "/worker.js",
        "text/javascript; charset=utf-8",
        built!("worker.js"),
    ),
    ("/app.css", "text/css; charset=utf-8", built!("app.css")),
    ("/icon.svg", "image/svg+xml", built!("icon.svg")),
    (
        "/licenses.md",
        "text/plain; charset=utf-8",
        built!("licenses.md"),
    ),
];

pub(super) fn has(path: &str) -> bool {
    FILES.iter().any(|(served, ..)| *served == path)
}

pub(super) fn routes() -> Router<Arc<App>> {
    FILES
        .iter()
        .fold(Router::new(), |router, &(path, media_type, content)| {
            let headers = [
                (header::CONTENT_TYPE, media_type),
                (header::CONTENT_SECURITY_POLICY, POLICY),
                (header::REFERRER_POLICY, "no-referrer"),
            ];
            router.route(path, get((headers, content)))
        })
}
