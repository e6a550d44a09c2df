//! The library's declarations of options, as data. `python/make-splitters` writes the splitter classes from them, and the
//! tests check the other signatures against them.

use fragmenta::folder::Writer;
use fragmenta::record::Partition;
use fragmenta::settings::{
    AnySplitter, BinPackerSettings, CompactorSettings, Declaration, DefragmenterSettings, FolderSettings, JoinSettings,
    MergeSettings, Settings, ValueType,
};
use fragmenta::{AttributeFile, DocumentOptions, OutputOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::keyword;
use crate::splitter::fields;

/// The name of each format, with what its items are.
#[pyfunction]
pub(crate) fn formats() -> Vec<(&'static str, &'static str)> {
    AnySplitter::all().map(|splitter| (splitter.format().name(), splitter.summary())).collect()
}

/// The options of each splitter, and of everything else that has some.
#[pyfunction]
#[pyo3(signature = () -> "dict[str, list[dict[str, Any]]]")]
pub(crate) fn declarations(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let splitters = AnySplitter::all().map(|splitter| (splitter.format().name(), splitter.declarations()));
    let others = [
        ("join", JoinSettings::default().declarations()),
        ("compact", CompactorSettings::default().declarations()),
        ("folder", FolderSettings::default().declarations()),
        ("writer", Writer::new("").declarations()),
        ("partition", Partition::new().declarations()),
        ("merge", MergeSettings::default().declarations()),
        ("defragmenter", DefragmenterSettings::default().declarations()),
        ("bin packer", BinPackerSettings::default().declarations()),
        ("document merger", DocumentOptions::default().declarations()),
        ("file", OutputOptions::new().declarations()),
        ("attribute file", AttributeFile::new("", "").declarations()),
    ];
    let all = PyDict::new(py);
    for (holder, options) in splitters.chain(others) {
        all.set_item(holder, options.iter().map(|option| describe(py, option)).collect::<PyResult<Vec<_>>>()?)?;
    }
    Ok(all)
}

fn describe<'py>(py: Python<'py>, option: &Declaration) -> PyResult<Bound<'py, PyDict>> {
    let (value_type, choices) = match option.value_type {
        ValueType::Choice(names) => ("Choice".into(), names()),
        other => (format!("{other:?}"), Vec::new()),
    };
    let help = String::from(option.help().spelled(|name, value| format!("`{}`", keyword(name, value))));
    Ok(fields!(py, option => name default is_required is_positional is_repeated, value_type = value_type,
        choices = choices, help = help))
}
