use super::*;
use crate::event::{Checksum, FormatDescriptionEvent, QueryEvent, TableMapEvent};
use crate::table::{RowMetadata, Table};
use crate::{ErrorKind, Limits, WarningKind};

const MYSQL: Server = Server::MYSQL_5_7;
const MARIADB: Server = Server::MARIADB_10_11;

fn query(sql: &str) -> Event<'_> {
    Event::new(QueryEvent::new("d", sql))
}

/// A catalog that has seen these statements in a new database `d`.
fn after(server: Server, statements: &[&str]) -> Catalog {
    let mut catalog = Catalog::new();
    catalog.start_log(server, 0);
    catalog.apply(&query("CREATE DATABASE d CHARSET latin1"));
    for sql in statements {
        catalog.apply(&query(sql));
    }
    catalog
}

/// Each column's name and type, with `*` in the key.
fn columns(catalog: &Catalog, table: &str) -> String {
    let Some(table) = catalog.table("d", table) else { return "unknown".into() };
    let describe = |(index, column): (usize, &crate::table::ColumnDef)| {
        let star = if table.primary_key().contains(&index) { "*" } else { "" };
        format!("{star}{} {}", column.name(), column.sql_type().unwrap_or("?".into()))
    };
    Vec::from_iter(table.columns().iter().enumerate().map(describe)).join(", ")
}

/// The table `d.t` of these types, as a default server maps it.
fn mapped(server: Server, types: &[&str]) -> Table {
    let add =
        |table: TableDef, (index, kind): (usize, &&str)| table.column(format!("c{index}"), kind);
    let table = types.iter().enumerate().fold(TableDef::new("d", "t"), add);
    table.with_row_metadata(RowMetadata::None).build(server).unwrap()
}

/// The names that a catalog gives the columns of such a map.
fn names(catalog: &mut Catalog, server: Server, types: &[&str]) -> String {
    let map = mapped(server, types).map().clone();
    let table = catalog.describe(map, server, &Limits::default(), None).unwrap();
    Vec::from_iter(table.columns().iter().map(ToString::to_string)).join(" ")
}

#[test]
fn a_unique_key_that_was_listed_as_primary_can_become_nullable() {
    let listing = r#"{"TABLE_SCHEMA": "d", "TABLE_NAME": "t", "COLUMN_NAME": "a",
        "ORDINAL_POSITION": 1, "COLUMN_TYPE": "int", "IS_NULLABLE": "NO", "COLUMN_KEY": "PRI"}"#;
    let mut catalog = Catalog::read(listing.as_bytes()).unwrap();
    catalog.start_log(MARIADB, 0);
    catalog.apply(&query("ALTER TABLE t MODIFY a BIGINT"));
    assert_eq!(columns(&catalog, "t"), "*a bigint");
    assert_eq!(names(&mut catalog, MARIADB, &["BIGINT"]), "a");
    assert_eq!(columns(&catalog, "t"), "a bigint");
}

#[test]
fn a_later_character_set_undoes_a_collation_before_mysql_8() {
    let create = "CREATE TABLE t (s CHAR) COLLATE latin1_bin CHARSET latin1";
    for (server, name) in [(MYSQL, "latin1_swedish_ci"), (Server::MYSQL_8_4, "latin1_bin")] {
        let catalog = after(server, &[create]);
        let collation = catalog.table("d", "t").unwrap().columns()[0].collation();
        assert_eq!(collation, crate::charset::Collation::from_name(name));
    }
}

#[test]
fn a_unique_key_that_becomes_a_prefix_is_not_the_primary() {
    let create = "CREATE TABLE t (a SET('x') NOT NULL UNIQUE)";
    for alter in ["MODIFY a TEXT NOT NULL", "DROP a, ADD a CHAR(5) NOT NULL"] {
        let catalog = after(MYSQL, &[create, &format!("ALTER TABLE t {alter}")]);
        assert!(columns(&catalog, "t").starts_with("a "), "{alter}");
    }
}

