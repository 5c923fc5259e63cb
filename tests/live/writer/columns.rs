//! Every column type that a server has, with values at its edges.

use binlog_codec::Value;
use binlog_codec::value::OwnedValue;

use crate::server::Install;

pub(super) struct Column {
    pub(super) declaration: String,
    /// The expression to select, with `?` for the column.
    pub(super) select: &'static str,
    /// What goes in, and what the expression must give.
    pub(super) values: Vec<(OwnedValue, String)>,
}

impl Column {
    fn new(declaration: impl Into<String>, select: &'static str) -> Self {
        Self { declaration: declaration.into(), select, values: Vec::new() }
    }

    fn with<'v>(mut self, value: impl Into<Value<'v>>, selected: impl Into<String>) -> Self {
        self.values.push((value.into().into(), selected.into()));
        self
    }

    /// Values that go in as the text that comes out.
    fn literals(declaration: impl Into<String>, texts: &[&str]) -> Self {
        texts.iter().fold(Self::new(declaration, "?"), |column, &text| column.with(text, text))
    }

    fn bytes(declaration: &str, values: &[&[u8]]) -> Self {
        let add = |column: Self, &bytes: &&[u8]| column.with(bytes, hex::encode_upper(bytes));
        values.iter().fold(Self::new(declaration, "HEX(?)"), add)
    }
}

pub(super) fn all(install: &Install) -> Vec<Column> {
    let families = [numbers(), temporals(install), strings(), members(), shapes(), own(install)];
    families.into_iter().flatten().collect()
}

fn numbers() -> Vec<Column> {
    // YEAR comes first because it shifts the signedness bits of all the rest.
    let mut columns = vec![Column::literals("YEAR", &["0000", "1901", "2155"])];
    for (name, bits) in
        [("TINYINT", 8), ("SMALLINT", 16), ("MEDIUMINT", 24), ("INT", 32), ("BIGINT", 64)]
    {
        let (least, most) = (i64::MIN >> (64 - bits), u64::MAX >> (64 - bits));
        let signed = [least, -1, 0, !least].into_iter();
        columns.push(signed.fold(Column::new(name, "?"), |it, n| it.with(n, n.to_string())));
        let unsigned = Column::new(format!("{name} UNSIGNED"), "?");
        columns.push(unsigned.with(0, "0").with(most, most.to_string()));
    }
    for bits in [1, 7, 8, 9, 33, 64] {
        let (most, top) = (u64::MAX >> (64 - bits), 1u64 << (bits - 1));
        let column = Column::new(format!("BIT({bits})"), "? + 0").with(0, "0");
        columns.push(column.with(most, most.to_string()).with(top, top.to_string()));
    }
    for (precision, scale) in [(1, 0), (9, 0), (10, 2), (18, 9), (30, 30), (65, 0), (65, 30)] {
        let spell = |whole: &str, fraction: String| {
            let whole = if precision == scale { "0" } else { whole };
            if scale == 0 { whole.to_owned() } else { format!("{whole}.{fraction}") }
        };
        let most = spell(&"9".repeat(precision - scale), "9".repeat(scale));
        let small = spell(if scale == 0 { "1" } else { "0" }, format!("{:0>scale$}", 1));
        let zero = spell("0", "0".repeat(scale));
        let texts: [&str; 5] = [&most, &format!("-{most}"), &small, &format!("-{small}"), &zero];
        columns.push(Column::literals(format!("DECIMAL({precision},{scale})"), &texts));
    }
    columns.extend([
        Column::new("FLOAT", "? + 0e0")
            .with(f32::MAX, "3.4028234663852886e38")
            .with(-f32::MIN_POSITIVE, "-1.1754943508222875e-38")
            .with("0.1", "0.10000000149011612"),
        Column::new("DOUBLE", "?")
            .with(f64::MIN, "-1.7976931348623157e308")
            .with(5e-324, "5e-324")
            .with("0.1", "0.1"),
    ]);
    columns
}

