//! `fragmenta merge`.

use std::io::Write;

use fragmenta::folder::Folder;
use fragmenta::{OutputOptions, Result};

use crate::args::MergeArgs;
use crate::progress::Progress;
use crate::{input, output, signals};

pub(crate) fn run(args: MergeArgs) -> Result<()> {
    let folder = Folder::open(&args.inputs[0])?
        .edited(args.edited)
        .skip_missing(args.skip_missing)
        .framing(args.framing())
        .threads(args.threads);
    write_file(&args, Some(folder.size()), |out| folder.merge_to(out))
}

/// Lets `fill` write to the output file, which appears whole or not at all, or else to standard output.
fn write_file(
    args: &MergeArgs,
    size: Option<u64>,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let Some(path) = args.output.as_ref().filter(|path| path.as_os_str() != "-") else {
        return fill(&mut Progress::new(size, true).watch(output::stdout()?)).map_err(output::blame("stdout"));
    };
    signals::defer();
    let options = OutputOptions::new().replace(args.folder.force).sync(args.folder.sync);
    let mut file = options.mode(input::mode(&args.inputs, path)).create(path)?;
    fill(&mut Progress::new(size, false).watch(&mut file)).map_err(output::blame(path))?;
    file.commit()
}
