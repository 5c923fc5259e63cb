//! `binlog sql`.

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args) -> Outcome {
    Err(Failure::Usage("this command is not written yet".into()))
}
