//! Binary JSON against what MySQL writes and prints.

use std::fs;

use binlog_codec::json::{Json, JsonDiffs, JsonValue};

use crate::server::{Server, mysql_installs};

const WRITE_ROWS: u8 = 30;
const PARTIAL_UPDATE_ROWS: u8 = 39;
const KEYS: [&str; 9] = ["a", "b", "Z", "ab", "é", "a b", "q\\\"", "", "\\n"];

/// A linear congruential generator, so that every run tries the same documents.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 ^ self.0 >> 32
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn text(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 6 } else { 12 }) {
            0 => self.pick(&["null", "true", "false", "-0", "-0.0", "1E2"]).into(),
            1 => (self.next() as i64 >> self.below(64)).to_string(),
            2 => ((1_i128 << self.below(64)) * self.pick(&[1, -1]) - 1).max(-1 << 63).to_string(),
            // Few digits and small exponents, where any parser rounds correctly.
            3 => format!("{}e{}", self.below(100_000), self.below(40) as i32 - 20),
            4 => format!("\"{}\\u{:04x}😀/\"", self.pick(&KEYS), self.below(0x100)),
            5 => format!("\"{}\"", "x".repeat(self.pick(&[0, 1, 2, 3, 9, 127, 128, 33_000]))),
            6..9 => {
                let elements: Vec<_> = (0..self.below(6)).map(|_| self.text(depth - 1)).collect();
                format!("[{}]", elements.join(","))
            }
            _ => {
                let members: Vec<_> = (0..self.below(6))
                    .map(|_| format!("\"{}\":{}", self.pick(&KEYS), self.text(depth - 1)))
                    .collect();
                format!("{{{}}}", members.join(","))
            }
        }
    }

    fn path(&mut self) -> String {
        let mut path = String::from("$");
        for _ in 0..=self.below(3) {
            path += &match self.below(5) {
                0 | 1 => format!(".\"{}\"", self.pick(&KEYS)),
                2 | 3 => format!("[{}]", self.below(4)),
                _ => format!("[last-{}]", self.below(4)),
            };
        }
        path
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\"))
}

fn cast(text: &str) -> String {
    format!("CAST({} AS JSON)", literal(text))
}

/// Servers before 8.0 print some values differently, and have no partial updates.
fn servers() -> impl Iterator<Item = Server> {
    let installs = mysql_installs().into_iter().filter(|install| install.is_mysql_from((8, 0, 0)));
    installs.map(|install| {
        let server = install.server().option("--binlog-row-value-options=PARTIAL_JSON").start();
        server.execute("CREATE DATABASE d; CREATE TABLE d.t (j JSON)");
        server
    })
}

/// Runs each script, and returns what the one row of `d.t` prints as after it.
fn run(server: &Server, scripts: &[String]) -> Vec<String> {
    let script = scripts
        .iter()
        .map(|sql| format!("BEGIN; {sql}; SELECT j FROM d.t; DELETE FROM d.t; COMMIT;"));
    let rows = server.query(&script.collect::<String>());
    assert_eq!(rows.len(), scripts.len());
    rows.into_iter().map(|row| row[0].clone().unwrap()).collect()
}

/// For each row inserted in `d.t`, the document and the body of any partial update that follows.
fn logged(server: &Server) -> Vec<(Vec<u8>, Option<Vec<u8>>)> {
    let length = |bytes: &[u8]| u32::from_le_bytes(*bytes.first_chunk().unwrap()) as usize;
    let mut rows = Vec::new();
    for path in server.flush_logs() {
        let log = fs::read(path).unwrap();
        let mut rest = &log[4..];
        while !rest.is_empty() {
            let event;
            (event, rest) = rest.split_at(length(&rest[9..]));
            let event = &event[..event.len() - 4];
            match event[4] {
                WRITE_ROWS => rows.push((event[36..].to_vec(), None)),
                PARTIAL_UPDATE_ROWS => {
                    if let [1, 1, 0, _, _, _, _, diffs @ ..] = &event[37 + length(&event[33..])..] {
                        rows.last_mut().unwrap().1 = Some(diffs.to_vec());
                    }
                }
                _ => {}
            }
        }
    }
    rows
}

