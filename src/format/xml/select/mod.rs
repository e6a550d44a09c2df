//! Decides which elements are items, and what each needs around it to be a document.

pub(super) mod envelope;
pub(super) mod target;
pub(super) mod wrappers;
