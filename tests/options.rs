//! The declarations of options agree with the types that they describe.

#![cfg(all(feature = "archive", feature = "record"))]

use std::fmt::Debug;

use fragmenta::folder::Writer;
use fragmenta::record::Partition;
use fragmenta::settings::{
    AnySplitter, BinPackerSettings, CompactorSettings, DefragmenterSettings, FolderSettings, Settings,
};
use fragmenta::{AttributeFile, DocumentOptions, OutputOptions};

fn assert_declared_truly(untouched: impl Settings + Clone + Debug) {
    assert_declared_truly_but_for(untouched, |_| false);
}

/// `is_remembered` picks the options that a type remembers were given, so that it can refuse them for other formats.
fn assert_declared_truly_but_for(untouched: impl Settings + Clone + Debug, is_remembered: impl Fn(&str) -> bool) {
    let declarations = untouched.declarations();
    for option in &declarations {
        let help = option.help();
        assert!(help.starts_with(char::is_uppercase) && help.ends_with('.'), "{}: {help}", option.name);
        for named in help.options() {
            assert!(declarations.iter().any(|other| other.name == named), "{} names {named}", option.name);
        }

        if let Some(default) = option.default.filter(|_| !is_remembered(option.name)) {
            let mut changed = untouched.clone();
            changed.set(option.name, default).unwrap();
            assert_eq!(format!("{changed:?}"), format!("{untouched:?}"), "the default of {}", option.name);
        }
    }
}

#[test]
fn each_default_is_the_real_one_and_each_help_names_real_options() {
    AnySplitter::all().for_each(|splitter| assert_declared_truly_but_for(splitter, |name| name == "decompress"));
    assert_declared_truly(AttributeFile::new("name", "path"));
    assert_declared_truly_but_for(BinPackerSettings::default(), |name| name == "keep_path");
    assert_declared_truly_but_for(CompactorSettings::default(), |name| name != "oversize");
    assert_declared_truly_but_for(DefragmenterSettings::default(), |name| name == "keep_path");
    assert_declared_truly(DocumentOptions::default());
    assert_declared_truly(FolderSettings::default());
    assert_declared_truly(OutputOptions::new());
    assert_declared_truly_but_for(Partition::new(), |name| name == "quote");
    assert_declared_truly(Writer::new("folder"));
}

#[test]
fn each_example_has_only_options_of_its_format() {
    for splitter in AnySplitter::all() {
        let declarations = splitter.declarations();
        for example in splitter.examples() {
            assert!(example.options().all(|name| declarations.iter().any(|option| option.name == name)), "{example}");
        }
    }
}
