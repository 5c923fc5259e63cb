//! MariaDB's GTID and bookkeeping events.

use nom::Parser;
use nom::combinator::{cond, opt, verify};
use nom::multi::count;

use super::{Header, XaId};
use crate::gtid::MariaGtid;
use crate::macros::{into_owned, wire_flags};
use crate::wire::{Parsed, Put, array, ensure, le_u8, le_u32, le_u64, prefixed};
use crate::{Bytes, Error, Result};

/// A shorter GTID body is padded with zeros, so that a `BEGIN` can take its place.
const LEAST_GTID_LEN: usize = 19;
const COUNT_BITS: u32 = 28;

wire_flags! {
    /// The flags of a [`MariaGtidEvent`].
    MariaGtidFlags(u8) {
        /** One statement follows, and no commit. */ STANDALONE = 1,
        /** It has a `commit_id`. */ GROUP_COMMIT = 2,
        /** It can be rolled back. */ TRANSACTIONAL = 4,
        /** It may be applied in parallel. */ ALLOW_PARALLEL = 8,
        /** It waited for a row lock. */ WAITED = 16,
        /** It holds DDL. */ DDL = 32,
        /** It ends in `XA PREPARE`, and has an `xa_id`. */ PREPARED_XA = 64,
        /** It is an `XA COMMIT` or `XA ROLLBACK`, and has an `xa_id`. */ COMPLETED_XA = 128,
    }
}

wire_flags! {
    /// The later flags of a [`MariaGtidEvent`].
    MariaGtidExtraFlags(u8) {
        /** It has `extra_engines`. */ MULTI_ENGINE = 1,
        /** It starts a two-phase `ALTER`. */ START_ALTER = 2,
        /** It commits one, and has an `alter_sequence`. */ COMMIT_ALTER = 4,
        /** It rolls one back, and has an `alter_sequence`. */ ROLLBACK_ALTER = 8,
        /** It has a `thread_id`. */ THREAD_ID = 16,
    }
}

/// The start of a MariaDB transaction, in place of `BEGIN`. The flags say which optional fields it
/// has, and must agree with them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MariaGtidEvent<'a> {
    /// The replication domain.
    pub domain: u32,
    /// The sequence number.
    pub sequence: u64,
    /// The flags.
    pub flags: MariaGtidFlags,
    /// Shared by transactions that committed together.
    pub commit_id: Option<u64>,
    /// The XA transaction.
    pub xa_id: Option<XaId<'a>>,
    /// The later flags.
    pub extra_flags: MariaGtidExtraFlags,
    /// How many storage engines took part besides the first.
    pub extra_engines: Option<u8>,
    /// The sequence number of the `ALTER` that it ends.
    pub alter_sequence: Option<u64>,
    /// The connection that ran it.
    pub thread_id: Option<u32>,
}

into_owned!(MariaGtidEvent {} optional { xa_id } plain { domain, sequence, flags, commit_id, extra_flags, extra_engines, alter_sequence, thread_id });

impl<'a> MariaGtidEvent<'a> {
    /// An event with no flags.
    pub fn new(domain: u32, sequence: u64) -> Self {
        Self { domain, sequence, ..Self::default() }
    }

    /// The GTID, whose server id is in the event's header.
    pub fn gtid(&self, header: &Header) -> MariaGtid {
        MariaGtid::new(self.domain, header.server_id, self.sequence)
    }

    /// Whether the flags announce a commit id, an XA id, engines, an `ALTER` and a thread.
    #[inline]
    fn announced(&self) -> [bool; 5] {
        let (flags, extra) = (self.flags.0, self.extra_flags.0);
        [flags & 2, flags & 0xc0, extra & 1, extra & 0x0c, extra & 16].map(|bits| bits != 0)
    }

