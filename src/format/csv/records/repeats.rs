//! Finds where the header comes again among the rows, as it does in files that were joined with `cat`.

use crate::fragment::{Rows, Table};
use crate::split::scanner::UTF8_MARK;

#[derive(Default)]
pub(super) struct RepeatedHeaders {
    /// The header's rows, without their line ends. There are none if a row could equal the header by chance.
    rows: Vec<Vec<u8>>,
    /// How many of them have just come again.
    matched: usize,
    pub count: u64,
}

fn bare(row: &[u8]) -> &[u8] {
    let row = row.strip_prefix(UTF8_MARK).unwrap_or(row);
    let row = row.strip_suffix(b"\n").unwrap_or(row);
    row.strip_suffix(b"\r").unwrap_or(row)
}

impl RepeatedHeaders {
    pub fn new(header: &[Vec<u8>], columns: usize) -> Self {
        Self { rows: header.iter().filter(|_| columns >= 2).map(|row| bare(row).into()).collect(), ..Self::default() }
    }

    /// Takes the repeated headers out of the table.
    pub fn remove_from(&mut self, table: &mut Table) {
        let Some(first) = self.rows.first() else { return };
        let mut repeats = Vec::new();
        for row in 0..table.len() {
            // The length rules out nearly every row without a look at its bytes.
            let body = table.body(row);
            if self.matched == 0 && body.len().wrapping_sub(first.len()) > UTF8_MARK.len() + "\r\n".len() {
                continue;
            }
            let text = bare(&table.bytes[body]);
            self.matched = if *text == self.rows[self.matched] { self.matched + 1 } else { usize::from(text == first) };
            if self.matched > 0 {
                repeats.push(row);
                self.count += u64::from(self.matched == 1);
                self.matched %= self.rows.len();
            }
        }
        if !repeats.is_empty() {
            let mut kept = Rows::default();
            let rows = (0..table.len()).filter(|row| repeats.binary_search(row).is_err());
            rows.for_each(|row| kept.bodies.push(table.rows.bodies.get(row)));
            table.rows = kept;
        }
    }
}
