//! The error type that every layer returns.
//!
//! A module describes its own failures in an enum and implements [`Failure`] for it. The `?`
//! operator wraps that value in an [`Error`], which keeps it until the API turns it into a
//! response. A message that is given in only one place, such as the refusal of a parameter, needs
//! no type of its own and is made with [`Code::with`].

use std::sync::Arc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use strum::{EnumIter, IntoEnumIterator};
use utoipa::ToSchema;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumIter)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    NotAcceptable,
    Timeout,
    Conflict,
    TooLarge,
    UnsupportedMediaType,
    Internal,
    NotImplemented,
    BadGateway,
    Unavailable,
    InsufficientStorage,
}

impl Code {
    /// Returns the HTTP status that goes with this code.
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::NotAcceptable => 406,
            Self::Timeout => 408,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::UnsupportedMediaType => 415,
            Self::Internal => 500,
            Self::NotImplemented => 501,
            Self::BadGateway => 502,
            Self::Unavailable => 503,
            Self::InsufficientStorage => 507,
        }
    }

    /// Returns the code for an HTTP status. A status with no code of its own gets the general code
    /// for a caller's error or for a server's.
    pub fn from_status(status: u16) -> Self {
        match Self::iter().find(|code| code.status() == status) {
            Some(code) => code,
            None if status < 500 => Self::BadRequest,
            None => Self::Internal,
        }
    }

    /// Makes an error from a sentence that names the cause and, where there is one, the fix.
    pub fn with(self, detail: impl Into<String>) -> Error {
        Error {
            code: self,
            cause: Box::<dyn std::error::Error + Send + Sync>::from(detail.into()).into(),
        }
    }
}

/// A typed failure that can be reported to a caller. Its `Display` text is what the caller reads.
pub(crate) trait Failure: std::error::Error + Send + Sync + 'static {
    fn code(&self) -> Code;
}

/// Any failure, with the code that a caller is given for it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct Error {
    pub code: Code,
    cause: Arc<dyn std::error::Error + Send + Sync>,
}

impl Error {
    /// Returns the typed failure inside, if it is an `F`.
    pub fn downcast_ref<F: Failure>(&self) -> Option<&F> {
        self.cause.downcast_ref()
    }

    /// Adds the name of the parameter or field at fault to the message.
    pub fn for_field(self, name: &str) -> Self {
        self.code.with(format!("`{name}`: {self}"))
    }
}

impl<F: Failure> From<F> for Error {
    fn from(failure: F) -> Self {
        Self {
            code: failure.code(),
            cause: Arc::new(failure),
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        // A panic's message may quote a transcript, so it is left out. The panic hook has already
        // written the panic's location.
        tracing::error!(cancelled = error.is_cancelled(), "a task failed");
        Code::Internal.with("loggia failed while answering; its log has the cause.")
    }
}

// The JSON form of an error. The doc comments of its fields are part of the OpenAPI description.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Error)]
pub(crate) struct ErrorBody {
    /// A stable code that programs can match on.
    pub error: Code,
    /// A sentence for a person, which names the cause and how to fix it.
    pub detail: String,
}

impl From<&Error> for ErrorBody {
    fn from(error: &Error) -> Self {
        Self {
            error: error.code,
            detail: error.to_string(),
        }
    }
}

impl From<ErrorBody> for Error {
    fn from(body: ErrorBody) -> Self {
        body.error.with(body.detail)
    }
}

/// Deserializes a JSON object that a caller sent. The error names the field that is wrong.
pub(crate) fn parse_object<T: DeserializeOwned>(
    object: serde_json::Map<String, serde_json::Value>,
) -> Result<T> {
    serde_path_to_error::deserialize(serde_json::Value::Object(object)).map_err(|error| {
        let message = error.inner().to_string();
        let problem = Code::BadRequest.with(format!("{}.", message.trim_end_matches('.')));
        if error.path().iter().len() == 0 {
            problem
        } else {
            problem.for_field(&error.path().to_string())
        }
    })
}