/// Inserts the values, and checks that each prints and encodes as it does on the server.
fn insert(server: &Server, values: &[String]) -> Vec<Vec<u8>> {
    let scripts: Vec<_> = values.iter().map(|sql| format!("INSERT d.t VALUES ({sql})")).collect();
    let printed = run(server, &scripts);
    let documents: Vec<_> = logged(server).into_iter().map(|(document, _)| document).collect();
    assert_eq!(documents.len(), values.len());
    for ((sql, printed), bytes) in values.iter().zip(printed).zip(&documents) {
        let json = Json::from_bytes(bytes);
        assert_eq!(json.to_text().expect(sql), printed, "{sql:.300}");
        assert!(JsonValue::try_from(json).unwrap().to_bytes().unwrap() == *bytes, "{sql:.300}");
    }
    documents
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn text_becomes_the_same_bytes_on_mysql() {
    let mut random = Random(1);
    let mut texts: Vec<_> = (0..600).map(|_| random.text(3)).collect();
    texts.push("[".repeat(100) + "1" + &"]".repeat(100));
    texts.extend(["18446744073709551615", "18446744073709551616"].map(String::from));
    for length in 65_505..65_520 {
        let filler = "x".repeat(length);
        texts.push(format!(r#"[-1, 70000, "{filler}"]"#));
        texts.push(format!(r#"{{"a": "{filler}", "b": -70000}}"#));
    }
    for server in servers() {
        let documents = insert(&server, &texts.iter().map(|text| cast(text)).collect::<Vec<_>>());
        for (text, bytes) in texts.iter().zip(documents) {
            assert!(text.parse::<JsonValue>().unwrap().to_bytes().unwrap() == bytes, "{text:.300}");
        }
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn sql_values_print_the_same_on_mysql() {
    let mut values = [
        "1.50, -0.001, 0.0, 1/3, 1/3/3/3/3/3/3/3/3, CAST(12 AS DECIMAL(65,30))",
        "CAST(1 AS DECIMAL(65,30)) * CAST(3 AS DECIMAL(65,30))",
        "CAST(REPEAT('9', 65) AS DECIMAL(65,0)) / 7",
        "DATE '2024-02-29', TIME '-838:59:59', TIME '-00:00:00.000001'",
        "TIMESTAMP '9999-12-31 23:59:59.999999', FROM_UNIXTIME(1.5)",
        "x'', x'cafe', b'101', CAST(REPEAT('a', 57) AS BINARY), CAST(REPEAT('a', 115) AS BINARY)",
        "CAST(1 AS UNSIGNED), CAST(65536 AS UNSIGNED), POINT(1, 2)",
        "CAST(65535 AS UNSIGNED), CAST(65536 AS UNSIGNED), -1, -70000, REPEAT('x', 70000)",
    ]
    .map(|list| format!("JSON_ARRAY({list})"))
    .to_vec();
    let mut random = Random(2);
    let mut doubles = Vec::new();
    for _ in 0..3000 {
        let any = f64::from_bits(random.next());
        let near_one = (random.next() >> random.below(64)) as f64 * 1e-20;
        let scaled = near_one * 10_f64.powi(random.below(24) as i32);
        doubles.extend(any.is_finite().then(|| format!("{any:e}, {near_one:e}, {:e}", -scaled)));
    }
    values.extend(doubles.chunks(10).map(|chunk| format!("JSON_ARRAY({})", chunk.join(","))));
    for server in servers() {
        insert(&server, &values);
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn diffs_give_the_same_document_on_mysql() {
    let mut random = Random(3);
    let mut scripts = Vec::new();
    for _ in 0..1500 {
        let mut expression = String::from("j");
        for _ in 0..=random.below(4) {
            let (path, value) = (literal(&random.path()), cast(&random.text(0)));
            expression = match random.below(4) {
                0 => format!("JSON_REMOVE({expression}, {path})"),
                1 => format!("JSON_REPLACE({expression}, {path}, {value})"),
                _ => format!("JSON_SET({expression}, {path}, {value})"),
            };
        }
        // The padding makes diffs shorter than the document, or the server would not log them.
        let [a, b, padding] = [random.text(2), random.text(2), "p".repeat(300)];
        let document = cast(&match random.below(2) {
            0 => format!(r#"[{a}, {b}, [1, "{padding}"]]"#),
            _ => format!(r#"{{"a": {a}, "é": {b}, "q\"": [1, 2], "padding": "{padding}"}}"#),
        });
        scripts.push(format!("INSERT d.t VALUES ({document}); UPDATE d.t SET j = {expression}"));
    }
    for server in servers() {
        let printed = run(&server, &scripts);
        let mut applied = 0;
        for ((sql, printed), (before, diffs)) in scripts.iter().zip(printed).zip(logged(&server)) {
            let Some(bytes) = diffs else { continue };
            let diffs = JsonDiffs::from_bytes(&bytes);
            let after = diffs.apply(Json::from_bytes(&before)).expect(sql);
            assert_eq!(Json::from_bytes(&after).to_text().unwrap(), printed, "{diffs:?}");
            let mut encoded = Vec::new();
            diffs.iter().for_each(|diff| diff.unwrap().encode(&mut encoded).unwrap());
            assert_eq!(encoded, bytes);
            applied += 1;
        }
        assert!(applied > 300, "only {applied} updates were partial");
    }
}