fn temporals(install: &Install) -> Vec<Column> {
    let dates = ["0000-00-00", "1000-01-01", "2024-02-29", "2024-00-00", "9999-12-31"];
    let mut columns = vec![Column::literals("DATE", &dates)];
    for precision in 0..=6 {
        let fraction = |digits: &str| match precision {
            0 => String::new(),
            _ => format!(".{}", &digits[6 - precision..]),
        };
        let (zero, tick, most) = (fraction("000000"), fraction("000001"), fraction("999999"));
        let end = if install.is_mariadb { &most } else { &zero };
        let mut add = |name: &str, texts: &[String]| {
            let texts = Vec::from_iter(texts.iter().map(String::as_str));
            columns.push(Column::literals(format!("{name}({precision})"), &texts));
        };
        add(
            "TIME",
            &[
                format!("-838:59:59{end}"),
                format!("838:59:59{end}"),
                format!("-00:00:01{most}"),
                format!("-00:00:0{}{tick}", u8::from(precision == 0)),
                format!("00:00:00{zero}"),
            ],
        );
        add(
            "DATETIME",
            &[
                format!("0000-00-00 00:00:00{zero}"),
                format!("1000-01-01 00:00:00{tick}"),
                format!("9999-12-31 23:59:59{most}"),
            ],
        );
        add(
            "TIMESTAMP",
            &[
                format!("0000-00-00 00:00:00{zero}"),
                format!("1970-01-01 00:00:01{tick}"),
                format!("2038-01-19 03:14:07{most}"),
            ],
        );
    }
    columns
}

fn strings() -> Vec<Column> {
    let every_byte = Vec::from_iter(0..=255);
    let mut columns = vec![
        Column::literals("CHAR(0)", &[""]),
        Column::literals("CHAR(63)", &["", "a", &"😀".repeat(63)]),
        Column::literals("CHAR(255)", &["", " a", &"😀".repeat(255)]),
        Column::literals("VARCHAR(63)", &["", "a ", &"😀".repeat(63)]),
        Column::literals("VARCHAR(64)", &["", "it's \\ \"", &"😀".repeat(64)]),
        Column::literals("VARCHAR(255) CHARACTER SET latin1", &["€é", &"ÿ".repeat(255)]),
        Column::literals("VARCHAR(256) CHARACTER SET latin1", &[&"ÿ".repeat(256)]),
        Column::literals("VARCHAR(3) CHARACTER SET sjis", &["日本語"]),
        Column::literals("CHAR(3) CHARACTER SET utf16", &["a", "é😀z"]),
        Column::literals("CHAR(3) CHARACTER SET utf32", &["a", "é😀z"]),
        Column::literals("TEXT CHARACTER SET cp1251 COLLATE cp1251_bin", &["Привет"]),
        Column::bytes("BINARY(4)", &[&[0; 4], &[1, 0, 0, 0], &[32; 4]]).with("a", "61000000"),
        Column::bytes("VARBINARY(255)", &[&[], &[0], &every_byte[1..]]),
        Column::bytes("VARBINARY(256)", &[&[], &every_byte]),
    ];
    for (size, length) in [("TINY", 255), ("", 65_535), ("MEDIUM", 65_536), ("LONG", 70_000)] {
        let text = "é".repeat(length / 2) + &"x".repeat(length % 2);
        columns.push(Column::literals(format!("{size}TEXT"), &["", &text]));
        let bytes = Vec::from_iter(every_byte.iter().copied().cycle().take(length));
        columns.push(Column::bytes(&format!("{size}BLOB"), &[&bytes, &[]]));
    }
    columns
}

fn members() -> Vec<Column> {
    let labels = |count| Vec::from_iter((1..=count).map(|number| format!("m{number}")));
    let declare = |name, count| format!("{name}('{}')", labels(count).join("','"));
    let mut columns = vec![
        Column::literals("ENUM('é','it''s') CHARACTER SET latin1", &["é", "it's"]).with(2, "it's"),
        Column::literals(declare("ENUM", 255), &["m1", "m255"]),
        Column::literals(declare("ENUM", 256), &["m1", "m256"]),
    ];
    for count in [1, 8, 9, 17, 32, 33, 64] {
        let labels = labels(count);
        let texts = ["", &labels[count - 1], &labels.join(",")];
        columns.push(Column::literals(declare("SET", count), &texts));
    }
    columns
}

