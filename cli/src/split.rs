//! `fragmenta split`.

use std::io::Write;

use fragmenta::archive::Archive;
use fragmenta::folder::Writer;
use fragmenta::report::Feed;
use fragmenta::{
    AttributeFile, Attributes, Csv, Delimiter, Error, ErrorKind, Json, Lines, Result, Segments, Source, Xml,
};

use crate::args::{ArchiveArgs, Common, CsvFlags, Given, JsonArgs, Splitter};
use crate::progress::Progress;
use crate::{input, output};

/// Gives a splitter the options of `args.items` and `args.common`, and starts it.
macro_rules! stream_items {
    ($splitter:expr, $args:expr) => {
        $splitter
            .given($args.items.batch, |splitter, items| splitter.batch(items))
            .given($args.items.max_size, |splitter, size| splitter.max_size(size))
            .given($args.items.oversize, |splitter, oversize| splitter.oversize(oversize))
            .given($args.items.max_item, |splitter, size| splitter.max_item(size))
            .threads($args.common.threads)
            .stream(source(&$args.common)?)?
    };
}

pub(crate) fn run(splitter: Splitter) -> Result<()> {
    match splitter {
        Splitter::Segments(args) => {
            let segments = Segments::new(args.size).decompress(args.decompress).threads(args.common.threads);
            deliver(segments.stream(source(&args.common)?)?.into(), &args.common, false)
        }
        Splitter::Delimiter(args) => {
            let delimiter = Delimiter::new(args.sequence.or(args.hex).unwrap_or_default())
                .given(args.keep, Delimiter::keep)
                .skip_empty(args.skip_empty)
                .decompress(args.decompress);
            deliver(stream_items!(delimiter, args).into(), &args.common, false)
        }
        Splitter::Lines(args) => {
            let lines = Lines::new()
                .given(args.header_lines, Lines::header_lines)
                .given(args.header_prefix, Lines::header_prefix)
                .given(args.newline, Lines::newline)
                .try_given(args.record_start.as_deref(), Lines::record_start)?
                .trim(args.trim);
            deliver(stream_items!(lines, args).into(), &args.common, false)
        }
        Splitter::Json(args) => json(args),
        Splitter::Xml(args) => {
            let xml = Xml::new()
                .given(args.depth, Xml::depth)
                .try_given(args.element.as_deref(), Xml::element)?
                .multiple(args.multiple)
                .envelope(args.envelope)
                .given(args.max_depth, Xml::max_depth);
            deliver(stream_items!(xml, args).into(), &args.common, false)
        }
        Splitter::Csv(args) => {
            let csv = csv(&args.dialect).given(args.header_rows, Csv::header_rows);
            deliver(stream_items!(csv, args).into(), &args.common, false)
        }
        Splitter::Archive(args) => archive(args),
    }
}

fn json(args: JsonArgs) -> Result<()> {
    let json = Json::new()
        .try_given(args.path.as_deref(), Json::path)?
        .multiple(args.multiple)
        .allow_nan(args.allow_nan)
        .validate(!args.no_validate)
        .envelope(args.envelope)
        .given(args.max_depth, Json::max_depth);
    let json = args.omit.iter().try_fold(json, |json, path| json.omit(path))?;
    let Some(path) = args.rejects else { return deliver(stream_items!(json, args).into(), &args.common, args.raw) };
    if path.is_file() && path.canonicalize().ok() == args.common.file.canonicalize().ok() {
        return Err(Error::new(ErrorKind::InvalidOption, "--rejects would replace the input").in_file(path));
    }
    let rejects = args.common.folder.file(&path, input::mode([&args.common.file], &path))?;
    let file = rejects.file().try_clone()?;
    let json = json.rejects(move |reject| {
        (&file).write_all(reject.to_json_line().as_bytes()).map_err(|error| Error::from(error).in_file(&path))
    });
    deliver(stream_items!(json, args).into(), &args.common, args.raw)?;
    rejects.commit()
}

pub(crate) fn csv(flags: &CsvFlags) -> Csv {
    Csv::new()
        .given(flags.delimiter, Csv::delimiter)
        .given(flags.quote, Csv::quote)
        .given(flags.escape, Csv::escape)
        .given(flags.skip_rows, Csv::skip_rows)
}

fn archive(args: ArchiveArgs) -> Result<()> {
    let common = &args.common;
    let archive = Archive::new()
        .try_given(args.filter.as_deref(), Archive::filter)?
        .try_given(args.charset.as_deref(), Archive::charset)?
        .given(args.password, Archive::password)
        .given(args.format, Archive::format)
        .given(args.max_decoded, Archive::max_decoded)
        .given(common.folder.max_files, Archive::max_files)
        .restorable(common.output.is_some())
        .threads(common.threads);
    let Some(folder) = common.output.as_ref().filter(|_| args.keep_path) else {
        return deliver(archive.stream(source(common)?)?.into(), common, false);
    };
    let extracted = archive.extract_with(source(common)?, &common.folder.writer(folder, [&common.file]))?;
    output::tell(format_args!("{} files, {} folders, {} links", extracted.files, extracted.folders, extracted.links));
    output::note(
        extracted.skipped_links.iter().map(|link| format!("left out the link {link:?}, which could lead outside")),
    );
    Ok(())
}

fn source(common: &Common) -> Result<Source> {
    labelled(input::open(&common.file, !common.no_map)?, &common.attribute, common.identifier.as_deref())
}

/// The source with what `--attribute` and `--identifier` give it.
pub(crate) fn labelled(source: Source, attributes: &[(String, String)], identifier: Option<&str>) -> Result<Source> {
    let attribute = |(name, value): &(String, String)| match value.strip_prefix('@') {
        Some(file) => AttributeFile::new(name, file).read(&Attributes::new()).map(|value| (name.clone(), value)),
        None => Ok((name.clone(), value.clone())),
    };
    let attributes = attributes.iter().map(attribute).collect::<Result<Vec<_>>>()?;
    Ok(source.with_attributes(attributes).given(identifier, Source::with_identifier))
}

fn deliver(feed: Feed, common: &Common, raw: bool) -> Result<()> {
    let progress = Progress::new(input::size(&common.file), common.print || common.ranges);
    let feed = feed
        .threads(common.threads)
        .on_progress(move |so_far| progress.show(so_far.read, || format!("{} fragments", so_far.fragments)));
    if let Some(folder) = &common.output {
        let writer = common.folder.writer(folder, [&common.file]).threads(common.threads);
        output::tell(writer.given(common.compress, Writer::compress).write(feed)?);
        return Ok(());
    }
    let mut out = output::stdout()?;
    let printed = match (common.print, common.ranges) {
        (true, _) if raw => feed.print_raw(out),
        (true, _) => feed.print(out),
        (_, true) => feed.print_ranges(out),
        _ => return writeln!(out, "{}", feed.dry_run()?).map_err(|error| output::blame("stdout")(error.into())),
    };
    output::note(printed.map_err(output::blame("stdout"))?.notes);
    Ok(())
}
