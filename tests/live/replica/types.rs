//! The type check and the stored values, on whichever servers are there.

use std::fs;
use std::path::PathBuf;

use binlog_codec::replica::{ColumnCheck, Replica, Verdict};
use binlog_codec::table::{Table, TableDef};
use binlog_codec::{Value, Vendor, Writer};

use super::version_of;
use crate::server::{Server, installs};

/// Families of types, each with values for the types that can hold them.
const FAMILIES: &[(&[&str], &[&str])] = &[
    (&["TINYINT", "TINYINT UNSIGNED", "INT", "BIGINT UNSIGNED"], &["-1", "200", "70000"]),
    (&["DECIMAL(5,2)", "DECIMAL(9,0) UNSIGNED", "FLOAT", "DOUBLE"], &["-2.5", "999.75", "12345"]),
    (&["BIT(3)", "BIT(12)"], &["5", "4000"]),
    (&["VECTOR(2)", "VECTOR(3)"], &["[1,2]"]),
    (&["DATE", "DATETIME"], &["2024-02-29", "2024-02-29 12:34:56"]),
    (
        &[
            "CHAR(2)",
            "VARCHAR(8) CHARSET latin1",
            "VARCHAR(5) CHARSET utf16",
            "TINYTEXT",
            "BINARY(6)",
            "BLOB",
        ],
        &["é", "a ", "abcdefgh"],
    ),
];

struct Pair {
    table: Table,
    target: &'static str,
    check: ColumnCheck,
    values: Vec<&'static str>,
}

fn pairs(replica: Replica) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let has_vectors =
        replica.server().vendor() == Vendor::MySql && replica.server().version().0 >= 9;
    for (types, values) in FAMILIES.iter().filter(|it| has_vectors || it.0[0] != "VECTOR(2)") {
        for (source, target) in types.iter().flat_map(|one| types.iter().map(move |it| (one, it))) {
            let name = format!("t{}", pairs.len());
            let definition =
                |kind| TableDef::new("corpus", &name).column("id", "INT").column("c", kind);
            let table = definition(source).build(replica.server()).unwrap();
            let check = replica.check(&table, &definition(target)).unwrap().columns()[1].clone();
            let fits = |text: &&str| check.source().convert(*text).is_ok();
            // A server logs no CHAR with a space at its end.
            let is_logged = |text: &&str| !(source.starts_with("CHAR") && text.ends_with(' '));
            let values = values.iter().copied().filter(fits).filter(is_logged).collect();
            pairs.push(Pair { table, target, check, values });
        }
    }
    pairs
}

fn log_of(server: &Server, pairs: &[&Pair]) -> [PathBuf; 1] {
    let mut writer = Writer::for_server(Vec::new(), pairs[0].table.server());
    for pair in pairs {
        for (&text, id) in pair.values.iter().zip(0..) {
            writer.insert(&pair.table, &[Value::Int(id), text.into()]).unwrap();
        }
        writer.commit().unwrap();
    }
    let log = server.home().join("built");
    fs::write(&log, writer.finish().unwrap()).unwrap();
    [log]
}

fn predicted(pair: &Pair, text: &str) -> String {
    let given = pair.check.source().convert(text).unwrap();
    match pair.check.stored(given.as_value()).unwrap().as_value() {
        Value::Text(text) => hex::encode_upper(text.as_bytes()),
        Value::Binary(binary) => hex::encode_upper(binary.to_bytes()),
        Value::Vector(vector) => hex::encode_upper(vector.as_bytes()),
        Value::Float(number) => f64::from(number).to_string(),
        Value::Double(number) => number.to_string(),
        other => other.to_text().unwrap().into(),
    }
}

fn selection(pair: &Pair) -> String {
    let cell = match pair.check.target().collation() {
        Some(_) => "HEX(c)",
        None if pair.target.starts_with("BIT") => "c + 0",
        None if pair.target.starts_with("VECTOR") => "HEX(c)",
        None if pair.target == "FLOAT" => "c + 0e0",
        None => "c",
    };
    format!("SELECT {cell} FROM {} ORDER BY id;", pair.table)
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn servers_accept_and_store_what_the_check_says() {
    for install in installs() {
        let both = "ALL_LOSSY,ALL_NON_LOSSY";
        let server =
            install.server().id(2).option(format!("--slave-type-conversions={both}")).start();
        let replica = Replica::new(version_of(install).parse().unwrap());
        let pairs = pairs(replica.with_conversions(both.parse().unwrap()));
        let create = |it: &Pair| {
            format!("CREATE TABLE {} (id INT, c {}) ENGINE MyISAM;", it.table, it.target)
        };
        server.execute(&format!(
            "CREATE DATABASE corpus; {}",
            String::from_iter(pairs.iter().map(create))
        ));

        let (refused, accepted): (Vec<_>, Vec<_>) =
            pairs.iter().partition(|pair| pair.check.verdict() == Verdict::Refused);
        server.apply_with_client(&log_of(&server, &accepted)).unwrap();
        let found =
            server.query(&String::from_iter(accepted.iter().copied().map(selection))).concat();
        let cells: Vec<_> =
            accepted.iter().flat_map(|pair| pair.values.iter().map(move |it| (pair, it))).collect();
        assert_eq!(found.len(), cells.len());
        let wrong = cells.into_iter().zip(found).filter_map(|((pair, text), found)| {
            let (expected, source) = (predicted(pair, text), pair.check.source_type());
            (found.as_ref() != Some(&expected)).then(|| {
                format!("{text:?} from {source} into {}: {found:?}, not {expected}", pair.target)
            })
        });
        assert_eq!(Vec::from_iter(wrong), [""; 0], "{}", install.name);

        for pair in refused {
            let error = server.apply_as_replica(&log_of(&server, &[pair])).unwrap_err();
            assert!(error.contains("cannot be converted"), "{}: {error}", pair.target);
        }
        for setting in ["ALL_LOSSY", "ALL_NON_LOSSY"] {
            let name = if install.is_mysql_from((8, 0, 26)) { "replica" } else { "slave" };
            server.execute(&format!("SET GLOBAL {name}_type_conversions = '{setting}'"));
            let needs_it = |pair: &&Pair| pair.check.needs() == setting.parse().ok();
            let allowed = Vec::from_iter(pairs.iter().filter(needs_it));
            server.apply_with_client(&log_of(&server, &allowed)).unwrap();
        }
    }
}
