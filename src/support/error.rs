//! The one error that callers see: a stable code, and a sentence with the cause and the mend.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    NotAcceptable,
    Timeout,
    TooLarge,
    UnsupportedMediaType,
    Internal,
    NotImplemented,
    BadGateway,
    Unavailable,
    InsufficientStorage,
}

impl Code {
    const STATUSES: [(Code, u16); 14] = [
        (Code::BadRequest, 400),
        (Code::Unauthorized, 401),
        (Code::Forbidden, 403),
        (Code::NotFound, 404),
        (Code::MethodNotAllowed, 405),
        (Code::NotAcceptable, 406),
        (Code::Timeout, 408),
        (Code::TooLarge, 413),
        (Code::UnsupportedMediaType, 415),
        (Code::Internal, 500),
        (Code::NotImplemented, 501),
        (Code::BadGateway, 502),
        (Code::Unavailable, 503),
        (Code::InsufficientStorage, 507),
    ];

    pub fn status(self) -> u16 {
        Self::STATUSES
            .iter()
            .find(|(code, _)| *code == self)
            .map_or(500, |(_, status)| *status)
    }

    pub fn from_status(status: u16) -> Self {
        let general = if status < 500 {
            Code::BadRequest
        } else {
            Code::Internal
        };
        Self::STATUSES
            .iter()
            .find(|(_, known)| *known == status)
            .map_or(general, |(code, _)| *code)
    }

    pub fn with(self, detail: impl Into<String>) -> Error {
        Error {
            code: self,
            detail: detail.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Error {
    /// Stable: safe to match on.
    #[serde(rename = "error")]
    pub code: Code,
    /// A sentence for a person: the cause, and the mend.
    pub detail: String,
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        tracing::error!("a task failed: {error}");
        Code::Internal.with("loggia failed while answering; its log has the cause.")
    }
}

impl Error {
    /// Names the parameter or field at fault.
    pub fn for_field(self, name: &str) -> Self {
        self.code.with(format!("`{name}`: {}", self.detail))
    }
}

/// Reads a caller's object, naming the field that does not fit.
pub(crate) fn parse_object<T: DeserializeOwned>(
    object: serde_json::Map<String, serde_json::Value>,
) -> Result<T> {
    serde_path_to_error::deserialize(serde_json::Value::Object(object)).map_err(|error| {
        let problem = Code::BadRequest.with(format!(
            "{}.",
            error.inner().to_string().trim_end_matches('.')
        ));
        if error.path().iter().len() == 0 {
            problem
        } else {
            problem.for_field(&error.path().to_string())
        }
    })
}
