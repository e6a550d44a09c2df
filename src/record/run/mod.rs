//! Runs a partitioning or a conversion.
//!
//! A `plan` says whether records are copied, and what their schema or shape is, for which `infer` may take a first pass.
//! An `attempt` then makes one `pass` over the inputs. Threads take its records through the `pipeline`, and `route` puts
//! them in their groups.

mod attempt;
mod infer;
mod pass;
mod pieces;
mod pipeline;
mod plan;
mod route;
mod unmatched;

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use self::attempt::{Destination, run};
pub(super) use self::pass::{Job, Pass};
pub use self::pieces::Reading;
#[cfg(feature = "arrow")]
pub(super) use self::{
    attempt::judge_rejects,
    pipeline::{Pipeline, Scratch},
    plan::Plan,
    route::route,
};
use super::format::{RecordFormat, extension};
use super::input::Input;
use super::options::Partition;
use super::sources::Sources;
use super::summary::{PartitionSummary, Partitioned};
use crate::content::decode::Compression;
use crate::error::{Error, Result};
use crate::fragment::{Fragment, Table};
use crate::output::OutputOptions;
use crate::store::folder::Writer;
use crate::threads::{thread_count, try_in_order};

impl Partition {
    /// Gives the outputs as fragments, which are all in memory.
    ///
    /// # Errors
    /// If an option is bad, an input is broken or passes a limit, a path matches no record, or a record is bad and
    /// there are no [`rejects`](Self::rejects). With those, if every record is bad or more than
    /// [`max_rejects`](Self::max_rejects) are.
    pub fn split(&self, sources: impl Into<Sources>) -> Result<Partitioned> {
        if self.compress.is_some() && self.to != Some(RecordFormat::Parquet) {
            return Err(Error::option("compress", "is for files, and these outputs stay in memory"));
        }
        let sources = sources.into();
        let provenance = sources.inputs().as_provenance();
        let (summary, mut bodies) = run(self.clone(), sources, Destination::Memory)?;
        let listing = &summary.listing;
        let fragments = listing.entries.iter().enumerate().map(|(index, entry)| {
            Fragment::from_attributes(std::mem::take(&mut bodies[entry.serial]), listing.attributes(index), 0)
                .map(|fragment| fragment.with_provenance(provenance))
        });
        Ok(Partitioned { fragments: fragments.collect::<Result<_>>()?, summary })
    }

    /// Writes a new folder as Hive lays it out: `state=NY/part-000000.csv`. It appears whole or not at all. Memory and
    /// open files do not grow with the input. Of `folder`'s options, `threads` does not apply.
    ///
    /// # Errors
    /// As [`split`](Self::split), and if the folder's place is taken or writing fails.
    pub fn write(&self, sources: impl Into<Sources>, folder: &Writer) -> Result<PartitionSummary> {
        let (folder, compress) = folder.take_compression();
        let options = Self { compress: self.compress.or(compress), ..self.clone() }.named_by_template()?;
        Ok(run(options, sources.into(), Destination::NewFolder(&folder))?.0)
    }

    /// Adds files to a Hive layout that other runs may be adding to, each with a [`prefix`](Self::prefix) of its own.
    /// The same input gives the same files, and each appears whole, so to run again changes nothing.
    ///
    /// # Errors
    /// As [`split`](Self::split), and if writing fails or one of the files, or that of the
    /// rejects, is there with other bytes.
    pub fn append(&self, sources: impl Into<Sources>, folder: impl AsRef<Path>) -> Result<PartitionSummary> {
        Ok(run(self.clone().named_by_template()?, sources.into(), Destination::SharedFolder(folder.as_ref()))?.0)
    }

    /// Writes all the records to `target` as one document, in flat memory. The default format is JSON Lines.
    ///
    /// ```
    /// let mut lines = Vec::new();
    /// fragmenta::record::Partition::new().convert(fragmenta::Content::from("id;city\n7;Oslo\n"), &mut lines)?;
    /// assert_eq!(lines, b"{\"id\":\"7\",\"city\":\"Oslo\"}\n");
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`split`](Self::split), and if writing fails or an option asks for several outputs.
    pub fn convert(&self, sources: impl Into<Sources>, mut target: impl Write + Send) -> Result<PartitionSummary> {
        self.clone().convert_into(sources.into(), Destination::Stream(&mut target))
    }

    /// As [`convert`](Self::convert), into a file that appears whole or not at all. Unless options say otherwise, its
    /// name gives the format and the compression, as in `orders.csv.gz`.
    ///
    /// # Errors
    /// As [`convert`](Self::convert), and if the file cannot be made.
    pub fn convert_to_file(
        &self,
        sources: impl Into<Sources>,
        path: impl AsRef<Path>,
        options: OutputOptions,
    ) -> Result<PartitionSummary> {
        let named = self.clone().named_by(&path.as_ref().file_name().unwrap_or_default().to_string_lossy())?;
        named.convert_into(sources.into(), Destination::File(path.as_ref(), options))
    }

    fn named_by_template(self) -> Result<Self> {
        match self.name.as_ref().map(|template| template.text.clone()) {
            // Rows that keep their bytes may have tabs.
            Some(name) if extension(Some(&name)).is_some_and(|extension| extension == "tsv") => {
                Ok(Self { compress: self.compress.or(Compression::split_suffix(&name).1), ..self })
            }
            Some(name) => self.named_by(&name),
            None => Ok(self),
        }
    }

    /// With the format and the compression that a file's name gives, unless options do.
    fn named_by(self, name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let to = match extension(Some(&name)).as_deref() {
            Some("tsv") if self.to.is_none() => {
                return Err(Error::option("to", "CSV is written with commas, and the file's name says tabs"));
            }
            Some("parquet") if Compression::split_suffix(&name).1.is_some() => {
                return Err(Error::option(
                    "compress",
                    "Parquet is compressed within the file, so its name ends in .parquet",
                ));
            }
            extension => self.to.or_else(|| RecordFormat::named(extension?)),
        };
        Ok(Self { to, compress: self.compress.or(Compression::split_suffix(&name).1), ..self })
    }

    fn convert_into(self, sources: Sources, destination: Destination) -> Result<PartitionSummary> {
        self.check_one_output()?;
        let to = self.to.unwrap_or(RecordFormat::JsonLines);
        Ok(PartitionSummary { is_conversion: true, ..run(self.to(to), sources, destination)?.0 })
    }

    pub(super) fn check_one_output(&self) -> Result<()> {
        let several = [
            ("by", !self.keys.is_empty()),
            ("name", self.name.is_some()),
            ("batch", self.batch < u64::MAX),
            ("max_size", self.max_size < u64::MAX),
        ];
        match several.into_iter().find(|&(_, is_given)| is_given) {
            Some((option, _)) => Err(Error::option(option, "makes several outputs, and a conversion has one")),
            None => Ok(()),
        }
    }
}

/// Has `work` done for the table's jobs on all cores, and `commit` for each of them in order.
pub(super) fn in_parallel<W: Default + Send>(
    options: &Partition,
    table: &Table,
    jobs: &[Job],
    work: impl Fn(Range<usize>, &mut W) -> Result<()> + Sync,
    mut commit: impl FnMut(&Job, &mut W) -> Result<()> + Send,
) -> Result<()> {
    let outcome = try_in_order(
        thread_count(options.threads),
        jobs.len(),
        |job, workspace| work(jobs[job].rows.clone(), workspace),
        |job, workspace| commit(&jobs[job], workspace),
    );
    crate::content::check_mapped(&table.bytes).and(outcome)
}
