//! Where a reader's bytes come from.

use std::io::{self, Read};

use crate::window::Window;
use crate::{Error, Result};

/// The input of a [`Reader`](crate::Reader): a [`Slice`], a [`Stream`] or an [`Owned`] chunk.
pub trait Source: sealed::Buffer {}

pub(super) mod sealed {
    pub trait Buffer {
        /// What has arrived and is not consumed.
        fn bytes(&self) -> &[u8];

        fn consume(&mut self, length: usize);

        /// Waits for `wanted` bytes, or the end of the input.
        fn fill(&mut self, wanted: usize) -> crate::Result<()>;
    }
}

/// A log in memory, which events borrow from.
#[derive(Clone, Debug)]
pub struct Slice<'a> {
    pub(super) whole: &'a [u8],
    pub(super) rest: &'a [u8],
}

impl Source for Slice<'_> {}

impl sealed::Buffer for Slice<'_> {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.rest
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.rest = &self.rest[length..];
    }

    #[inline]
    fn fill(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
}

/// An [`io::Read`] with a buffer, which grows to the largest event.
#[derive(Debug)]
pub struct Stream<R> {
    pub(super) inner: R,
    pub(super) window: Window,
}

impl<R: Read> Source for Stream<R> {}

impl<R: Read> sealed::Buffer for Stream<R> {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.window.bytes()
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.window.consume(length);
    }

    fn fill(&mut self, wanted: usize) -> Result<()> {
        self.window.fill(wanted, |out| {
            loop {
                match self.inner.read(out) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    read => return Ok(read?),
                }
            }
        })
    }
}

/// A [chunk](crate::Reader::chunks) that was read from a stream.
#[derive(Debug)]
pub struct Owned {
    pub(super) window: Window,
    /// Why the stream ends here, if it was not by itself.
    pub(super) failure: Option<Error>,
}

impl Source for Owned {}

impl sealed::Buffer for Owned {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.window.bytes()
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.window.consume(length);
    }

    fn fill(&mut self, wanted: usize) -> Result<()> {
        self.failure.clone().filter(|_| self.bytes().len() < wanted).map_or(Ok(()), Err)
    }
}
