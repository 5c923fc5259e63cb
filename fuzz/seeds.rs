//! Cuts the logs in `tests/corpus` into first inputs for each target, under the given folder.

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use arbitrary::Unstructured;
use binlog_codec::catalog::Catalog;
use binlog_codec::event::{Checksum, EventType, Format, RowsEvent};
use binlog_codec::generate::Generator;
use binlog_codec::row::{Operation, Rows};
use binlog_codec::statement::{Kind, Statement};
use binlog_codec::transaction::Checkpoint;
use binlog_codec::{Body, Decoder, Encoder, Event, Reader, Server, Value, Vendor, Wrappers, feed};
use binlog_codec_fuzz::{HEADER_LEN, NEXT_FILE, SERVERS, ndb, one_column};
use flate2::write::GzEncoder;

type Outcome = Result<(), Box<dyn Error>>;

const LONGEST: usize = 8192;
const OF_A_KIND: usize = 4;
/// The `event` target's length of a table map that is not there.
const NO_MAP: &[u8] = &[0, 0];
/// The `log_set` target's first bytes: everything, a range, a time, and with GTIDs left out.
const SELECTIONS: [[u8; 8]; 4] = [
    [2, 0, 0, 0, 0, 0, 0, 99],
    [9, 0b1_1011, 2, 9, 0, 1, 0, 99],
    [4, 0b10_0100, 5, 200, 0, 0, 0, 1],
    [0, 0b1000_0000, 0, 0, 0, 0, 5, 99],
];

/// The forms of text that the corpus lacks.
const TEXTS: [&str; 6] = [
    "NDB$MAX_INS(version)",
    "`a b` >= 2026-01-31",
    "Table\tCreate Table\nt\tCREATE TABLE `t` (\\n  `a` int,\\n  UNIQUE KEY (`a`) USING HASH\\n)\n",
    "TABLE_SCHEMA,TABLE_NAME,COLUMN_NAME,ORDINAL_POSITION,COLUMN_TYPE\nd,t,a,1,\"set('a')\"\n",
    "TABLE_SCHEMA\tTABLE_NAME\tCOLUMN_NAME\tORDINAL_POSITION\tCOLUMN_TYPE\nd\tt\ta\t2\tint\n",
    "varchar(9) compressed charset latin1 not null",
];

