//! The forms in which fragments are stored: folders of files, packed messages, and checkpoints.

mod checkpoint;
mod envelope;
pub mod folder;
mod pack;
mod pieces;
