//! KRM functions.

/// What a KRM function gave back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionOutput {
    /// The ResourceList, as YAML or JSON text.
    pub resource_list: String,
    /// What it logged. May be empty.
    pub log: String,
}
