//! The forms in which fragments are stored: folders of files, and packed messages.

pub mod folder;
mod pack;
