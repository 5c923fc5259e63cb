//! Records that are written forwards and read backwards.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use crate::wire::Put;
use crate::{Error, Result};

const BLOCK_SIZE: usize = 1 << 20;

/// All but the last block are in a temporary file. Each record ends with its length.
#[derive(Debug, Default)]
pub(super) struct Stack {
    file: Option<File>,
    /// Where each block in the file ends.
    index: Vec<u64>,
    block: Vec<u8>,
}

impl Stack {
    /// Adds what `fill` appends.
    pub(super) fn push(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.block.len();
        fill(&mut self.block);
        self.block.put_u64((self.block.len() - start) as u64);
        if self.block.len() >= BLOCK_SIZE {
            let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
            let file = self.file.insert(file);
            let start = file.seek(SeekFrom::Start(self.index.last().copied().unwrap_or(0)))?;
            file.write_all(&self.block)?;
            self.index.push(start + self.block.len() as u64);
            self.block.clear();
        }
        Ok(())
    }

    /// Gives `visit` every record, the last first.
    pub(super) fn unwind(&mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        unwind_block(&self.block, &mut visit)?;
        let Some(file) = &mut self.file else { return Ok(()) };
        let mut block = Vec::new();
        for (number, &end) in self.index.iter().enumerate().rev() {
            let start = number.checked_sub(1).map_or(0, |before| self.index[before]);
            file.seek(SeekFrom::Start(start))?;
            block.resize((end - start) as usize, 0);
            file.read_exact(&mut block)?;
            unwind_block(&block, &mut visit)?;
        }
        Ok(())
    }
}

fn unwind_block(mut block: &[u8], visit: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    while let Some((rest, length)) = block.split_last_chunk() {
        let start = rest.len().checked_sub(u64::from_le_bytes(*length) as usize);
        let record;
        (block, record) = rest.split_at(start.ok_or_else(damaged)?);
        visit(record)?;
    }
    Ok(())
}

pub(super) fn damaged() -> Error {
    Error::malformed("the temporary file does not hold what was written to it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_records_back_in_reverse_across_blocks() {
        let sizes = [0, 5, BLOCK_SIZE - 20, 3, 2 * BLOCK_SIZE, 7, 0];
        let mut stack = Stack::default();
        for size in sizes {
            stack.push(|out| out.put(&vec![size as u8; size])).unwrap();
        }
        assert!(stack.index.len() > 1);
        let mut expected = sizes.to_vec();
        let check = |record: &[u8]| {
            let size = expected.pop().unwrap();
            assert!(record == vec![size as u8; size]);
            Ok(())
        };
        stack.unwind(check).unwrap();
        assert!(expected.is_empty());
    }
}
