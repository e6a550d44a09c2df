//! `Json` against a plain parser, a plain path evaluator and serde_json.

#[path = "../support/mod.rs"]
mod support;

mod documents;
mod examples;
mod properties;
mod reference;

support::ways!(fragmenta::Json);