struct Seeds {
    folder: PathBuf,
    counts: HashMap<(&'static str, String), usize>,
}

impl Seeds {
    /// Keeps the first few of each kind.
    fn add(&mut self, target: &'static str, kind: impl ToString, parts: &[&[u8]]) -> Outcome {
        let seed = parts.concat();
        let seed = &seed[..seed.len().min(LONGEST)];
        let count = self.counts.entry((target, kind.to_string())).or_default();
        *count += 1;
        if *count <= OF_A_KIND {
            let folder = self.folder.join(target);
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(format!("seed-{:08x}", crc32fast::hash(seed))), seed)?;
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> Outcome {
        if path.is_dir() {
            let mut entries: Vec<_> = fs::read_dir(path)?.flatten().map(|it| it.path()).collect();
            entries.sort();
            self.add_series(&entries)?;
            return entries.iter().try_for_each(|entry| self.add_file(entry));
        }
        let (bytes, name) = (fs::read(path)?, path.display());
        if (path.ends_with("schema.json") || path.ends_with("binlog.index"))
            && bytes.len() <= LONGEST
        {
            self.add("text", &name, &[&bytes])?;
        }
        if path.extension().is_some_and(|extension| extension == "sql") {
            self.add("ddl", &name, &[&[bytes.len() as u8, 0], &bytes])?;
            self.add_dump(&bytes)?;
        }
        if path.extension().is_some_and(|extension| extension == "bin") {
            self.add("stream", &name, &[&bytes])?;
        }
        if path.file_name().is_some_and(|file| file.to_string_lossy().starts_with("test-key")) {
            self.add("text", &name, &[&bytes])?;
        }
        if bytes.starts_with(b"\xfebin") {
            self.add("log", &name, &[&bytes])?;
            self.add("transactions", &name, &[&bytes])?;
            self.add("pieces", &name, &[&[40, 0, 1, 200], &[0, 2, 0xff, 0, 5, 3], &bytes])?;
            self.add("generated", "", &[&bytes])?;
            self.add_events(&bytes, &name.to_string())?;
        }
        Ok(())
    }

    /// The logs among a folder's files: as they are, joined, and in archives.
    fn add_series(&mut self, paths: &[PathBuf]) -> Outcome {
        let files = paths.iter().filter(|path| path.is_file()).map(fs::read);
        let mut logs = files.collect::<Result<Vec<_>, _>>()?;
        logs.retain(|file| matches!(file[..], [0xfd | 0xfe, b'b', b'i', b'n', ..]));
        let Some(first) = logs.first() else { return Ok(()) };
        let (name, series) = (paths[0].display(), logs.join(NEXT_FILE));
        if logs.len() == 1 {
            self.add("log_set", "twice", &[&SELECTIONS[0], first, first])?;
            return self.add("log_set", name, &[&SELECTIONS[first.len() % 4], first]);
        }
        for selection in &SELECTIONS {
            self.add("log_set", &name, &[selection, &series])?;
        }
        self.add("log_set", format!("{name} joined"), &[&SELECTIONS[0], &logs.concat()])?;
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(first)?;
        let zstd = zstd::bulk::compress(&logs[1], 1)?;
        self.add("log_set", "archives", &[&SELECTIONS[0], &gzip.finish()?, NEXT_FILE, &zstd])
    }

    /// A dump, and all that can be stored of it.
    fn add_dump(&mut self, dump: &[u8]) -> Outcome {
        let Ok(catalog) = Catalog::read(dump) else { return Ok(()) };
        self.add("text", "dump", &[dump])?;
        self.add("text", "catalog", &[catalog.to_json().as_bytes()])?;
        let place = Checkpoint::new("binlog.000001", 4, "0-1-2".parse()?);
        self.add("text", "feed", &[feed::Checkpoint::new(place, catalog).to_string().as_bytes()])
    }

    fn add_events(&mut self, log: &[u8], name: &str) -> Outcome {
        let decoder = Decoder::new().with_wrappers(Wrappers::Both);
        let mut reader = Reader::from_slice(log).with_decoder(decoder);
        let (mut map, mut inside, mut definitions) = (Vec::new(), Vec::new(), Vec::new());
        while let Ok(true) = reader.advance() {
            let (event, server) =
                (reader.event()?, reader.decoder().format().ok_or("format")?.server());
            let bytes = encoded(&event, server)?;
            let (kind, body) = (event.event_type().0, &bytes[HEADER_LEN..]);
            let choice = [u8::from(server.vendor() == Vendor::MariaDb), kind];
            self.add("event", kind, &[&choice, NO_MAP, body])?;
            match &event.body {
                Body::Query(query) => {
                    let verb = query.statement.get(..9).unwrap_or_default().escape_ascii();
                    self.add("ddl", verb, &[&[choice[0], 0], &query.statement])?;
                    if Statement::new(query).kind() == Kind::Definition {
                        let line = query.statement.iter().map(|&byte| byte.max(b' '));
                        definitions.extend(line.chain([b'\n']));
                    }
                }
                Body::TableMap(_) => map = body[6..].to_vec(),
                Body::Rows(rows) => {
                    self.add(
                        "event",
                        format!("{name} {}", rows.rows.table()),
                        &[&choice, &counted(&map), &body[6..]],
                    )?;
                    self.add_documents(&rows.rows, name)?;
                }
                Body::PreviousGtids(previous) => {
                    let place = Checkpoint::new("binlog.000001", 4, previous.gtids.clone().into());
                    self.add("text", format!("{name} GTIDs"), &[place.to_string().as_bytes()])?;
                    self.add("text", format!("{name} GTIDs"), &[&previous.gtids.to_bytes()])?;
                    self.add(
                        "text",
                        format!("{name} GTIDs"),
                        &[format!("{0}|{0}", previous.gtids).as_bytes()],
                    )?;
                }
                Body::MariaGtid(start) => {
                    self.add("text", "GTID", &[start.gtid(&event.header).to_string().as_bytes()])?;
                }
                Body::TransactionPayload(wrapper) => {
                    self.add("event", "zstd", &[&choice, NO_MAP, &wrapper.payload])?
                }
                Body::Compressed(wrapper) if wrapper.inner_type() == EventType::QUERY => {
                    let status = usize::from(u16::from_le_bytes([body[11], body[12]]));
                    let block = &body[14 + status + usize::from(body[8])..];
                    self.add("event", "zlib", &[&choice, NO_MAP, block])?;
                }
                _ => {}
            }
            if event.wrapper() == Some(EventType::TRANSACTION_PAYLOAD) {
                inside.extend(bytes);
            } else if !inside.is_empty() {
                let choice = [0, EventType::TRANSACTION_PAYLOAD.0];
                self.add("event", "plain", &[&choice, NO_MAP, &std::mem::take(&mut inside)])?;
            }
        }
        self.add("ddl", name, &[&[u8::from(name.contains("mariadb")), 0], &definitions])
    }

    fn add_documents(&mut self, rows: &Rows<'_>, name: &str) -> Outcome {
        for change in rows.changes().flatten() {
            let (Some(first), Some(last)) = (change.images().next(), change.images().last()) else {
                continue;
            };
            for pair in first.values().iter().zip(last.values()) {
                match pair {
                    (Value::Json(before), Value::JsonDiffs(diffs)) => {
                        self.add(
                            "json",
                            "diffs",
                            &[&counted(before.as_bytes()), diffs.as_bytes()],
                        )?;
                    }
                    (Value::Json(json), _) => {
                        self.add(
                            "json",
                            name,
                            &[&counted(json.as_bytes()), json.to_text()?.as_bytes()],
                        )?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// The fixtures lack some types of event and column, and their cells are not stored apart.
    fn add_generated(&mut self) -> Outcome {
        let noise: Vec<_> = (0..100_000u32)
            .flat_map(|n| {
                crc32fast::hash(&n.to_be_bytes().repeat(n as usize % 5 + 1)).to_le_bytes()
            })
            .collect();
        let mut input = Unstructured::new(&noise);
        for choice in (0..64).flat_map(|kind| [[kind, 20, 3], [kind, 64, 28]]) {
            let Some((server, definition)) = one_column(choice) else { continue };
            let Ok(table) = definition.build(server) else { continue };
            let value = Generator::new(&mut input, server).value(&table.columns()[0])?;
            let mut rows = Rows::new(&table, Operation::Insert);
            rows.push(&[value.as_value()])?;
            let mut event = RowsEvent::new(1, rows);
            event.set_v2(false);
            let cell = &encoded(&Event::new(event), server)?[HEADER_LEN + 11..];
            let conversion = [choice[0], 1, choice[0], 10, 2];
            self.add("value", choice[0], &[&conversion, &choice, cell])?;
            let text = value.as_value().to_text().unwrap_or_default().into_owned();
            self.add("value", choice[0], &[&conversion, &choice, text.as_bytes()])?;
        }
        for (number, server) in (0..40).zip(SERVERS.into_iter().cycle()) {
            let mut input = Unstructured::new(&noise[number * 400..][..400]);
            let log = Generator::new(&mut input, server).log()?;
            self.add("transactions", number, &[log.as_bytes()])?;
        }
        for _ in 0..600 {
            let event = Generator::new(&mut input, SERVERS[0]).event()?;
            let kind = event.event_type().0;
            self.add(
                "event",
                kind,
                &[&[0, kind], NO_MAP, &encoded(&event, SERVERS[0])?[HEADER_LEN..]],
            )?;
        }
        self.add_ndb(&noise)
    }

    /// The corpus has no log of a cluster. In each history, epochs rise and have three changes.
    fn add_ndb(&mut self, noise: &[u8]) -> Outcome {
        for (number, noise) in (0..36).zip(noise.chunks(60)) {
            let mut steps = noise.to_vec();
            for (epoch, step) in (0..).zip(steps.chunks_mut(12)) {
                step[..2].copy_from_slice(&[2, epoch]);
            }
            self.add("ndb", number, &[&[number % 5, number, number / 9, noise[0]], &steps])?;
            let log = ndb::log(&ndb::history(&steps))?;
            self.add("transactions", "ndb", &[&log])?;
            self.add("log_set", "ndb", &[&SELECTIONS[0], &log])?;
        }
        Ok(())
    }
}

fn encoded(event: &Event<'_>, server: Server) -> binlog_codec::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Encoder::new(Format::new(server, Checksum::NONE)).encode(event, &mut bytes).map(|()| bytes)
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_le_bytes(), bytes].concat()
}

fn main() -> Outcome {
    let folder = env::args_os().nth(1).ok_or("usage: seeds FOLDER")?.into();
    let mut seeds = Seeds { folder, counts: HashMap::new() };
    seeds.add_file(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/corpus"))?;
    seeds.add_file(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/ddl"))?;
    seeds.add_file(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/flow/recorded"))?;
    for text in TEXTS {
        seeds.add("text", text, &[text.as_bytes()])?;
    }
    seeds.add_generated()
}
