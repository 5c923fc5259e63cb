//! `sql` and `flashback`, as far as no server is needed.

#![cfg(all(feature = "cli", feature = "arbitrary"))]

#[path = "replay/later.rs"]
mod later;
mod support;

use std::fs;
use std::process::Command;

use arbitrary::{Arbitrary, Unstructured};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use binlog_codec::event::{RowsFlags, TableMapFlags};
use binlog_codec::flashback::Flashback;
use binlog_codec::generate::Log;
use binlog_codec::row::Operation;
use binlog_codec::sql::Script;
use binlog_codec::table::TableDef;
use binlog_codec::value::OwnedValue;
use binlog_codec::{Body, Decoder, ErrorKind, Reader, Result, Server, Value, Writer};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use support::{Case, Run, binlog};

type Change = (String, Operation, Vec<OwnedValue>);

fn changes(log: &[u8], decoder: Decoder) -> Vec<Change> {
    let (mut reader, mut all) = (Reader::from_slice(log).with_decoder(decoder), Vec::new());
    while let Some(event) = reader.next_event().unwrap() {
        for change in event.rows().unwrap().into_iter().flat_map(|rows| rows.changes()) {
            let change = change.unwrap();
            let values = change.values().iter().copied().map(OwnedValue::from).collect();
            all.push((change.table().to_string(), change.operation(), values));
        }
    }
    all
}

/// The script as far as the log can be read.
fn script(log: &[u8], decoder: Decoder, plain: bool, max_packet: usize) -> (String, Result<()>) {
    let mut text = Vec::new();
    let script = if plain { Script::plain(&mut text) } else { Script::new(&mut text) };
    let mut script = script.with_max_packet(max_packet).with_gaps_allowed(true);
    let mut events = Reader::from_slice(log).with_decoder(decoder);
    let outcome = events.try_for_each(|event| script.write(&event?));
    script.finish().unwrap();
    (String::from_utf8_lossy(&text).into(), outcome)
}

/// The events of each `BINLOG` statement.
fn encoded(script: &str) -> Vec<Vec<u8>> {
    let decode = |rest: &str| STANDARD.decode(rest.lines().next().unwrap()).unwrap();
    script.split("BINLOG '\n").skip(1).map(decode).collect()
}

fn as_log(statements: &[Vec<u8>]) -> Vec<u8> {
    [b"\xfebin".to_vec(), statements.concat()].concat()
}

fn undo(log: &[u8], decoder: Decoder) -> Result<Vec<u8>> {
    let (mut flashback, mut writer) = (Flashback::new(), Writer::new(Vec::new()));
    Reader::from_slice(log).with_decoder(decoder).try_for_each(|event| flashback.push(&event?))?;
    flashback.undo(|event| writer.write(&event))?;
    writer.finish()
}

/// Runs a command on a case's first log.
fn run(case: &str, arguments: &[&str]) -> Run {
    let case = Case::named(case);
    binlog(&case.folder, &[arguments, &[case.logs()[0].to_str().unwrap()]].concat())
}

fn after_definitions(case: &str) -> String {
    start_after(case, "CREATE ")
}

/// The flag that starts after the last event with these words.
fn start_after(case: &str, words: &str) -> String {
    let events = run(case, &["events"]);
    let last = events.lines().into_iter().rfind(|line| line.contains(words)).unwrap();
    format!("--start-position={}", last.split('\t').nth(4).unwrap())
}

fn text(run: &Run) -> &str {
    str::from_utf8(&run.stdout).unwrap()
}

#[test]
fn split_statements_fit_stand_alone_and_hold_every_row() {
    let server = Server::MYSQL_8_4;
    let table = TableDef::new("d", "t").column("id", "INT").column("v", "TEXT");
    let (table, long) = (table.build(server).unwrap(), "x".repeat(300));
    let mut writer = Writer::for_server(Vec::new(), server);
    for id in 0..200 {
        writer.insert(&table, &[id.into(), long[id as usize..].into()]).unwrap();
    }
    writer.commit().unwrap();
    let log = writer.finish().unwrap();

    for max_packet in [1024, 1500, 20_000] {
        let (text, _) = script(&log, Decoder::new(), false, max_packet);
        assert!(text.split(";\n").all(|statement| statement.len() < max_packet));
        let statements = encoded(&text);
        assert!(statements.len() > 3);
        assert_eq!(changes(&as_log(&statements), Decoder::new()), changes(&log, Decoder::new()));
        for statement in &statements[1..] {
            let alone = as_log(&[statements[0].clone(), statement.clone()]);
            let ends = Reader::from_slice(&alone).filter_map(|event| match event.unwrap().body {
                Body::Rows(rows) => Some(rows.flags.contains(RowsFlags::END_OF_STATEMENT)),
                _ => None,
            });
            let ends: Vec<bool> = ends.collect();
            assert_eq!(ends.iter().position(|&ends| ends), Some(ends.len() - 1));
            assert!(!changes(&alone, Decoder::new()).is_empty());
        }
    }
}

