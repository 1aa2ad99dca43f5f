//! How a hook says that something went wrong.

use std::fmt;

/// What hooks return.
pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Something that went wrong, or that is being waited for. In a hook, `?` makes it a retryable [`Failure`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// One CamelCase word for programs to match, such as `SinkNotFound`.
    pub reason: String,
    /// The cause and the remedy, for people.
    pub message: String,
}

impl Problem {
    /// A problem with this reason and message.
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into() }
    }
}

/// Why a hook has no result. No child is applied or pruned, but the status, conditions and events that the hook had
/// set are still written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Run again with backoff, or sooner if something that was read changes.
    Retryable(Problem),
    /// Run again when the parent, the module or something that was read changes, or at the next resync.
    Permanent(Problem),
}

impl Failure {
    /// A failure that may pass by itself.
    pub fn retryable(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Retryable(Problem::new(reason, message))
    }

    /// A failure that only a change of input can mend.
    pub fn permanent(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Permanent(Problem::new(reason, message))
    }

    /// What went wrong.
    pub fn problem(&self) -> &Problem {
        let (Self::Retryable(problem) | Self::Permanent(problem)) = self;
        problem
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Retryable(problem)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.message)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.problem().fmt(f)
    }
}

impl std::error::Error for Problem {}
impl std::error::Error for Failure {}
