//! The reasons that this plugin gives in `Synced`.

pub const INVALID_RESOURCE: &str = "InvalidResource";
pub const DUPLICATE_RESOURCE: &str = "DuplicateResource";
pub const UNSERVED_VERSION: &str = "UnservedVersion";
pub const CRD_NOT_ESTABLISHED: &str = "CrdNotEstablished";
pub const CRD_PENDING: &str = "CrdPending";
pub const KIND_NOT_SERVED: &str = "KindNotServed";
pub const MODEL_NOT_FOUND: &str = "ModelNotFound";
pub const STARTING: &str = "Starting";
pub const RETRYING: &str = "Retrying";