#[test]
fn a_cut_log_gives_only_whole_transactions() {
    for name in ["mysql-8.4/xa", "mariadb-10.11/xa", "mysql-8.4/myisam", "mysql-8.4/create-select"]
    {
        let case = Case::named(name);
        let log = case.first_log();
        let ends = Reader::from_slice(&log).map(|event| event.unwrap().end_offset().unwrap());
        for (end, plain) in ends.flat_map(|end| [(end as usize, false), (end as usize, true)]) {
            let (text, outcome) = script(&log[..end], case.decoder(), plain, 1 << 20);
            outcome.unwrap();
            let count = |words: &[&str]| -> usize {
                words.iter().map(|word| text.matches(word).count()).sum()
            };
            let ended = count(&["\nCOMMIT;", "XA PREPARE", "ONE PHASE"]);
            let started = count(&["\nSTART TRANSACTION", "XA START"]);
            assert!(started == ended || plain && name.ends_with("select"), "{name} to {end}");
            let last_rows =
                text.rfind("INSERT INTO").or(text.rfind("BINLOG '\n").filter(|_| started > 0));
            let last_end = ["COMMIT", "XA PREPARE"].map(|word| text.rfind(word));
            assert!(last_rows <= last_end[0].max(last_end[1]), "{name} to {end}");
        }
    }
}

#[test]
fn a_transaction_whose_start_or_end_is_not_selected_is_not_half_committed() {
    let case = "mysql-8.4/basic";
    let inside = ["sql", "--start-position=1624", "--stop-position=3312"];
    let cut = run(case, &inside);
    assert_eq!(cut.code, 0);
    assert!(!text(&cut).contains("BINLOG") && text(&cut).contains("ROLLBACK;"), "{}", text(&cut));
    assert!(cut.stderr.contains("offset 1624: the transaction has no end"), "{}", cut.stderr);
}

#[test]
fn a_transaction_larger_than_memory_is_written_whole_or_not_at_all() {
    let server = Server::MYSQL_8_4;
    let table = TableDef::new("d", "t").column("id", "INT").column("v", "LONGBLOB");
    let (table, blob) = (table.build(server).unwrap(), vec![7; 1 << 20]);
    let mut writer = Writer::for_server(Vec::new(), server);
    for id in 0..9 {
        writer.insert(&table, &[id.into(), blob[..].into()]).unwrap();
        if id == 0 || id == 8 {
            writer.commit().unwrap();
        }
    }
    let log = writer.finish().unwrap();
    let rows = |log| {
        let statements = encoded(&script(log, Decoder::new(), false, 4 << 20).0);
        changes(&as_log(&statements), Decoder::new())
    };
    let all = changes(&log, Decoder::new());
    assert!(rows(&log) == all);
    assert!(rows(&log[..log.len() - 1]) == all[..1]);
}

#[test]
fn an_incident_stops_the_script_unless_it_is_forced() {
    for case in ["mysql-8.4/incident", "mariadb-10.11/incident"] {
        let logs = Case::named(case).logs();
        let logs: Vec<_> = logs.iter().map(|log| log.to_str().unwrap()).collect();
        let command = |flags: &[&str]| {
            let plain = ["sql", "--plain", "--schema=schema.json"];
            binlog(Case::named(case).folder, &[&plain, flags, &logs].concat())
        };
        let (stopped, forced) = (command(&[]), command(&["--force"]));
        let holds = |run, word| text(run).contains(&hex::encode(word));
        assert_eq!((stopped.code, forced.code), (1, 0));
        assert!(holds(&stopped, "before") && !holds(&stopped, "after") && holds(&forced, "after"));
        assert!([stopped, forced].iter().all(|run| run.stderr.contains("lost changes")));
    }
}

#[test]
fn gtids_are_kept_unless_skipped_or_plain() {
    for (case, word) in [("mysql-8.4/gtid-tagged", ":1'"), ("mariadb-10.11/basic", "gtid_seq_no")] {
        let keeps = |flags: &[&str]| text(&run(case, &[&["sql"], flags].concat())).contains(word);
        assert!(keeps(&[]) && !keeps(&["--skip-gtids"]));
        assert!(!keeps(&["--plain", "--schema=schema.json"]));
    }
}

#[test]
fn a_rewritten_database_is_renamed_everywhere() {
    let renamed = run("mysql-8.4/basic", &["sql", "--rewrite-db=corpus->a`b"]);
    assert!(text(&renamed).contains("USE `a``b`;") && !text(&renamed).contains("`corpus`"));
    let tables = changes(&as_log(&encoded(text(&renamed))), Decoder::new());
    assert!(!tables.is_empty() && tables.iter().all(|(table, ..)| table == "a`b.t"));
    assert!(text(&renamed).contains("CREATE DATABASE `a``b`") && renamed.stderr.is_empty());
}

