//! The options of the xml splitter.