#[test]
fn clauses_run_in_the_servers_order() {
    for (clauses, expected) in [
        ("CHANGE a b BIT, CHANGE b a DATE", "b bit(1), a date, c text"),
        ("ADD x INT AFTER y, CHANGE b y INT", "a int, y int, x int, c text"),
        ("ADD a DATE FIRST, DROP A", "a date, b int unsigned, c text"),
        ("MODIFY c TEXT(300) FIRST, MODIFY a INT AFTER b", "c text, b int unsigned, a int"),
        ("CONVERT TO CHARSET utf8mb4, ADD d TEXT", "a int, b int unsigned, c mediumtext, d text"),
        (
            "ADD UNIQUE (b), MODIFY b SERIAL, FUTURE_OPTION=(1, ADD z)",
            "a int, *b bigint unsigned, c text",
        ),
        ("/*M! DROP a, */ DROP b", "a int, c text"),
    ] {
        let alter = format!("ALTER TABLE t {clauses}");
        let catalog = after(MYSQL, &["CREATE TABLE t (a INT, b INT ZEROFILL, c TEXT)", &alter]);
        assert_eq!(columns(&catalog, "t").replace(" zerofill", ""), expected, "{clauses}");
    }
}

#[test]
fn a_foreign_key_may_refer_to_a_table_called_type() {
    let create = "CREATE TABLE t (a INT, FOREIGN KEY (a) REFERENCES type (id), b VARCHAR(5))";
    assert_eq!(columns(&after(MYSQL, &[create]), "t"), "a int, b varchar(5)");
}

#[test]
fn what_cannot_be_followed_is_unknown_until_it_is_created_again() {
    for sql in [
        "ALTER TABLE t ADD b QUATERNION",
        "ALTER TABLE t DROP missing",
        "ALTER TABLE t ADD b CHAR(1) CHARSET klingon",
        "FROBNICATE d.t",
        // It was prepared under ANSI_QUOTES, and is logged without.
        r#"ALTER TABLE "d"."t" CHANGE a b INT"#,
    ] {
        let mut catalog = after(MYSQL, &["CREATE TABLE t (a INT)", "CREATE TABLE u (a INT)", sql]);
        assert_eq!([columns(&catalog, "t"), columns(&catalog, "u")], ["unknown", "a int"], "{sql}");
        let kinds = Vec::from_iter(catalog.take_warnings().iter().map(Warning::kind));
        assert_eq!(kinds, [WarningKind::UnknownDefinition], "{sql}");
        catalog.apply(&query("CREATE TABLE t (b DATE)"));
        assert_eq!(columns(&catalog, "t"), "b date");
    }
}

#[test]
fn a_conditional_create_is_believed_only_where_it_did_something() {
    let create = query("CREATE TABLE IF NOT EXISTS t (a INT)");
    for (server, expected) in [(MYSQL, "unknown"), (MARIADB, "a int")] {
        let mut catalog = Catalog::new();
        catalog.apply(&Event::new(FormatDescriptionEvent::new(server, Checksum::NONE)));
        catalog.apply(&create);
        assert_eq!(columns(&catalog, "t"), expected);
    }
}

#[test]
fn a_conditional_create_leaves_a_known_table_alone() {
    // MariaDB logs it under LOCK TABLES.
    let statements = ["CREATE TABLE t (a INT)", "CREATE TABLE IF NOT EXISTS t (b INT)"];
    for server in [MYSQL, MARIADB] {
        assert_eq!(columns(&after(server, &statements), "t"), "a int");
    }
}

#[test]
fn a_drop_that_failed_is_believed_as_far_as_its_error_tells() {
    for (sql, error_code, expected, dropped, warnings) in [
        ("DROP TABLE `missing`,`t`", 1051, "unknown", true, 0),
        // A foreign key refers to one of them, which stays.
        ("DROP TABLE `t`,`other`", 1217, "unknown", false, 2),
        ("DROP VIEW v, t", 1347, "a int", false, 0),
    ] {
        let mut catalog = after(MYSQL, &["CREATE TABLE t (a INT)"]);
        catalog.apply(&Event::new(QueryEvent { error_code, ..QueryEvent::new("d", sql) }));
        let is_dropped = catalog.redefinitions().iter().any(|change| change.new_name().is_none());
        let found = (columns(&catalog, "t"), is_dropped, catalog.take_warnings().len());
        assert_eq!(found, (expected.into(), dropped, warnings), "{sql}");
    }
}

