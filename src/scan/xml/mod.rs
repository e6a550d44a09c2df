//! scan/xml
