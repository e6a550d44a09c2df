//! Splits content that is at hand into one table.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::collect::Holding;
use super::driver::{Driver, Setup};
use super::reader::BlockReader;
use super::scanner::{LineCounter, Window};
use crate::content::Content;
use crate::error::{Error, Result};
use crate::fragment::{Origin, Rows, Table, Wrapper};
use crate::interrupt;

/// Threads are started for each step, and interrupts are checked between steps. So steps grow while they are quick.
const QUICK_STEP: Duration = Duration::from_millis(10);
const MOST_WINDOWS_PER_STEP: u32 = 8;
/// The default of `max_decoded` here, where all the decoded bytes are held.
const MAX_DECODED: u64 = 4 << 30;

/// Inlined, so that the setup is built in the driver and not copied there.
#[inline(always)]
pub(crate) fn split<T: From<Table>>(setup: Setup, content: &Content) -> Result<T> {
    drive(&mut Driver::new(setup, Holding::Nothing), content)
}

fn drive<T: From<Table>>(driver: &mut Driver, content: &Content) -> Result<T> {
    let decoded = content.guarded(|| match driver.setup.decoding.applies_to(content, true) {
        Some(true) => decode(driver, content).map(Some),
        _ => scan(driver, content).map(|()| None),
    });
    let bytes = decoded.map_err(|error| content.label.add_path(error))?.unwrap_or_else(|| content.bytes.clone());
    Ok(driver.whole_table(Origin::new(&content.label, driver.setup.format), bytes).into())
}

/// The rows of bytes from inside some content, up to any error, whose line is not known.
pub(crate) fn rows_until_error(setup: Setup, wrapper: Option<Arc<Wrapper>>, bytes: &[u8]) -> (Rows, Result<()>) {
    let mut driver = Driver::new(setup, Holding::Nothing);
    driver.set_wrapper(wrapper);
    let outcome = scan_all(&mut driver, bytes);
    (driver.into_rows(Window { bytes, base: 0 }), outcome)
}

/// The rows of a whole content that needs no decoding.
pub(super) fn rows_of_content(setup: Setup, content: &[u8]) -> Result<Rows> {
    let mut driver = Driver::new(setup, Holding::Nothing);
    scan(&mut driver, content)?;
    Ok(driver.into_rows(Window { bytes: content, base: 0 }))
}

fn scan(driver: &mut Driver, content: &[u8]) -> Result<()> {
    let window = Window { bytes: content, base: 0 };
    scan_all(driver, content).map_err(|error| driver.place(error, window, &mut LineCounter::default()))
}

fn scan_all(driver: &mut Driver, content: &[u8]) -> Result<()> {
    let window = Window { bytes: content, base: 0 };
    // A short first step shows how many rows to expect, before growing the columns becomes costly.
    let sample = Window { bytes: &content[..content.len().min(driver.setup.common.tuning.chunk as usize)], base: 0 };
    let mut outcome = driver.advance(sample, sample.end() == window.end());
    if let Ok(false) = outcome {
        driver.forecast(window.end());
    }
    let longest = driver.setup.common.tuning.window.saturating_mul(MOST_WINDOWS_PER_STEP);
    while let Ok(false) = outcome {
        let started = Instant::now();
        outcome = interrupt::check().and_then(|()| driver.advance(window, true));
        let step = &mut driver.setup.common.tuning.window;
        if started.elapsed() < QUICK_STEP {
            *step = longest.min(step.saturating_mul(4));
        }
    }
    outcome.map(drop)
}

/// Scans the content while it is decoded, and gives the decoded bytes.
fn decode(driver: &mut Driver, content: &Content) -> Result<Bytes> {
    driver.setup.common.max_decoded.get_or_insert(MAX_DECODED);
    let (mut reader, _) = BlockReader::new(content.into(), driver.setup.decoding, &driver.setup.common);
    let mut decoded = Vec::new();
    loop {
        let mut room = Ok(());
        let end = reader.read(|arrival| {
            if room.is_ok() {
                room = append(&mut decoded, arrival.bytes());
            }
        });
        driver.set_encoding(reader.encoding());
        driver.setup.common.threads = reader.scan_threads();
        let end = if room.is_err() { Some(room) } else { end };
        let (window, is_last) = (Window { bytes: &decoded, base: 0 }, matches!(end, Some(Ok(()))));
        let mut outcome = Ok(false);
        while matches!(outcome, Ok(false)) && (is_last || driver.scanned < window.end()) {
            outcome = driver.advance(window, is_last);
        }
        match outcome.and_then(|_| end.transpose()) {
            Ok(None) => {}
            Ok(Some(())) => break,
            Err(error) => return Err(driver.place(error, window, &mut LineCounter::default())),
        }
    }
    decoded.shrink_to_fit();
    Ok(decoded.into())
}

fn append(decoded: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    if decoded.try_reserve(bytes.len()).is_err() {
        let error = Error::limit(decoded.len() as u64, "the decoded content does not fit in memory");
        return Err(error.with_hint("stream() needs no room for it all"));
    }
    decoded.extend_from_slice(bytes);
    Ok(())
}