#[test]
fn plain_sql_of_selected_rows_has_only_their_transactions() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.sql");
    let flags = ["sql", "--plain", "--track-ddl", "--operation=delete", "--result-file"];
    let written = run("mysql-8.4/basic", &[&flags[..], &[path.to_str().unwrap()]].concat());
    assert_eq!((written.code, written.stdout.len()), (0, 0));
    let script = fs::read_to_string(path).unwrap();
    let counts = ["START TRANSACTION", "DELETE FROM", "COMMIT;", "INSERT"];
    assert_eq!(counts.map(|words| script.matches(words).count()), [1, 1, 1, 0], "{script}");
}

#[test]
fn plain_sql_asks_for_what_the_log_lacks() {
    let unnamed = run("mysql-8.4/basic", &["sql", "--plain"]);
    assert_eq!(unnamed.code, 1);
    assert!(unnamed.stderr.contains("offset 790") && unnamed.stderr.contains("give a schema"));

    let start = start_after("mysql-8.4/xa", "XA PREPARE");
    for command in [&["sql", "--plain"][..], &["flashback"]] {
        let late = run("mysql-8.4/xa", &[command, &["--schema=schema.json", &start]].concat());
        assert!(late.code == 1 && late.stderr.contains("come before the"), "{}", late.stderr);
    }
}

#[test]
fn flashback_is_newest_first_and_keeps_transactions() {
    let flags = ["flashback", "--schema=schema.json", "--start-position=576"];
    let undo = run("mysql-8.4/basic", &flags);
    let lines = undo.lines().into_iter().filter(|line| !line.starts_with(['S', '-', '(']));
    let verbs: Vec<_> = lines.map(|line| &line[..6]).collect();
    let expected = "INSERT UPDATE UPDATE DELETE COMMIT DELETE DELETE COMMIT";
    assert_eq!(verbs.join(" "), expected);
    assert!(text(&undo).contains("SET `id` = 2, `n` = -2, `s` = 'row 2' WHERE `id` = 2;"));
}

#[test]
fn flashback_leaves_out_what_was_rolled_back() {
    for case in ["mysql-8.4/xa", "mariadb-10.11/xa"] {
        let undo = run(case, &["flashback", "--schema=schema.json", &after_definitions(case)]);
        let ids = undo.lines().into_iter().filter_map(|line| line.split_once("`id` = "));
        assert_eq!(ids.map(|(_, id)| id).collect::<String>(), "4;2;1;");
    }
}

#[test]
fn flashback_refuses_before_it_writes() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("undo");
    let [minimal, noblob, statements, load, incident] =
        ["image-minimal", "image-noblob", "statement-context", "load-data", "incident"]
            .map(|name| format!("mysql-8.4/{name}"));
    for (case, start, cause) in [
        ("mysql-8.4/basic", "--stop-position=349".into(), "Query event: DDL (CREATE)"),
        ("mysql-8.4/create-select", "--start-position=576".into(), "Query event: DDL (CREATE)"),
        (&minimal, after_definitions(&minimal), "old value is missing"),
        (&noblob, start_after(&noblob, "CREATE TABLE keyless"), "old value is missing"),
        (&statements, after_definitions(&statements), "logged as a statement"),
        (&load, after_definitions(&load), "(LOAD) is logged as a statement"),
        (&incident, after_definitions(&incident), "lost changes"),
    ] {
        for form in [&[][..], &["-o", output.to_str().unwrap()]] {
            let refused =
                run(case, &[&["flashback", "--schema=schema.json", &start], form].concat());
            assert_eq!((refused.code, refused.stdout.len()), (1, 0), "{case}");
            assert!(refused.stderr.contains("binlog.000001: offset "), "{}", refused.stderr);
            assert!(refused.stderr.contains(cause), "{}", refused.stderr);
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        }
    }
    let unnamed = run("mysql-8.4/basic", &["flashback", "--start-position=576"]);
    assert_eq!((unnamed.code, unnamed.stdout.len()), (1, 0));
    assert_eq!(run("mysql-8.4/basic", &["flashback", "--skip-damaged"]).code, 2);
}

#[test]
fn flashback_asks_for_a_schema_where_generated_columns_are_not_logged() {
    let logs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/flow/recorded/mariadb-generated");
    let undo = |flags: &[&str]| {
        binlog(logs, &[&["flashback", "--start-file=binlog.000002", "."], flags].concat())
    };
    let refused = undo(&["-o", "-"]);
    assert_eq!((refused.code, refused.stdout.len()), (1, 0));
    assert!(refused.stderr.contains("is generated, a schema that says so"), "{}", refused.stderr);

    let as_log = undo(&["-o", "-", "--track-ddl"]);
    assert_eq!(changes(&as_log.stdout, Decoder::new()).len(), 10, "{}", as_log.stderr);
    let as_sql = undo(&["--track-ddl"]);
    assert!(text(&as_sql).contains("INSERT INTO `w`.`k` (`id`, `a`, `b`) VALUES\n(2, 2, 2);"));
}

