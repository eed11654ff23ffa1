//! One error type; each variant is a status code of the C API.

use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

/// Messages name the argument, its value and the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The call itself is wrong: a null pointer, an index out of range.
    #[error("{0}")]
    Argument(String),
    /// An option is unknown or its value is not allowed.
    #[error("{0}")]
    Option(String),
    /// The data cannot serve what was asked of it.
    #[error("{0}")]
    Data(String),
    /// The operating system refused a read or a write.
    #[error("{0}")]
    Io(String),
    /// A file or buffer is cut off, corrupt or of an unknown kind.
    #[error("{0}")]
    Format(String),
    /// A size is past a stated limit or past the memory granted.
    #[error("{0}")]
    Limit(String),
    /// The GPU is absent, too old, too small or has failed.
    #[error("{0}")]
    Device(String),
    #[error("cancelled")]
    Cancelled,
    /// A fault in omikin itself.
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

impl Error {
    /// `action` is a verb: "read", "write".
    pub fn io(action: &str, path: &Path, cause: impl std::fmt::Display) -> Self {
        // Rust's own words for this are "entity not found".
        let is_absent = cause.to_string() == std::io::ErrorKind::NotFound.to_string();
        let cause = if is_absent {
            &"the file or its folder was not found"
        } else {
            &cause as &dyn std::fmt::Display
        };
        Self::Io(format!("cannot {action} {}: {cause}", path.display()))
    }
}

/// Returns early with an error of the given variant: `bail!(Data, "no {what}")`.
#[macro_export]
macro_rules! bail {
    ($variant:ident, $($message:tt)+) => {
        return Err($crate::data::Error::$variant(format!($($message)+)))
    };
}

/// `bail!` unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $variant:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($variant, $($message)+);
        }
    };
}
