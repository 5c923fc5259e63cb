//! Values that do not fit, and tables that cannot exist.

use binlog_codec::ErrorKind;
use binlog_codec::json::JsonDiffs;

use super::*;

fn insert(server: Server, declaration: &str, value: Value<'_>) -> binlog_codec::Result<Vec<u8>> {
    let table = TableDef::new("shop", "t").column("price", declaration).build(server).unwrap();
    let mut writer = Writer::for_server(Vec::new(), server);
    writer.insert(&table, &[value])?;
    writer.commit()?;
    writer.finish()
}

#[test]
fn a_value_that_does_not_fit_is_refused_by_name() {
    let (long, nan) = ("x".repeat(256), f32::NAN.to_le_bytes());
    let line = [&[0, 0, 0, 0, 1, 2, 0, 0, 0, 2, 0, 0, 0][..], &[0; 32]].concat();
    let cases: &[(&str, &[Value<'_>])] = &[
        ("INT NOT NULL", &[Value::Null]),
        ("TINYINT", &[128.into(), (-129).into(), 128u8.into(), 1.5.into(), "1x".into(), "".into()]),
        ("MEDIUMINT UNSIGNED", &[(-1).into(), (1 << 24).into(), b"1"[..].into()]),
        ("BIGINT", &[u64::MAX.into(), "9223372036854775808".into(), 1e19.into()]),
        ("BIGINT UNSIGNED", &["18446744073709551616".into(), i64::MIN.into()]),
        ("FLOAT", &[1e39.into(), 16_777_217.into(), f32::NAN.into(), "0.123456789".into()]),
        ("DOUBLE", &[f64::INFINITY.into(), "1e400".into(), "1e-400".into(), i64::MAX.into()]),
        ("DOUBLE UNSIGNED", &[(-1.0).into()]),
        ("DECIMAL(4,2)", &[100.into(), "0.001".into(), "1,5".into()]),
        ("DECIMAL(4,2) UNSIGNED", &["-0.01".into()]),
        ("BIT(3)", &[8.into(), (-1).into(), Value::Bit(8)]),
        ("YEAR", &[1900.into(), 2156.into(), 99.into()]),
        ("DATE", &["2024-13-01".into(), "2024-01-32".into(), "2024-01-01 10:00:00".into()]),
        ("TIME", &["839:00:00".into(), "00:60:00".into(), "00:00:00.5".into()]),
        ("TIME(1)", &["838:59:59.1".into()]),
        ("DATETIME(2)", &["2024-01-01 24:00:00".into(), "2024-01-01 00:00:00.001".into()]),
        ("TIMESTAMP", &["1969-12-31 23:59:59".into(), "2038-01-19 03:14:08".into()]),
        ("TIMESTAMP", &["1970-01-01 00:00:00".into(), "2023-02-29 00:00:00".into()]),
        ("CHAR(2)", &["abc".into(), b"\xff"[..].into()]),
        ("VARCHAR(2)", &["abc".into(), 100.into()]),
        ("VARCHAR(9) CHARACTER SET latin1", &["日".into()]),
        ("VARCHAR(9) CHARACTER SET utf8mb3", &["😀".into()]),
        ("BINARY(2)", &[b"abc"[..].into(), "€".into()]),
        ("TINYTEXT", &[Value::from(&long)]),
        ("TINYBLOB", &[long.as_bytes().into()]),
        ("ENUM('a','b')", &["c".into(), 3.into(), Value::Enum(3)]),
        ("SET('a','b')", &["a,c".into(), 4.into(), Value::Set(4)]),
        ("JSON", &["{".into(), "".into(), JsonDiffs::from_bytes(&[]).into()]),
        ("POINT", &["POINT(1 1)".into(), b"abc"[..].into(), line[..].into()]),
        ("GEOMETRY", &[line[4..].into(), [7; 25][..].into()]),
        ("VECTOR(2)", &["[1,2,3]".into(), b"abc"[..].into(), "[1e39]".into(), nan[..].into()]),
    ];
    let mut accepted = Vec::new();
    for &(declaration, values) in cases {
        for &value in values {
            match insert(Server::MYSQL_9_6, declaration, value) {
                Ok(_) => accepted.push((declaration, value)),
                Err(error) => {
                    let place = (error.kind(), error.table(), error.column());
                    assert_eq!(place, (ErrorKind::InvalidInput, Some("shop.t"), Some("price")));
                }
            }
        }
    }
    assert_eq!(accepted, []);
}

#[test]
fn a_value_of_another_kind_is_converted_if_nothing_is_lost() {
    let cases: [(&str, Value<'_>, &str); 10] = [
        ("TINYINT", "-128".into(), "-128"),
        ("INT", 3.0.into(), "3"),
        ("INT UNSIGNED", true.into(), "1"),
        ("DECIMAL(5,2)", 1.5.into(), "1.50"),
        ("DECIMAL(5,2)", "-1.500".into(), "-1.50"),
        ("FLOAT", 0.1.into(), "0.1"),
        ("DATETIME(3)", "2024-02-29".into(), "2024-02-29 00:00:00.000"),
        ("VARCHAR(3)", 100.into(), "100"),
        ("CHAR(1) CHARACTER SET latin1", "€".into(), "€"),
        ("JSON", r#"{"bb":1,"c":[]}"#.into(), r#"{"c": [], "bb": 1}"#),
    ];
    for (declaration, value, stored) in cases {
        assert_eq!(images(&insert(Server::MYSQL_8_4, declaration, value).unwrap()), [stored]);
    }
}

#[test]
fn a_refused_row_leaves_no_trace() {
    let log = |refused: bool| {
        built(Server::MYSQL_8_4, |writer, users| {
            writer.set_time(1);
            for id in 1..3 {
                if refused {
                    let (good, bad) = ([id.into(), "a".into()], [id.into(), b"\xff"[..].into()]);
                    writer.insert(users, &bad).unwrap_err();
                    writer.update(users, &good, &bad).unwrap_err();
                }
                writer.insert(users, &[id.into(), "a".into()]).unwrap();
            }
        })
    };
    assert_eq!(log(true), log(false));
}

#[test]
fn a_table_that_the_server_cannot_have_is_refused_by_name() {
    for (server, declaration) in [
        (Server::MYSQL_8_4, "VECTOR(3)"),
        (Server::MYSQL_8_4, "UUID"),
        (Server::MYSQL_8_4, "TEXT COMPRESSED"),
        (Server::MYSQL_8_4, "TIME(3) /* mariadb-5.3 */"),
        (Server::MYSQL_8_4, "TIME(7)"),
        (Server::MYSQL_8_4, "DECIMAL(66,0)"),
        (Server::MYSQL_8_4, "DECIMAL(2,3)"),
        (Server::MYSQL_8_4, "BIT(65)"),
        (Server::MYSQL_8_4, "CHAR(256)"),
        (Server::MYSQL_8_4, "BINARY(256)"),
        (Server::MYSQL_8_4, "DECIMAL(40,31)"),
        (Server::MYSQL_8_4, "VARCHAR"),
        (Server::MYSQL_8_4, "VARCHAR(16384)"),
        (Server::MYSQL_8_4, "ENUM"),
        (Server::MYSQL_8_4, "MONEY"),
        (Server::MARIADB_10_11, "VECTOR(3)"),
    ] {
        let error = TableDef::new("shop", "t").column("price", declaration).build(server);
        let error = error.expect_err(declaration);
        assert_eq!((error.table(), error.column()), (Some("shop.t"), Some("price")));
    }
    let twice = TableDef::new("shop", "t").column("a", "INT").column("A", "INT");
    assert_eq!(twice.build(Server::MYSQL_8_4).unwrap_err().column(), Some("A"));
}
