//! `fragmenta split`.

use std::io::Write;

use fragmenta::folder::Writer;
use fragmenta::report::Feed;
use fragmenta::{Delimiter, Lines, Result, Segments, Source};

use crate::args::{Common, Given, Splitter};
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
            let segments = Segments::new(args.size).threads(args.common.threads);
            deliver(segments.stream(source(&args.common)?)?.into(), &args.common, false)
        }
        Splitter::Delimiter(args) => {
            let delimiter = Delimiter::new(args.sequence.or(args.hex).unwrap_or_default())
                .given(args.keep, Delimiter::keep)
                .skip_empty(args.skip_empty);
            deliver(stream_items!(delimiter, args).into(), &args.common, false)
        }
        Splitter::Lines(args) => {
            let lines = Lines::new()
                .given(args.header_lines, Lines::header_lines)
                .given(args.header_prefix, Lines::header_prefix)
                .given(args.newline, Lines::newline)
                .trim(args.trim);
            deliver(stream_items!(lines, args).into(), &args.common, false)
        }
    }
}

fn source(common: &Common) -> Result<Source> {
    let source = input::open(&common.file, !common.no_map)?;
    Ok(source.with_attributes(common.attribute.clone()).given(common.identifier.as_deref(), Source::with_identifier))
}

fn deliver(feed: Feed, common: &Common, raw: bool) -> Result<()> {
    let progress = Progress::new(input::size(&common.file), common.print || common.ranges);
    let feed = feed
        .threads(common.threads)
        .on_progress(move |so_far| progress.show(so_far.scanned, || format!("{} fragments", so_far.fragments)));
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
    printed.map_err(output::blame("stdout"))?.notes.iter().for_each(|note| output::tell(format_args!("note: {note}")));
    Ok(())
}