#[test]
fn only_mariadb_takes_rename_table_to_mean_a_temporary_table() {
    for (server, rename, renamed) in [
        (MYSQL, "RENAME TABLE t TO u", "a int"),
        (MYSQL, "ALTER TABLE t RENAME u", "unknown"),
        (MARIADB, "RENAME TABLE t TO u", "unknown"),
    ] {
        let statements = ["CREATE TABLE t (a INT)", "CREATE TEMPORARY TABLE t (b INT)", rename];
        assert_eq!(columns(&after(server, &statements), "u"), renamed, "{rename}");
    }
}

#[test]
fn a_definition_that_the_map_contradicts_is_dropped() {
    let mut catalog = after(MYSQL, &["CREATE TABLE t (a INT, b DATE)"]);
    assert_eq!(names(&mut catalog, MYSQL, &["INT", "DATE"]), "a b");
    assert_eq!(names(&mut catalog, MYSQL, &["DATE", "INT"]), "@1 @2");
    assert_eq!(names(&mut catalog, MYSQL, &["INT", "DATE"]), "@1 @2");
    assert_eq!(catalog.take_warnings().len(), 1);
}

#[test]
fn hidden_columns_follow_from_keys_and_versioning() {
    let version = "TIMESTAMP(6) NOT NULL";
    let create = "CREATE TABLE t (a BLOB UNIQUE, b TIMESTAMP(6) NOT NULL) WITH SYSTEM VERSIONING";
    let logged = ["BLOB", version, version, version, "BIGINT"];
    let found = names(&mut after(MARIADB, &[create]), MARIADB, &logged);
    assert_eq!(found, "a b row_start row_end DB_ROW_HASH_1");
    // With an ordinary key, one more BIGINT is the user's own.
    let mut catalog = after(MARIADB, &["CREATE TABLE t (a INT UNIQUE)"]);
    assert_eq!(names(&mut catalog, MARIADB, &["INT", "BIGINT"]), "@1 @2");
}

#[test]
fn letter_case_is_learnt_or_left_open() {
    let mut catalog = after(MYSQL, &["CREATE TABLE T (a INT)"]);
    catalog.apply(&Event::new(TableMapEvent::new(1, &mapped(MYSQL, &["INT"]))));
    catalog.apply(&query("ALTER TABLE t ADD b INT"));
    assert_eq!(columns(&catalog, "T"), "a int, b int");

    // The database may have had a table `t` before the log started.
    let mut catalog = Catalog::new();
    catalog.apply(&query("CREATE TABLE T (a INT)"));
    let mut told = catalog.clone().with_lower_case_table_names(0);
    for (catalog, expected) in [(&mut catalog, "unknown"), (&mut told, "a int")] {
        catalog.apply(&query("ALTER TABLE t ADD b INT"));
        assert_eq!(columns(catalog, "T"), expected);
    }
}

#[test]
fn changes_follow_a_swap_of_tables() {
    let statements =
        ["CREATE TABLE t (a INT)", "CREATE TABLE n (b INT)", "RENAME TABLE t TO old, n TO t"];
    let catalog = after(MYSQL, &statements);
    let names = |change: &Redefinition| {
        [change.old_name(), change.new_name()].map(|it| it.unwrap().to_string())
    };
    assert_eq!(
        Vec::from_iter(catalog.redefinitions().iter().map(names)),
        [["d.t", "d.old"], ["d.n", "d.t"]]
    );
    assert_eq!(columns(&catalog, "t"), "b int");
}

