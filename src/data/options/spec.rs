//! What one row of the options table says.

/// The operations that options belong to. Each is also a sub-command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Velocity,
    Network,
    Predict,
    /// Of `run` alone; `run` also takes the options of the three methods.
    Run,
    Differential,
    Dynamics,
    Drivers,
    Knockout,
    Perturb,
    Peaks,
    Direction,
    Evaluate,
    Links,
    Simulate,
    Inspect,
}

impl Scope {
    pub const ALL: [Self; 15] = [
        Self::Velocity,
        Self::Network,
        Self::Predict,
        Self::Run,
        Self::Differential,
        Self::Dynamics,
        Self::Drivers,
        Self::Knockout,
        Self::Perturb,
        Self::Peaks,
        Self::Direction,
        Self::Evaluate,
        Self::Links,
        Self::Simulate,
        Self::Inspect,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// A row for an option of this operation alone.
    pub(super) const fn option(
        &'static self,
        name: &'static str,
        kind: Kind,
        default: &'static str,
        help: &'static str,
    ) -> Spec {
        Spec { name, scopes: std::slice::from_ref(self), kind, default, help }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    /// Between two bounds, both allowed.
    Integer(i64, i64),
    Number(f64, f64),
    Choice(&'static [&'static str]),
    /// One or more of the choices.
    Choices(&'static [&'static str]),
    /// Empty when not given.
    Text,
    /// A short list; commas separate it on the command line.
    List,
    /// A list of features; the command reads it from a file.
    Names,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Flag => "flag",
            Self::Integer(..) => "integer",
            Self::Number(..) => "number",
            Self::Choice(_) => "choice",
            Self::Choices(_) => "choices",
            Self::Text => "text",
            Self::List => "list",
            Self::Names => "names",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Spec {
    /// In snake case; the command's flag has hyphens instead.
    pub name: &'static str,
    pub scopes: &'static [Scope],
    pub kind: Kind,
    /// As a user would type it.
    pub default: &'static str,
    pub help: &'static str,
}
