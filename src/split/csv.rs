//! The options of the csv splitter.