#[test]
fn going_back_names_only_what_the_log_proves() {
    let today = "USE d; CREATE TABLE t (id INT, born DATE, total INT UNSIGNED, note BLOB)";
    for (alter, logged, expected) in [
        ("ADD note BLOB", &["INT", "DATE", "INT"][..], "id born total"),
        ("RENAME COLUMN sum TO total", &["INT", "DATE", "INT", "BLOB"], "id born sum note"),
        ("CHANGE SUM total INT UNSIGNED", &["INT", "DATE", "BIT", "BLOB"], "id born @3 note"),
        ("DROP fax", &["INT", "DATE", "INT", "INT", "BLOB"], "id born @3 @4 note"),
        ("MODIFY id INT FIRST", &["DATE", "INT", "BLOB", "BIT"], "born total note @4"),
        ("ADD absent INT", &["INT", "DATE", "INT", "BLOB"], "@1 @2 @3 @4"),
    ] {
        let alter = format!("ALTER TABLE t {alter}");
        let mut history = History::new();
        history.push(&query(&alter));
        let mut catalog = Catalog::read(today.as_bytes()).unwrap().rewound(&history);
        assert_eq!(names(&mut catalog, MYSQL, logged), expected, "{alter}");
        catalog.apply(&query(&alter));
        assert_eq!(columns(&catalog, "t"), "id int, born date, total int unsigned, note blob");
    }
}

#[test]
fn going_back_a_dropped_table_is_not_the_one_that_took_its_name() {
    for create in ["CREATE TABLE t (new INT)", "CREATE TABLE IF NOT EXISTS t (new INT)"] {
        let events = [query("DROP TABLE t"), query(create)];
        let mut history = History::new();
        for event in &events {
            history.push(event);
        }
        let today = Catalog::read(&b"CREATE TABLE d.t (new INT)"[..]).unwrap();
        let mut catalog = today.rewound(&history);
        assert_eq!(names(&mut catalog, MYSQL, &["INT"]), "@1", "{create}");
        for event in &events {
            catalog.apply(event);
        }
        assert_eq!(names(&mut catalog, MYSQL, &["INT"]), "new", "{create}");
    }
}

#[test]
fn going_back_keeps_a_table_that_drop_sequence_passed_over() {
    let drop = "DROP SEQUENCE IF EXISTS t";
    for (statements, expected) in
        [(&[drop][..], "id"), (&[drop, "CREATE TABLE IF NOT EXISTS t (id INT)"], "@1")]
    {
        let mut history = History::new();
        history.push(&Event::new(FormatDescriptionEvent::new(MARIADB, Checksum::CRC32)));
        for sql in statements {
            history.push(&query(sql));
        }
        let today = Catalog::read(&b"CREATE TABLE d.t (id INT)"[..]).unwrap();
        let mut catalog = today.rewound(&history);
        assert_eq!(names(&mut catalog, MARIADB, &["INT"]), expected, "{statements:?}");
        for sql in statements {
            catalog.apply(&query(sql));
        }
        assert_eq!(names(&mut catalog, MARIADB, &["INT"]), "id", "{statements:?}");
    }
}

#[test]
fn every_form_of_a_schema_gives_the_same_table() {
    let create =
        "CREATE TABLE `t` (\n  `id` int NOT NULL,\n  `e` enum('a\\\\b'),\n  PRIMARY KEY (`id`)\n)";
    let escaped = create.replace('\\', "\\\\").replace('\n', "\\n");
    let mut forms = vec![
        format!("-- Host: h    Database: d\n{create};\nINSERT INTO t VALUES (1, ';');\n"),
        format!("\u{feff}use d;\r\n\r\n{}", create.to_lowercase().replace('\n', "\r\n")),
        format!("USE d; SET STATEMENT max_statement_time = 0 FOR {create}"),
        format!("{create}\nCREATE TABLE `u` (a INT)\n"),
        format!("********* 1. row *********\n       Table: t\nCreate Table: {create}\n"),
        format!(
            "+-------+\n| Table | Create Table |\n+-------+\n| t     | {create} |\n+-------+\n"
        ),
        format!(
            "Table\tCreate Table\nt\t{escaped}\nTable\tCreate Table\nu\tCREATE TABLE u (\\n a INT)\n"
        ),
        after(MYSQL, &[create]).to_json(),
    ];
    if cfg!(feature = "csv") {
        let header = "table_schema,table_name,column_name,ordinal_position,column_type,column_key";
        let csv = format!("{header}\nd,t,e,2,enum('a\\\\b'),\n\nd,t,id,1,\"int\",PRI\n");
        forms.push(csv.replace(',', "\t").replace('\\', "\\\\"));
        forms.push(csv);
    }
    for form in forms {
        let catalog =
            Catalog::read(form.as_bytes()).unwrap_or_else(|error| panic!("{form}: {error}"));
        assert_eq!(columns(&catalog, "t"), r"*id int, e enum('a\\b')", "{form}");
    }
}

