//! The manual: the pages of the repository's `docs` folder. Their Rust examples run as tests.

#![allow(rustdoc::broken_intra_doc_links, reason = "the pages have brackets that are no links")]

/// Makes a module of each page. The script points links such as `bin-packing.md` at those modules.
macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        #[doc = r#"
<script>for (const link of document.querySelectorAll('.docblock a')) link.href = link.getAttribute('href').replace(
/^(?:docs\/)?([\w-]+)\.md/, (_, page) => `../${page.replaceAll('-', '_')}/index.html`);</script>"#]
        pub mod $name {}
    )*};
}

pages! {
    readme "README.md"
    architecture "docs/architecture.md"
    archives "docs/archives.md"
    bin_packing "docs/bin-packing.md"
    c "docs/c.md"
    command_line "docs/command-line.md"
    convert "docs/convert.md"
    csv "docs/csv.md"
    custom_formats "docs/custom-formats.md"
    dask "docs/dask.md"
    defragmenter "docs/defragmenter.md"
    document_merge "docs/document-merge.md"
    folders "docs/folders.md"
    frames "docs/frames.md"
    inspect "docs/inspect.md"
    json "docs/json.md"
    limits "docs/limits.md"
    map "docs/map.md"
    merging "docs/merging.md"
    nifi "docs/nifi.md"
    partition "docs/partition.md"
    plans "docs/plans.md"
    promises "docs/promises.md"
    python "docs/python.md"
    queues "docs/queues.md"
    recipes "docs/recipes.md"
    record_path "docs/record-path.md"
    selecting "docs/selecting.md"
    speed "docs/speed.md"
    splitting "docs/splitting.md"
    tables "docs/tables.md"
    text "docs/text.md"
    tutorial "docs/tutorial.md"
    wire_form "docs/wire-form.md"
    xml "docs/xml.md"
}