#[test]
fn flashback_minds_only_the_chosen_tables() {
    let flags = ["flashback", "--schema=schema.json", "--rewrite-db=corpus->copy"];
    let case = "mysql-8.4/create-select";
    let chosen = ["--replicate-do-table=copy.t", "--start-position=576"];
    let undo = run(case, &[&flags[..], &chosen].concat());
    assert_eq!(undo.code, 0, "{}", undo.stderr);
    let tables = text(&undo).matches("`copy`.").count();
    assert_eq!((tables, text(&undo).matches("`copy`.`t`").count()), (6, 6));
}

#[test]
fn flashback_keeps_the_flags_of_table_maps() {
    let case = Case::named("mysql-8.4/invisible-key");
    let (mut flashback, mut flags) = (Flashback::new(), Vec::new());
    let is_definition =
        |body: &Body<'_>| matches!(body, Body::Query(it) if it.statement != "BEGIN");
    for event in Reader::from_slice(&case.first_log()).map(Result::unwrap) {
        if !is_definition(&event.body) {
            flashback.push(&event).unwrap();
        }
    }
    let note = |event: binlog_codec::Event<'_>| {
        if let Body::TableMap(map) = &event.body {
            flags.push(map.flags.contains(TableMapFlags::GENERATED_KEY));
        }
        Ok(())
    };
    flashback.undo(note).unwrap();
    assert!(flags.contains(&true));
}

#[test]
fn undoing_twice_gives_random_changes_back() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    let (mut compared, mut refused, mut plain) = (0, 0, 0);
    for _ in 0..150 {
        let mut bytes = [0; 3000];
        random.fill_bytes(&mut bytes);
        let log = Log::arbitrary(&mut Unstructured::new(&bytes)).unwrap();
        let decoder = || Decoder::new().with_schema(log.schema().clone());
        let original = changes(log.as_bytes(), decoder());

        let statements = encoded(&script(log.as_bytes(), decoder(), false, 1 << 30).0);
        assert!(original.is_empty() || changes(&as_log(&statements), decoder()) == original);
        plain += u32::from(script(log.as_bytes(), decoder(), true, 1 << 30).1.is_ok());

        let is_partial =
            |value: &OwnedValue| matches!(value.as_value(), Value::Absent | Value::JsonDiffs(_));
        match undo(log.as_bytes(), decoder()) {
            Ok(_) if original.iter().any(|(.., values)| values.iter().any(is_partial)) => {}
            Ok(inverse) => {
                assert_eq!(changes(&undo(&inverse, decoder()).unwrap(), decoder()), original);
                compared += original.len();
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
                refused += 1;
            }
        }
    }
    assert!(compared > 50 && refused > 5 && plain > 50, "{compared} {refused} {plain}");
}

/// A log with one transaction, which deletes a row with this text.
fn deletion(text: &str) -> Vec<u8> {
    let table = TableDef::new("d", "t").column("s", "LONGTEXT").build(Server::MYSQL_8_4).unwrap();
    let mut writer = Writer::for_server(Vec::new(), Server::MYSQL_8_4);
    writer.set_time(1_700_000_000);
    writer.set_next_gtid("3e11fa47-71ca-11e1-9e33-c80aa9429562:1".parse().ok());
    writer.delete(&table, &[text.into()]).unwrap();
    writer.commit().unwrap();
    writer.finish().unwrap()
}

#[test]
fn an_undo_has_the_same_gtids_in_every_build() {
    let gtid = |text| {
        let undo = undo(&deletion(text), Decoder::new()).unwrap();
        Reader::from_slice(&undo).find_map(|event| event.unwrap().gtid()).unwrap().to_string()
    };
    assert_eq!(gtid("a"), "4f55e879-11a5-609e-1b17-17116480fe92:1");
    assert_ne!(gtid("a"), gtid("b"));
}

#[test]
#[cfg(unix)]
fn a_failure_of_the_temporary_folder_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("binlog.000001");
    fs::write(&log, deletion(&"x".repeat(2 << 20))).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_binlog"));
    let run = command.arg("flashback").arg(log).env("TMPDIR", folder.path().join("gone"));
    let run = run.output().unwrap();
    let message = String::from_utf8(run.stderr).unwrap();
    assert_eq!(run.status.code(), Some(1));
    assert!(message.contains("gone (TMPDIR)") && !message.contains("binlog.000001"), "{message}");
}
