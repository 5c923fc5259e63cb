//! Streams that meet each other, are stopped, or carry what is large, new or damaged.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use binlog_codec::client::Client;
use binlog_codec::event::EventType;
use binlog_codec::{ErrorKind, Reader, transaction};

use super::{all_inserted, inserted, next_inserted, url};
use crate::server::{Server, installs};

const CREATE: &str = "CREATE DATABASE d; CREATE TABLE d.t (n INT, filler LONGBLOB)";

fn to_the_end(server: &Server) -> Client {
    Client::new(&url(server)).unwrap().with_following(false)
}

fn first_log(server: &Server) -> impl Read {
    to_the_end(server).logs().unwrap().swap_remove(0)
}

fn rest_of(mut log: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn streams_survive_each_other_and_the_limits_of_the_protocol() {
    for install in installs() {
        let server = install.server().start();
        server.execute(CREATE);
        server.execute("INSERT INTO d.t (n) VALUES (1)");
        check_server_ids(&server);
        check_offsets_past_4_gib(&server);
        check_damaged_table_map(&server);
    }
}

fn check_server_ids(server: &Server) {
    let client = Client::new(&url(server)).unwrap();
    let start = |client: &Client| {
        let mut feed = client.feed(None).unwrap();
        assert_eq!(next_inserted(&mut feed).unwrap(), 1);
        feed
    };
    let named = client.clone().with_server_id(99);
    let mut unnamed = [start(&client), start(&client)];
    let (mut ousted, _ouster) = (start(&named), start(&named));
    let error = next_inserted(&mut ousted).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Server);
    assert!(error.to_string().contains("a server id of its own"), "{error}");

    server.execute("INSERT INTO d.t (n) VALUES (2)");
    for feed in &mut unnamed {
        assert_eq!(next_inserted(feed).unwrap(), 2);
    }
}

/// A hole in a closed log stands in for a huge transaction.
fn check_offsets_past_4_gib(server: &Server) {
    const SIZE: u64 = 5 << 30;
    let log = server.flush_logs().swap_remove(0);
    server.execute("INSERT INTO d.t (n) VALUES (3)");
    let events = Reader::open(&log).unwrap().map(Result::unwrap);
    let file = File::options().write(true).open(&log).unwrap();
    let size = file.metadata().unwrap().len();
    let rotate_size = size - events.last().unwrap().offset().unwrap();
    let catalog = to_the_end(server).now().unwrap().catalog().clone();
    let from = |offset| {
        let position = transaction::Checkpoint::new("binlog.000001", offset, Default::default());
        inserted(server, &binlog_codec::feed::Checkpoint::new(position, catalog.clone()))
    };
    file.set_len(SIZE).unwrap();
    assert_eq!(from(SIZE - rotate_size).unwrap(), [3]);
    assert!(from(SIZE - 500).unwrap_err().to_string().contains("from its file"));
    file.set_len(size).unwrap();
}

/// The client crate parses table maps itself. Its failure must not pass for a lost link.
fn check_damaged_table_map(server: &Server) {
    const DATABASE_LENGTH_AT: usize = 27;
    let log = server.logs().swap_remove(0);
    let mut bytes = fs::read(&log).unwrap();
    let mut events = Reader::open(&log).unwrap().map(Result::unwrap);
    let map = events.find(|event| event.event_type() == EventType::TABLE_MAP).unwrap();
    bytes[map.offset().unwrap() as usize + DATABASE_LENGTH_AT] = 0xf0;
    fs::write(&log, bytes).unwrap();
    let error = all_inserted(to_the_end(server).feed(None).unwrap()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed, "{error}");
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn a_stopped_stream_is_not_taken_for_the_end_of_the_logs() {
    for install in installs() {
        let can_encrypt = install.is_mariadb || install.is_mysql_from((8, 0, 24));
        let launch = install.server();
        let server = if can_encrypt { launch.encrypted() } else { launch }.start();
        server.execute(CREATE);
        // The first takes two packets. The others fill the socket, so that the server has to wait.
        for (n, size) in (0..).zip([17_000_000, 1_000_000, 1_000_000, 1_000_000, 1]) {
            server.execute(&format!("INSERT INTO d.t VALUES ({n}, REPEAT('x', {size}))"));
        }
        let stop_streams = || {
            let sql = "SELECT id FROM information_schema.processlist WHERE command = 'Binlog Dump'";
            for id in server.query(sql).into_iter().flatten().flatten() {
                let _ = server.try_execute(&format!("KILL QUERY {id}"));
            }
        };

        let mut feed = to_the_end(&server).feed(None).unwrap();
        assert_eq!(next_inserted(&mut feed).unwrap(), 0);
        stop_streams();
        assert_eq!(all_inserted(feed).unwrap(), [1, 2, 3, 4], "{}", install.name);

        let mut log = first_log(&server);
        let start = rest_of(log.by_ref().take(17_000_000));
        stop_streams();
        let whole = [start, rest_of(log)].concat();
        let events = Reader::from_slice(&whole).map(Result::unwrap);
        assert_eq!(events.filter(|event| event.rows().unwrap().is_some()).count(), 5);
        assert_eq!(
            Reader::from_slice(&whole).last().unwrap().unwrap().event_type(),
            EventType::XID
        );
    }
}

/// From 11.4 the events inside a transaction have no position, which hides the omitted ones.
#[test]
#[ignore = "needs servers: run tests/live/run"]
fn logs_without_positions_are_copied_whole_on_mariadb() {
    let install = installs().iter().find(|install| install.is_mariadb).unwrap();
    let server = install.server().start();
    let closed = server.flush_logs().swap_remove(0);
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/mariadb-11.8");
    for case in ["basic", "gtid-domains", "xa"] {
        let expected = fs::read(corpus.join(case).join("binlog.000001")).unwrap();
        fs::write(&closed, &expected).unwrap();
        assert!(rest_of(first_log(&server)) == expected, "{case}");
    }
}
