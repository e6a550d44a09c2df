//! merge/restore