fn shapes() -> Vec<Column> {
    let wkb =
        |kind: u32, parts: &[&[u8]]| [&[1][..], &kind.to_le_bytes(), &parts.concat()].concat();
    let xy = |x: f64, y: f64| [x.to_le_bytes(), y.to_le_bytes()].concat();
    let count = u32::to_le_bytes;
    let point = wkb(1, &[&xy(1.0, -2.5)]);
    let line = wkb(2, &[&count(2), &xy(0.0, 0.0), &xy(1.0, 1.0)]);
    let ring = [xy(0.0, 0.0), xy(4.0, 0.0), xy(0.0, 4.0), xy(0.0, 0.0)].concat();
    let polygon = wkb(3, &[&count(1), &count(4), &ring]);
    let shapes = [
        ("GEOMETRY", point.clone(), "POINT(1 -2.5)"),
        ("MULTIPOINT", wkb(4, &[&count(1), &point]), "MULTIPOINT(1 -2.5)"),
        ("MULTILINESTRING", wkb(5, &[&count(1), &line]), "MULTILINESTRING(0 0,1 1)"),
        ("MULTIPOLYGON", wkb(6, &[&count(1), &polygon]), "MULTIPOLYGON(0 0,4 0,0 4,0 0)"),
        ("GEOMETRYCOLLECTION", wkb(7, &[&count(1), &point]), "GEOMETRYCOLLECTION(POINT(1 -2.5)"),
        ("POINT", point, "POINT(1 -2.5)"),
        ("LINESTRING", line, "LINESTRING(0 0,1 1)"),
        ("POLYGON", polygon, "POLYGON(0 0,4 0,0 4,0 0)"),
    ];
    // The vendors nest brackets differently, so runs of them are shortened.
    let select = "REPLACE(REPLACE(REPLACE(REPLACE(ST_AsText(?), '((', '('), '((', '('), '))', ')'), '))', ')')";
    let column = |(name, wkb, text): (&str, Vec<u8>, &str)| {
        Column::new(name, select).with(&[&[0; 4], &wkb[..]].concat()[..], text)
    };
    shapes.map(column).into()
}

/// The types that not every server has, or has alike.
fn own(install: &Install) -> Vec<Column> {
    let large = format!(r#"{{"a": [1, "{}", -70000], "bb": null}}"#, "x".repeat(70_000));
    let numbers = "[-9223372036854775808, 18446744073709551615, 32768, 1.5, true]";
    let documents = ["null", "{}", r#""é😀""#, numbers, &large];
    let mut columns = vec![Column::literals("JSON", &documents)];
    if install.is_mysql_from((9, 0, 0)) {
        let vectors = Column::new("VECTOR(2)", "VECTOR_TO_STRING(?)");
        let vectors = vectors.with("[1.5, -2]", "[1.50000e+00,-2.00000e+00]");
        columns.push(vectors.with(&OwnedValue::from(&[f32::MAX][..]), "[3.40282e+38]"));
    }
    if install.is_mariadb {
        let (nil, time_based) =
            ("00000000-0000-0000-0000-000000000000", "6ccd780c-baba-1026-9564-5b8c65602400");
        columns.extend([
            Column::literals("UUID", &[nil, time_based, "ffffffff-ffff-4fff-bfff-ffffffffffff"]),
            Column::literals("INET4", &["0.0.0.0", "10.1.0.0", "255.255.255.255"]),
            Column::literals("INET6", &["::", "2001:db8::", "::ffff:192.0.2.1"]),
            Column::literals("VARCHAR(63) COMPRESSED", &["", &"😀".repeat(63)]),
            Column::literals("VARCHAR(255) COMPRESSED CHARACTER SET latin1", &[&"é".repeat(255)]),
            Column::literals("TEXT COMPRESSED", &["", &"é".repeat(9000)]),
            Column::bytes("BLOB COMPRESSED", &[&[], &[0], &[0x80; 300]]),
        ]);
    } else {
        columns.push(Column::literals("VARCHAR(3) CHARACTER SET gb18030", &["中é😀"]));
    }
    // A column after these shows whether they took the right places in the metadata.
    columns.push(Column::literals("VARCHAR(2) CHARACTER SET koi8r", &["да"]));
    columns
}
