//! scan/json
