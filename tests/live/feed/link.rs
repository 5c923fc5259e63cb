//! A link that fails, by way of a proxy on the loopback interface.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use binlog_codec::ErrorKind;
use binlog_codec::client::Client;
use binlog_codec::feed::Item;

use super::login::{Certificates, create_reader, has_tls};
use super::next_inserted;
use crate::server::{Server, installs};

const HEARTBEAT: Duration = Duration::from_millis(100);
/// The client takes 5 s of silence for a dead link.
const SLOW_START: Duration = Duration::from_millis(5500);
const COM_BINLOG_DUMP: u8 = 0x12;
/// The length of a client's request for TLS, with its packet's header.
const TLS_REQUEST_LEN: usize = 36;

struct Proxy {
    port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    connections: AtomicUsize,
    /// So many of the first connections stay open and carry nothing.
    silenced: AtomicUsize,
    delays_streams: AtomicBool,
    cuts_tls: AtomicBool,
}

impl Proxy {
    /// Its threads end with the test's process.
    fn to(server: &Server) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let (state, target) = (proxy.state.clone(), server.port.unwrap());
        thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let server = TcpStream::connect((Ipv4Addr::LOCALHOST, target)).unwrap();
                let number = state.connections.fetch_add(1, SeqCst);
                let copies = (server.try_clone().unwrap(), client.try_clone().unwrap());
                for (from, to) in [(client, server), copies] {
                    let state = state.clone();
                    thread::spawn(move || {
                        let _ = state.carry(number, &from, &to);
                        let _ = to.shutdown(Shutdown::Write);
                    });
                }
            }
        });
        proxy
    }

    fn client(&self, ssl_mode: &str) -> Client {
        let url = format!("mysql://reader@127.0.0.1:{}?ssl-mode={ssl_mode}", self.port);
        Client::new(&url).unwrap().with_heartbeat(HEARTBEAT).with_patience(Duration::from_secs(60))
    }

    fn connections(&self) -> usize {
        self.state.connections.load(SeqCst)
    }
}

impl State {
    fn carry(&self, number: usize, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = from.read(&mut buffer)?;
            let chunk = &buffer[..length];
            if chunk.is_empty() {
                return Ok(());
            }
            // A packet's fourth byte is its number, which is 0 for a command.
            if chunk.get(3..5) == Some(&[0, COM_BINLOG_DUMP]) && self.delays_streams.load(SeqCst) {
                thread::sleep(SLOW_START);
            }
            let asks_for_tls = chunk.starts_with(&[TLS_REQUEST_LEN as u8 - 4, 0, 0, 1]);
            if asks_for_tls && self.cuts_tls.load(SeqCst) {
                return from.shutdown(Shutdown::Both);
            }
            if number >= self.silenced.load(SeqCst) {
                to.write_all(chunk)?;
            }
        }
    }
}

/// The cases spend their time waiting, so they run side by side.
#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_client_gets_over_a_bad_link() {
    let certificates = Certificates::new();
    let cases = [a_dead_link_is_made_again, a_slow_start_gets_more_time, a_cut_is_no_downgrade];
    thread::scope(|scope| {
        for install in installs() {
            let launch = certificates.serve(install.server().listen());
            scope.spawn(move || {
                let server = launch.start();
                create_reader(&server, "reader", "");
                server.execute(
                    "CREATE DATABASE d; CREATE TABLE d.t (n INT); INSERT INTO d.t VALUES (1)",
                );
                thread::scope(|scope| {
                    for case in cases {
                        let server = &server;
                        scope.spawn(move || case(server, &Proxy::to(server)));
                    }
                });
            });
        }
    });
}

fn a_dead_link_is_made_again(server: &Server, proxy: &Proxy) {
    let mut feed = proxy.client("preferred").feed(None).unwrap();
    assert_eq!(next_inserted(&mut feed).unwrap(), 1);
    // Heartbeats keep an idle link up for longer than a silent one would last.
    let connections = proxy.connections();
    for _ in 0..SLOW_START.as_millis() / HEARTBEAT.as_millis() {
        assert!(matches!(feed.next_item(), Ok(Some(Item::Checkpoint(_)))));
    }
    assert_eq!(proxy.connections(), connections);

    proxy.state.silenced.store(connections, SeqCst);
    server.execute("INSERT INTO d.t VALUES (2); INSERT INTO d.t VALUES (3)");
    assert_eq!([(); 2].map(|()| next_inserted(&mut feed).unwrap()), [2, 3]);
    assert!(proxy.connections() > connections);
}

fn a_slow_start_gets_more_time(_: &Server, proxy: &Proxy) {
    proxy.state.delays_streams.store(true, SeqCst);
    let client = proxy.client("disabled");
    thread::scope(|scope| {
        scope.spawn(|| client.now().unwrap());
        assert_eq!(next_inserted(&mut client.feed(None).unwrap()).unwrap(), 1);
    });
}

fn a_cut_is_no_downgrade(server: &Server, proxy: &Proxy) {
    if has_tls(server) {
        proxy.state.cuts_tls.store(true, SeqCst);
        assert_eq!(proxy.client("preferred").logs().unwrap_err().kind(), ErrorKind::Io);
        assert_eq!(proxy.connections(), 1);
    }
}