    #[inline]
    pub(super) fn parse(body: &'a [u8]) -> Parsed<'a, Self> {
        ensure(body.len() >= LEAST_GTID_LEN, "a GTID is shorter than 19 bytes")?;
        let (input, (sequence, domain, flags)) = (le_u64, le_u32, le_u8).parse(body)?;
        let mut event = Self { flags: MariaGtidFlags(flags), ..Self::new(domain, sequence) };
        let [commit, xa, ..] = event.announced();
        let (input, (commit_id, xa_id, extra)) = (
            cond(commit, le_u64),
            cond(xa, |input| XaId::parse(input, 1)),
            opt(verify(le_u8, |&bits| bits != 0)),
        )
            .parse(input)?;
        (event.commit_id, event.xa_id, event.extra_flags) =
            (commit_id, xa_id, MariaGtidExtraFlags(extra.unwrap_or(0)));
        let [.., engines, alter, thread] = event.announced();
        let (input, later) =
            (cond(engines, le_u8), cond(alter, le_u64), cond(thread, le_u32)).parse(input)?;
        (event.extra_engines, event.alter_sequence, event.thread_id) = later;
        let only_padding = body.len() == LEAST_GTID_LEN && input.iter().all(|&byte| byte == 0);
        Ok((if only_padding { &[] } else { input }, event))
    }

    pub(super) fn encode(&self, trailing_len: usize, out: &mut Vec<u8>) -> Result<()> {
        let Self { commit_id, xa_id, extra_engines, alter_sequence, thread_id, .. } = self;
        let present = [
            commit_id.is_some(),
            xa_id.is_some(),
            extra_engines.is_some(),
            alter_sequence.is_some(),
            thread_id.is_some(),
        ];
        if present != self.announced() {
            return Err(Error::invalid("the flags disagree with the fields that are set"));
        }
        let least_end = out.len() + LEAST_GTID_LEN.saturating_sub(trailing_len);
        out.put_u64(self.sequence);
        out.put_u32(self.domain);
        out.put_u8(self.flags.0);
        commit_id.iter().for_each(|&id| out.put_u64(id));
        xa_id.iter().try_for_each(|id| id.encode(1, out))?;
        out.extend(Some(self.extra_flags.0).filter(|&bits| bits != 0));
        out.extend(extra_engines);
        alter_sequence.iter().for_each(|&sequence| out.put_u64(sequence));
        thread_id.iter().for_each(|&id| out.put_u32(id));
        out.resize(out.len().max(least_end), 0);
        Ok(())
    }
}

/// The last GTID of each domain and server in all earlier files, near the start of each log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GtidListEvent {
    /// The GTIDs. Within a domain, the latest comes last.
    pub gtids: Vec<MariaGtid>,
    /// Four bits that streams use: 1 for an `UNTIL` that is reached, 2 for ignored GTIDs.
    pub flags: u8,
    /// It was read empty, and without the two zeros that servers add to an empty list.
    unpadded: bool,
}

impl GtidListEvent {
    /// An event with these GTIDs.
    pub fn new(gtids: Vec<MariaGtid>) -> Self {
        Self { gtids, ..Self::default() }
    }

    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, word) = le_u32(input)?;
        let gtid = (le_u32, le_u32, le_u64)
            .map(|(domain, server, sequence)| MariaGtid::new(domain, server, sequence));
        let (input, gtids) = count(gtid, (word & ((1 << COUNT_BITS) - 1)) as usize).parse(input)?;
        let after_padding = input.strip_prefix(&[0, 0]).filter(|_| gtids.is_empty());
        let unpadded = gtids.is_empty() && after_padding.is_none();
        Ok((
            after_padding.unwrap_or(input),
            Self { gtids, flags: (word >> COUNT_BITS) as u8, unpadded },
        ))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        if self.gtids.len() >> COUNT_BITS != 0 {
            return Err(Error::invalid("the list is too long"));
        }
        out.put_checked(
            u64::from(self.flags) << COUNT_BITS | self.gtids.len() as u64,
            4,
            "the list's flags",
        )?;
        for gtid in &self.gtids {
            out.put_u32(gtid.domain);
            out.put_u32(gtid.server_id);
            out.put_u64(gtid.sequence);
        }
        if self.gtids.is_empty() && !self.unpadded {
            out.put_u16(0);
        }
        Ok(())
    }
}

/// The oldest file that crash recovery needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BinlogCheckpointEvent<'a> {
    /// The file's name.
    pub file: Bytes<'a>,
}

into_owned!(BinlogCheckpointEvent { file } plain {});

impl<'a> BinlogCheckpointEvent<'a> {
    /// A checkpoint at this file.
    pub fn new(file: impl Into<Bytes<'a>>) -> Self {
        Self { file: file.into() }
    }

    pub(super) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        prefixed(input, 4).map(|(input, file)| (input, Self::new(file)))
    }
}

/// In a file, the events after it are encrypted. In a stream it is ignorable, and they are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StartEncryptionEvent {
    /// 1.
    pub scheme: u8,
    /// The version of the key.
    pub key_version: u32,
    /// The start of each event's initialisation vector.
    pub nonce: [u8; 12],
}

impl StartEncryptionEvent {
    /// An event of scheme 1.
    pub fn new(key_version: u32, nonce: [u8; 12]) -> Self {
        Self { scheme: 1, key_version, nonce }
    }

    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        (le_u8, le_u32, array)
            .map(|(scheme, key_version, nonce)| Self { scheme, key_version, nonce })
            .parse(input)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.put_u8(self.scheme);
        out.put_u32(self.key_version);
        out.put(&self.nonce);
    }
}
