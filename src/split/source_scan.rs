//! A scan that reads its own input.

use super::driver::Setup;
use super::reader::BlockReader;
use super::scan::Scan;
use super::stream::{Producer, Stream, Stretch};
use crate::content::decode::Decoding;
use crate::content::{Content, Inputs, Source, SourceKind};
use crate::error::{Error, Message, Result};
use crate::fragment::Table;

struct SourceScan {
    scan: Scan,
    /// `None` for content that is scanned where it lies.
    reader: Option<BlockReader>,
}

impl Stream {
    pub(crate) fn scanning(setup: Setup, source: Source) -> Self {
        let (source_len, threads) = (source.content().map(|content| content.len() as u64), setup.common.threads);
        // A file that fails its check is not read, and fails again at the first step.
        let needs_decoding =
            |content: &Content| content.check().is_ok() && setup.decoding.applies_to(content, true) == Some(true);
        let producer = match source.0 {
            SourceKind::Content(content) if !needs_decoding(&content) => {
                SourceScan { scan: Scan::over(setup, content), reader: None }
            }
            kind => {
                let (reader, label) = BlockReader::new(Source(kind), setup.decoding, &setup.common);
                let reader = Some(reader);
                SourceScan { scan: Scan::new(Setup { decoding: Decoding::Nothing, ..setup }, label), reader }
            }
        };
        Self::new(producer, source_len, threads)
    }
}

impl Producer for SourceScan {
    fn next_stretch(&mut self) -> Option<Result<Stretch>> {
        loop {
            if let Some(stretch) = self.scan.next_stretch() {
                return Some(stretch);
            }
            let (reader, buffer) = self.reader.as_mut().zip(self.scan.open_buffer())?;
            buffer.give_back_piece();
            let end = reader.read(|arrival| buffer.receive(arrival));
            buffer.end = buffer.end.take().or(end);
            buffer.encoding = reader.encoding();
            self.scan.set_threads(reader.scan_threads());
        }
    }

    fn position(&self) -> u64 {
        self.scan.position()
    }

    fn source_position(&self) -> u64 {
        self.reader.as_ref().map_or_else(|| self.position(), BlockReader::source_position)
    }

    fn notes(&self) -> Vec<Message> {
        self.scan.notes()
    }

    fn inputs(&mut self) -> Inputs {
        self.scan.inputs()
    }

    fn copies(&self) -> bool {
        self.reader.is_some()
    }

    fn locator(&self, table: &Table) -> super::Locator {
        self.scan.locator(table)
    }

    fn place(&mut self, table: &Table, error: Error) -> Error {
        self.scan.place(table, error)
    }
}
