//! Seeded MySQL 8.4 logs, made with the crate's own writer.

use binlog_codec::table::{Table, TableDef};
use binlog_codec::value::OwnedValue;
use binlog_codec::{Result, Server, Value, Writer};
use fastrand::Rng;

const SERVER: Server = Server::MYSQL_8_4;

/// A column's declaration, and the text of a random value. Empty text is NULL.
pub(crate) type Column = (&'static str, fn(&mut Rng) -> String);

/// Each transaction inserts `rows` rows, updates half as many and deletes a fifth, rounded up.
pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) columns: &'static [Column],
    pub(crate) rows: usize,
}

const OLTP: &[Column] = &[
    ("INT PRIMARY KEY", |rng| number(rng, 500)),
    ("INT NOT NULL", |rng| number(rng, 100_000)),
    ("CHAR(120) NOT NULL", |rng| digits(rng, 119)),
    ("CHAR(60) NOT NULL", |rng| digits(rng, 59)),
];

const NARROW: &[Column] = &[
    ("BIGINT PRIMARY KEY", |rng| number(rng, 1 << 20)),
    ("INT", |rng| number(rng, 5000)),
    ("INT", |rng| rng.i32(-100..100).to_string()),
    ("TINYINT", |rng| number(rng, 8)),
    ("SMALLINT UNSIGNED", |rng| number(rng, 1000)),
    ("MEDIUMINT", |rng| rng.i32(-200..200).to_string()),
    ("BIGINT UNSIGNED", |rng| number(rng, 1 << 40)),
    ("INT UNSIGNED", |rng| number(rng, 100)),
];

const MIXED: &[Column] = &[
    ("BIGINT UNSIGNED PRIMARY KEY", |rng| number(rng, 1 << 20)),
    ("INT NOT NULL", |rng| number(rng, 20_000)),
    ("SMALLINT NOT NULL", |rng| number(rng, 40)),
    ("INT NOT NULL", |rng| number(rng, 12)),
    ("TINYINT NOT NULL", |rng| number(rng, 4)),
    ("ENUM('new','paid','packed') NOT NULL", |rng| {
        ["new", "paid", "packed"][rng.usize(..3)].into()
    }),
    ("DECIMAL(10,2) NOT NULL", price),
    ("DECIMAL(18,4) NOT NULL", price),
    ("DECIMAL(8,3)", |rng| null_or(rng, 0.7, price)),
    ("DATETIME(6) NOT NULL", moment),
    ("DATETIME(6)", |rng| null_or(rng, 0.4, moment)),
    ("TIMESTAMP NOT NULL", |rng| format!("{} {}", date(rng), clock(rng))),
    ("TIME(3)", |rng| null_or(rng, 0.2, |rng| format!("{}.{}", clock(rng), digits(rng, 3)))),
    ("DATE NOT NULL", date),
    ("CHAR(3) NOT NULL", |rng| ["EUR", "USD", "JPY"][rng.usize(..3)].into()),
    ("VARCHAR(32) NOT NULL", |rng| format!("SKU-{}", digits(rng, 6))),
    ("VARCHAR(60) NOT NULL", |rng| words(rng, 2, 2)),
    ("VARCHAR(200) NOT NULL", |rng| words(rng, 3, 6)),
    ("VARCHAR(500)", |rng| null_or(rng, 0.8, |rng| words(rng, 2, 12))),
    ("DOUBLE", |rng| null_or(rng, 0.1, price)),
];

const JSON: &[Column] = &[NARROW[0], ("JSON NOT NULL", document)];

const BLOB: &[Column] = &[
    NARROW[0],
    ("VARCHAR(100) NOT NULL", |rng| words(rng, 2, 5)),
    ("MEDIUMTEXT NOT NULL", |rng| words(rng, 600, 4400)),
];

pub(crate) const WORKLOADS: [Workload; 5] = [
    Workload { name: "oltp", columns: OLTP, rows: 1 },
    Workload { name: "narrow", columns: NARROW, rows: 1000 },
    Workload { name: "mixed", columns: MIXED, rows: 500 },
    Workload { name: "json", columns: JSON, rows: 100 },
    Workload { name: "blob", columns: BLOB, rows: 10 },
];

