//! merge/bins
