//! The options of the json splitter.
