//! `Json` against a plain parser, a plain path evaluator and serde_json.

#[path = "../support/mod.rs"]
mod support;

mod documents;
mod envelope;
mod examples;
mod filters;
mod properties;
mod reference;
mod rejects;
mod sequences;
mod unmatched;
