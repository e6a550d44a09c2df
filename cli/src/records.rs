//! What `partition` and `convert` share: their inputs, the options that are read from files, and the summary.

use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::{StringValueParser, TypedValueParser};
use clap::{Arg, Args};
use fragmenta::record::{BadRecords, Partition, PartitionSummary, Sources};
use fragmenta::{Error, OutputOptions, Result, Source};

use crate::options::with_parser;
use crate::progress::Progress;
use crate::{input, output, spelling, values};

#[derive(Args)]
pub(crate) struct RecordArgs {
    /// The files of records, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Logs: a file of named patterns, with NAME PATTERN on each line
    #[arg(long, value_name = "FILE", hide_short_help = true, help_heading = "Input")]
    grok_patterns: Vec<PathBuf>,
    /// An Avro schema that every record must fit: a file, or the JSON itself
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    schema: Option<PathBuf>,
    /// Set bad records aside in this file, and go on
    ///
    /// Their reasons go to FILE.reasons.
    #[arg(long, value_name = "FILE", value_parser = values::output(), help_heading = "Output")]
    rejects: Option<PathBuf>,
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|error| Error::from(error).in_file(path))
}

/// Lets `--by` and `--select` take several paths, and keeps the flags that few people need out of `-h`.
pub(crate) fn adjust_flag(flag: Arg) -> Arg {
    if let Some(option) = ["by", "select"].into_iter().find(|option| flag.get_id() == option) {
        let pair = StringValueParser::new().try_map(|text| key(&text).map(|(name, path)| name + "=" + &path));
        let help = format!("{}; a field's name alone will do", flag.get_help().unwrap_or_default());
        with_parser(flag, option, pair).num_args(1..).help(help).long_help(None)
    } else if flag.get_id() == "depth" || flag.get_help_heading() == Some("CSV input") {
        flag.hide_short_help(true)
    } else {
        flag
    }
}

/// A chain of names is called after the last of them.
fn key(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').filter(|(name, _)| !name.contains(['/', '(', '['])) {
        Some((name, path)) => Ok((name.trim().into(), path.into())),
        None if text.contains(['=', '<', '>', '(', '[', '*', '\'', '"']) => Err("needs a name, as in day=PATH"),
        None => Ok((text.rsplit('/').next().unwrap_or(text).trim().into(), text.into())),
    }
}

impl RecordArgs {
    pub fn sources(&self, open: impl Fn(&Path) -> Result<Source> + Clone + Send + Sync + 'static) -> Result<Sources> {
        self.files.iter().try_fold(Sources::new(), |sources, file| match input::is_stdin(file) {
            true => Ok(sources.with(open(file)?)),
            false => Ok(sources.with_file(file, open.clone())),
        })
    }

    /// Adds these arguments to `partition`, lets `work` run it under a progress bar, and tells the summary.
    pub fn run(
        &self,
        mut partition: Partition,
        (rejects_options, prints): (OutputOptions, bool),
        work: impl FnOnce(&Partition) -> Result<PartitionSummary>,
    ) -> Result<()> {
        if let Some(schema) = &self.schema {
            let inline = schema.to_str().filter(|text| text.trim_start().starts_with('{'));
            partition = partition.schema(&inline.map_or_else(|| read(schema), |text| Ok(text.into()))?)?;
        }
        for file in &self.grok_patterns {
            partition = partition.grok_patterns(&read(file)?)?;
        }
        if let Some(path) = &self.rejects {
            partition = partition.rejects(BadRecords::File(path.clone(), rejects_options));
        }
        let bar = Progress::new(self.files.iter().map(|file| input::size(file)).sum(), prints);
        partition = partition.on_progress(move |so_far| {
            let doing = if so_far.is_first_pass { "finding the fields of " } else { "" };
            bar.show(so_far.read, || format!("{doing}{} records", so_far.records));
        });
        let summary = work(&partition);
        // The bar goes with it.
        drop(partition);
        let mut summary = summary?;
        spelling::with_flags(&mut summary.notes);
        summary.reasons = summary.reasons.into_iter().map(|reason| reason.spelled(spelling::flag)).collect();
        output::tell(summary);
        Ok(())
    }
}
