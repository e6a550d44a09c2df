//! merge/document