#[test]
fn a_schema_that_cannot_be_read_gives_its_line() {
    for (text, expected) in [
        (
            "USE d;\n\nCREATE TABLE t (\n a INT,\n b QUATERNION);",
            "line 5: expected a known column type",
        ),
        (
            "USE d;\r-- a\rCREATE TABLE t (a INT);\r",
            "the schema's lines end in CR alone; save it with LF or CRLF line ends",
        ),
        ("CREATE TABLE d.t (\n a INT", "line 2: expected )"),
        ("\nCREATE TABLE d.t (a INT, KEY (b))", "line 2: table d.t: it has no column \"b\""),
    ] {
        assert_eq!(Catalog::read(text.as_bytes()).unwrap_err().to_string(), expected);
    }
    assert_eq!(Catalog::read(&b"hello"[..]).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn deep_brackets_and_long_lists_are_no_danger() {
    let deep = format!("CREATE TABLE t (a INT AS {}1{})", "(".repeat(100_000), ")".repeat(100_000));
    assert_eq!(columns(&after(MYSQL, &[&deep]), "t"), "a int");
    let long = format!("CREATE TABLE t (a INT{})", ", a INT".repeat(20_000));
    assert_eq!(columns(&after(MYSQL, &[&long]), "t"), "unknown");
}

/// This text is a stored format. It must stay readable, whatever later releases write.
const STORED: &str = concat!(
    r#"{"binlog_catalog":1,"databases":[{"collation":8,"has_all_tables":true,"name":"d","tables":["#,
    r#"{"collation":8,"columns":[{"auto_increment":true,"key":"PRI","name":"id","nullable":"no","#,
    r#""type":"int unsigned"},{"collation":8,"generated":"stored","invisible":"yes","name":"e","#,
    r#""type":"enum('a','b')"},{"collation":63,"key":"UNI","name":"b","type":"blob"}],"#,
    r#""engine":"innodb","hidden_hashes":1,"hidden_row_versions":true,"identified_by":[0],"keys":["#,
    r#"{"kind":"primary","name":"PRIMARY","parts":[{"column":"id"}]},"#,
    r#"{"hash":true,"kind":"unique","name":"b","parts":[{"column":"b"}]},"#,
    r#"{"kind":"index","name":"b_2","parts":[{"column":"b","prefix":4}]}],"name":"t","versioned":true},"#,
    r#"{"is":"view","name":"v"}]}],"server":"10.11.19-MariaDB","temporary":[{"database":"d","#,
    r#""server_id":0,"table":{"is":"unknown","name":"x"},"thread_id":0}]}"#,
);

#[test]
fn the_stored_text_stays_as_it_is() {
    let create = "CREATE TABLE t (id INT UNSIGNED AUTO_INCREMENT KEY, e ENUM('a','b') AS (1) STORED \
        INVISIBLE, b BLOB UNIQUE, KEY (b(4))) ENGINE=InnoDB WITH SYSTEM VERSIONING";
    let statements = [create, "CREATE VIEW v AS SELECT 1", "CREATE TEMPORARY TABLE x SELECT 1"];
    assert_eq!(after(MARIADB, &statements).to_json(), STORED);
    assert_eq!(Catalog::from_json(STORED).unwrap().to_json(), STORED);

    let kind = |text: &str| Catalog::from_json(text).unwrap_err().kind();
    assert_eq!(kind(&STORED.replace("catalog\":1", "catalog\":2")), ErrorKind::Unsupported);
    for damaged in ["{}", &STORED[..99], &STORED.replace("_by\":[0]", "_by\":[3]")] {
        assert_eq!(kind(damaged), ErrorKind::InvalidInput);
    }
}
