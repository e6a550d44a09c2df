//! scan/csv
