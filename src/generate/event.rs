//! Single events of every type.

use super::Generator;
use crate::charset::{Charset, Collation};
use crate::event::*;
use crate::gtid::{Gtid, GtidSet, MariaGtid, Uuid};
use crate::row::Operation;
use crate::{Bytes, Encoder, Result};

impl Generator<'_, '_> {
    /// An event of any type, from any vendor or version, with any values that its format can hold.
    ///
    /// The server decides only its tables and format descriptions. For events that make sense
    /// together, use [`log`](Self::log).
    ///
    /// # Errors
    /// If the server is too old for the types of [`table`](Self::table).
    pub fn event(&mut self) -> Result<Event<'static>> {
        let body = match self.up_to(7) {
            0 => self.control_body(),
            1 => self.transaction_body(),
            2 => self.statement_body()?,
            3 => self.load_body()?,
            4 | 5 => self.rows_event()?.into(),
            6 => self.wrapper_body()?,
            _ => self.row_context_body()?,
        };
        let mut event = Event::new(body);
        event.header.timestamp = self.any();
        event.header.server_id = self.any();
        // At 0, MariaDB's heartbeat has another layout.
        event.header.log_pos = self.any::<u32>().max(1);
        Ok(event)
    }

    fn field(&mut self, most: usize) -> Bytes<'static> {
        self.bytes(most).into()
    }

    fn data(&mut self) -> Bytes<'static> {
        self.field(usize::MAX)
    }

    fn word(&mut self) -> Bytes<'static> {
        self.name(Charset::UTF8MB3, 1).into()
    }

    fn control_body(&mut self) -> Body<'static> {
        match self.up_to(11) {
            0 => StopEvent.into(),
            1 => {
                let checksum = self.pick(&[Checksum::CRC32, Checksum::NONE]);
                let mut event = FormatDescriptionEvent::new(self.server, checksum);
                event.created = self.any();
                event.into()
            }
            2 => StartV3Event { created: self.any(), ..StartV3Event::new("4.1.22-log") }.into(),
            3 => RotateEvent { file: self.word(), position: self.bits(64) }.into(),
            4 => IncidentEvent::new(self.field(255)).into(),
            5 => HeartbeatEvent::new(self.word()).into(),
            6 => HeartbeatV2Event::new(self.word(), self.bits(64)).into(),
            7 => IgnorableEvent::new(self.data()).into(),
            8 => BinlogCheckpointEvent::new(self.word()).into(),
            9 => StartEncryptionEvent::new(self.any(), self.any()).into(),
            10 => LargeTransactionEvent::new(self.bits(64), EventType::XID).into(),
            _ => UnknownEvent::new(EventType(self.pick(&[100, 158, 255])), self.data()).into(),
        }
    }

    fn transaction_body(&mut self) -> Body<'static> {
        match self.up_to(10) {
            0 => XidEvent::new(self.bits(64)).into(),
            1..=3 => self.gtid_event().into(),
            4 => PreviousGtidsEvent::new(self.gtid_set()).into(),
            5 | 6 => self.maria_gtid_event().into(),
            7 => GtidListEvent::new(
                self.several(4, |it| MariaGtid::new(it.any(), it.any(), it.bits(64))),
            )
            .into(),
            8 => XaPrepareEvent { id: self.xa_id(), one_phase: self.any() }.into(),
            9 => {
                let mut event = TransactionContextEvent::new(Uuid(self.any()).to_string());
                (event.thread_id, event.gtid_specified) = self.any();
                event.snapshot = self.gtid_set();
                event.write_set = self.several(3, |it| it.field(16));
                event.read_set = self.several(3, |it| it.field(16));
                event.into()
            }
            _ => ViewChangeEvent {
                view_id: self.word(),
                sequence_number: self.bits(64),
                certification: self.several(3, |it| (it.field(300), it.data())),
            }
            .into(),
        }
    }

    pub(super) fn gtid(&mut self, may_have_tag: bool) -> Gtid {
        let gtid = Gtid::new(Uuid([self.pick(&[1, 0x7f, 0xff]); 16]), 1 + self.bits(62));
        let tag = self.pick(&["", "", "a", "_tag_9", "the_longest_tag_has_32_character"]);
        tag.parse().ok().filter(|_| may_have_tag).map_or(gtid, |tag| gtid.with_tag(tag))
    }

    fn gtid_set(&mut self) -> GtidSet {
        let may_have_tags = self.any();
        self.several(6, |it| it.gtid(may_have_tags))
    }

    fn gtid_event(&mut self) -> GtidEvent {
        let mut event = GtidEvent::new((!self.one_in(3)).then(|| self.gtid(true)));
        event.flags.set(GtidFlags::MAY_HAVE_STATEMENTS, self.any());
        // Each version added fields at the end.
        let fields = self.up_to(5);
        event.clock = (fields > 0).then(|| LogicalClock {
            last_committed: self.bits(63) as i64,
            sequence_number: self.bits(63) as i64,
        });
        if fields > 1 {
            event.commit_time = Some(self.bits(55));
            event.original_commit_time = self.maybe(|it| it.bits(55));
        }
        event.transaction_length = (fields > 2).then(|| self.bits(64));
        if fields > 3 {
            event.server_version = Some(self.bits(31) as u32);
            event.original_server_version = self.maybe(|it| it.bits(31) as u32);
        }
        event.commit_group_ticket = (fields > 4).then(|| self.bits(64));
        event
    }

    fn maria_gtid_event(&mut self) -> MariaGtidEvent<'static> {
        let (flags, extra) = (self.any::<u8>(), self.any::<u8>() & 0x1f);
        MariaGtidEvent {
            flags: MariaGtidFlags(flags),
            extra_flags: MariaGtidExtraFlags(extra),
            commit_id: (flags & 2 != 0).then(|| self.bits(64)),
            xa_id: (flags & 0xc0 != 0).then(|| self.xa_id()),
            extra_engines: (extra & 1 != 0).then(|| self.any()),
            alter_sequence: (extra & 0x0c != 0).then(|| self.bits(64)),
            thread_id: (extra & 16 != 0).then(|| self.any()),
            ..MariaGtidEvent::new(self.any(), self.bits(64))
        }
    }

    fn xa_id(&mut self) -> XaId<'static> {
        XaId { format_id: self.any(), gtrid: self.field(64), bqual: self.field(64) }
    }

    fn statement_body(&mut self) -> Result<Body<'static>> {
        Ok(match self.up_to(5) {
            0 | 1 => self.query()?.into(),
            2 => {
                let kind = self.pick(&[IntVarKind::INSERT_ID, IntVarKind::LAST_INSERT_ID]);
                IntVarEvent::new(kind, self.bits(64)).into()
            }
            3 => RandEvent::new(self.any()).into(),
            _ => self.user_variable()?.into(),
        })
    }

    fn user_variable(&mut self) -> Result<UserVarEvent<'static>> {
        let value = match self.up_to(5) {
            0 => return Ok(UserVarEvent::new(self.word(), UserValue::Null)),
            1 => UserValue::String(self.data()),
            2 => UserValue::Double(self.double()),
            3 => UserValue::Int(self.bits(64) as i64),
            4 => UserValue::UInt(self.bits(64)),
            _ => UserValue::Decimal(self.any_decimal()?),
        };
        let mut event = UserVarEvent::new(self.word(), value);
        event.collation = Collation(self.any());
        event.type_name = self.maybe(Self::word);
        Ok(event)
    }

    fn query(&mut self) -> Result<QueryEvent<'static>> {
        let mut query = QueryEvent::new(self.word(), self.data());
        (query.thread_id, query.exec_time, query.error_code) = self.any();
        for _ in 0..self.up_to(8) {
            let name = self.word();
            query.status.push(&self.status_variable(&name))?;
        }
        Ok(query)
    }

    fn status_variable<'n>(&mut self, name: &'n [u8]) -> StatusVar<'n> {
        use StatusVar::*;
        let collation = |it: &mut Self| Collation(it.any());
        match self.up_to(24) {
            0 => Flags2(self.any()),
            1 => SqlMode(self.any()),
            2 => OldCatalog(name),
            3 => AutoIncrement(self.any(), self.any()),
            4 => Collations(collation(self), collation(self), collation(self)),
            5 => TimeZone(name),
            6 => Catalog(name),
            7 => TimeNames(self.any()),
            8 => DatabaseCollation(collation(self)),
            9 => TablesToUpdate(self.any()),
            10 => SourceEventSize(self.any()),
            11 => Invoker(name, b"localhost"),
            12 => Databases(vec![name; self.up_to(16)]),
            13 => TooManyDatabases(254),
            14 => Microseconds(self.number(999_999) as u32),
            15 => ExplicitTimestampDefaults(self.pick(&[0, 1])),
            16 => DdlXid(self.any()),
            17 => DefaultUtf8mb4Collation(collation(self)),
            18 => RequirePrimaryKey(self.pick(&[0, 1])),
            19 => DefaultTableEncryption(self.pick(&[0, 1])),
            20 => CascadeTriggers(self.pick(&[0, 1])),
            21 => MariaMicroseconds(self.number(999_999) as u32),
            22 => MariaXid(self.any()),
            23 => {
                let alter = self.maybe(|it| it.bits(64));
                MariaGtidFlags(if alter.is_some() { 4 } else { 2 }, alter)
            }
            _ => MariaCollations(self.several(3, |it| (collation(it), collation(it)))),
        }
    }

    fn load_body(&mut self) -> Result<Body<'static>> {
        let block = LoadBlockEvent::new(self.any(), self.data());
        Ok(match self.up_to(7) {
            0 => Body::BeginLoadQuery(block),
            1 => Body::AppendBlock(block),
            2 => Body::DeleteFile(LoadFileEvent::new(block.file_id)),
            3 => Body::ExecLoad(LoadFileEvent::new(block.file_id)),
            4 => {
                let query = self.query()?;
                let end = self.number(query.statement.len() as u64);
                let clause = self.number(end) as u32..end as u32;
                let mut event = ExecuteLoadQueryEvent::new(query, block.file_id, clause);
                event.duplicates = Duplicates(self.pick(&[0, 1, 2]));
                event.into()
            }
            5 => self.old_load(1).narrowed().into(),
            form => {
                let mut event = self.old_load(255);
                event.first_block = (form == 7).then_some(block);
                event.into()
            }
        })
    }

    fn old_load(&mut self, separator_len: usize) -> LoadEvent<'static> {
        let mut event = LoadEvent::new(self.word(), self.word(), self.word());
        (event.thread_id, event.exec_time, event.skip_lines, event.options) = self.any();
        event.separators = std::array::from_fn(|_| self.field(separator_len));
        event.columns = self.several(3, Self::word);
        event
    }

    fn row_context_body(&mut self) -> Result<Body<'static>> {
        Ok(match self.up_to(6) {
            0 | 1 => TableMapEvent::new(self.bits(48), &self.table().build(self.server)?).into(),
            2 => RowsQueryEvent::new(self.data()).into(),
            3 => AnnotateRowsEvent::new(self.data()).into(),
            4 | 5 => PreGaRowsEvent::new(self.bits(48), self.operation(), self.data()).into(),
            _ => {
                let mut event = RowsFragmentEvent::new(self.any(), self.any(), self.data());
                event.original_size = self.maybe(|it| it.bits(64));
                event.flags = event.original_size.is_some().into();
                event.into()
            }
        })
    }

    fn rows_event(&mut self) -> Result<RowsEvent<'static>> {
        let (table_id, flags, v1) = (self.bits(48), self.any::<u16>() & 0x0f, self.one_in(2));
        let table = self.table().build(self.server)?;
        let mut event = RowsEvent::new(table_id, self.rows(&table)?);
        event.flags = RowsFlags(flags);
        if v1 && !event.rows.is_partial() {
            event.set_v2(false);
            return Ok(event);
        }
        let source = (event.rows.operation() == Operation::Update).then(|| self.any());
        let ndb = NdbInfo { transaction_id: self.any(), conflict_flags: self.any() };
        let info = [
            RowInfo::Ndb(ndb),
            RowInfo::Partition(PartitionInfo { partition: self.any(), source }),
        ];
        event.set_info(info.into_iter().filter(|_| self.one_in(3)))?;
        Ok(event)
    }

    /// Where a feature is off, what would be compressed is not.
    fn wrapper_body(&mut self) -> Result<Body<'static>> {
        let inner: Body<'_> = match self.up_to(7) {
            0 => return self.payload().map(Into::into),
            1 => self.query()?.into(),
            _ => self.rows_event()?.into(),
        };
        Ok(CompressedEvent::new(inner.clone()).map_or(inner, Into::into))
    }

    fn payload(&mut self) -> Result<TransactionPayloadEvent<'static>> {
        let rows = self.rows_event()?;
        let bodies: [Body<'_>; 4] = [
            QueryEvent::new("", "BEGIN").into(),
            TableMapEvent::new(rows.table_id, rows.rows.table()).into(),
            rows.into(),
            XidEvent::new(self.any()).into(),
        ];
        let mut encoder = Encoder::new(Format::new(self.server, Checksum::NONE));
        let mut plain = Vec::new();
        bodies.into_iter().try_for_each(|body| encoder.encode(&Event::new(body), &mut plain))?;
        #[cfg(feature = "zstd")]
        if !self.one_in(4) {
            let (size, payload) = (plain.len() as u64, zstd::bulk::compress(&plain, 1)?);
            return Ok(TransactionPayloadEvent::new(PayloadCompression::ZSTD, Some(size), payload));
        }
        Ok(TransactionPayloadEvent::new(PayloadCompression::NONE, None, plain))
    }
}
