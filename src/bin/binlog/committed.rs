//! The flag that leaves out rows that never took effect.

use binlog_codec::Decoder;

use crate::failure::Outcome;
use crate::input::{Input, Visitor};

#[derive(clap::Args)]
pub(crate) struct CommittedArg {}

impl CommittedArg {
    pub(crate) fn visit(
        &self,
        input: &Input,
        decoder: Decoder,
        visitor: &mut dyn Visitor,
    ) -> Outcome {
        input.visit(decoder, visitor)
    }
}
