//! The ranges of a plan give the fragments of a whole split, and a range with any text is read or refused.

use fragmenta::{Bytes, Content, Csv, Delimiter, Json, Lines, RangeSource, Result, SourceRange, Splitter, Xml};

use crate::choices::{Choices, is_encoded, seed};
use crate::samples::{CSV, JSON, JSON_LINES, XML};

const SAMPLES: [&str; 6] = [JSON, JSON_LINES, XML, CSV, CSV, CSV];

/// Runs `$work` with the splitter for one of the samples.
macro_rules! with_splitter {
    ($choice:expr, |$splitter:ident| $work:expr) => {
        with_splitter!($choice, $splitter, $work, 0 => Json::new().path("$.a").unwrap(), 1 => Json::new(),
            2 => Xml::new(), 3 => Csv::new().batch(2), 4 => Lines::new().header_lines(1), _ => Delimiter::new(","))
    };
    ($choice:expr, $splitter:ident, $work:expr, $($number:pat => $made:expr),*) => {
        match $choice {$($number => { let $splitter = $made; $work })*}
    };
}

fn source(input: &[u8]) -> RangeSource {
    let bytes = Bytes::copy_from_slice(input);
    let source =
        RangeSource::new(input.len() as u64, "v1", move |at| Ok(bytes.slice(at.start as usize..at.end as usize)));
    source.with_identifier("set")
}

/// An input is content to plan, or the text of a range of one of the samples.
pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = (0..).zip(SAMPLES).flat_map(|(choice, sample)| {
        let ranges = with_splitter!(choice, |splitter| splitter.plan(&source(sample.as_bytes()), 20).unwrap());
        let texts: Vec<_> = ranges.iter().map(SourceRange::to_json).chain([sample.into()]).collect();
        texts.into_iter().map(move |text| seed(&[choice, 9], text.as_bytes()))
    });
    seeds.collect()
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    let (choice, size) = (usize::from(choices.byte()) % SAMPLES.len(), u64::from(choices.byte()) + 1);
    if let Some(range) = str::from_utf8(input).ok().and_then(|text| SourceRange::from_json(text).ok()) {
        assert_eq!(SourceRange::from_json(&range.to_json()).unwrap().to_json(), range.to_json());
        let source = source(SAMPLES[choice].as_bytes());
        _ = with_splitter!(choice, |splitter| splitter.count_range(&source, &range));
        if let Ok(fragments) = with_splitter!(choice, |splitter| splitter.split_range(&source, &range)) {
            fragments.iter().for_each(|fragment| _ = (fragment.to_bytes(), fragment.attributes(), fragment.pack()));
        }
    } else if !is_encoded(input) {
        let content = Content::from(input.to_vec()).with_identifier("set");
        let whole = with_splitter!(choice, |splitter| splitter.split(&content));
        let whole = whole.and_then(|fragments| fragments.iter().map(|fragment| fragment.pack()).collect());
        let (whole, source) = (whole.ok(), source(input));
        assert_eq!(planned(choice, &source, size).ok(), whole);
        assert_eq!(with_splitter!(choice, |splitter| planned_in_blocks(&splitter, &source, size)).ok(), whole);
    }
}

fn planned(choice: usize, source: &RangeSource, size: u64) -> Result<Vec<Bytes>> {
    let sent = |range: &SourceRange| SourceRange::from_json(&range.to_json()).unwrap();
    with_splitter!(choice, |splitter| {
        let (mut ranges, mut packed) = (splitter.plan(source, size)?, Vec::new());
        if ranges.iter().any(SourceRange::needs_count) {
            let counts = ranges.iter().map(|range| splitter.count_range(source, &sent(range)));
            let counts = counts.collect::<Result<Vec<_>>>()?;
            SourceRange::number(&mut ranges, &counts)?;
        }
        for range in &ranges {
            packed.extend(splitter.split_range(source, &sent(range))?.iter().map(|fragment| fragment.pack().unwrap()));
        }
        Ok(packed)
    })
}

fn planned_in_blocks(splitter: &dyn Splitter, source: &RangeSource, size: u64) -> Result<Vec<Bytes>> {
    let (mut planning, mut packed) = (splitter.planning(source, size)?, Vec::new());
    while !planning.is_done() {
        for task in planning.tasks() {
            planning.submit(&splitter.run_task(source, &task)?)?;
        }
    }
    for range in planning.finish()? {
        packed.extend(splitter.split_range(source, &range)?.iter().map(|fragment| fragment.pack().unwrap()));
    }
    Ok(packed)
}