impl Workload {
    /// A log of at least `size` bytes, whose statements pick among `tables` like tables.
    pub(crate) fn log(&self, size: usize, tables: usize) -> Result<Vec<u8>> {
        let tables = (0..tables).map(|index| self.table(index)).collect::<Result<Vec<_>>>()?;
        let (mut rng, mut transactions) = (Rng::with_seed(84), 1);
        loop {
            let mut writer = Writer::for_server(Vec::new(), SERVER);
            writer.set_time(1_704_067_200);
            writer.set_next_gtid(Some("00000000-0000-0000-0000-000000000084:1".parse()?));
            for _ in 0..transactions {
                self.transaction(&tables, &mut rng, &mut writer)?;
            }
            match writer.finish()? {
                log if log.len() >= size => return Ok(log),
                log => transactions = transactions * (size + size / 50) / log.len() + 1,
            }
        }
    }

    fn table(&self, index: usize) -> Result<Table> {
        let empty = TableDef::new("bench", format!("{}{index}", self.name));
        let columns = self.columns.iter().enumerate();
        columns
            .fold(empty, |table, (at, column)| table.column(format!("c{at}"), column.0))
            .build(SERVER)
    }

    fn transaction(
        &self,
        tables: &[Table],
        rng: &mut Rng,
        writer: &mut Writer<Vec<u8>>,
    ) -> Result<()> {
        let cells = self.columns.iter().zip(tables[0].columns()).cycle();
        let cells = cells.take(self.rows * self.columns.len()).map(|((_, random), column)| {
            column.convert(Some(&random(rng)).filter(|text| !text.is_empty()))
        });
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let values: Vec<Value<'_>> = cells.iter().map(OwnedValue::as_value).collect();
        let rows = || values.chunks(self.columns.len());
        let [first, second, third] = [(); 3].map(|()| &tables[rng.usize(..tables.len())]);
        rows().try_for_each(|row| writer.insert(first, row))?;
        for (before, after) in rows().zip(rows().rev()).take(self.rows.div_ceil(2)) {
            writer.update(second, before, after)?;
        }
        rows().take(self.rows.div_ceil(5)).try_for_each(|row| writer.delete(third, row))?;
        writer.commit()
    }
}

fn null_or(rng: &mut Rng, share: f32, value: fn(&mut Rng) -> String) -> String {
    if rng.f32() < share { String::new() } else { value(rng) }
}

fn number(rng: &mut Rng, end: u64) -> String {
    rng.u64(..end).to_string()
}

fn digits(rng: &mut Rng, count: usize) -> String {
    (0..count).map(|_| rng.digit(10)).collect()
}

fn price(rng: &mut Rng) -> String {
    format!("{}.{}", number(rng, 200), digits(rng, 2))
}

fn date(rng: &mut Rng) -> String {
    format!("2024-{:02}-{:02}", rng.u8(1..=12), rng.u8(1..=28))
}

fn clock(rng: &mut Rng) -> String {
    format!("{:02}:{:02}:{:02}", rng.u8(..24), rng.u8(..60), rng.u8(..60))
}

fn moment(rng: &mut Rng) -> String {
    format!("{} {}.{}", date(rng), clock(rng), digits(rng, 6))
}

fn words(rng: &mut Rng, least: usize, most: usize) -> String {
    const WORDS: [&str; 16] = [
        "amber", "anchor", "basket", "bridge", "cedar", "copper", "delta", "fabric", "harbor",
        "kettle", "meadow", "orchard", "quartz", "umbrella", "willow", "café",
    ];
    let count = rng.usize(least..=most);
    (0..count).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}

fn document(rng: &mut Rng) -> String {
    let item = |rng: &mut Rng| {
        serde_json::json!({
            "sku": format!("SKU-{}", digits(rng, 6)),
            "title": words(rng, 1, 3),
            "qty": rng.u8(1..=12),
            "price": f64::from(rng.u8(1..200)) / 4.0,
        })
    };
    serde_json::json!({
        "user": {"id": rng.u16(..20_000), "name": words(rng, 2, 2)},
        "active": rng.bool(),
        "coupon": null,
        "created_ms": 1_704_067_200_000 + rng.u64(..1_000_000),
        "tags": [words(rng, 1, 1), words(rng, 1, 1)],
        "items": (0..rng.usize(1..=10)).map(|_| item(rng)).collect::<Vec<_>>(),
    })
    .to_string()
}
