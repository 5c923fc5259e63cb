//! Certificates, authentication plugins, and refusals that may pass.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::thread;

use binlog_codec::client::Client;
use binlog_codec::{Error, ErrorKind};
use tempfile::TempDir;

use super::all_inserted;
use crate::server::{Launch, Server, installs};

/// `ca.pem`, and from it `server.pem` for 127.0.0.1, `client.pem` and `stranger.pem`. Each has a
/// `.key`.
pub(super) struct Certificates(TempDir);

impl Certificates {
    pub(super) fn new() -> Self {
        let script = "set -e
            new='openssl req -newkey rsa:2048 -nodes'
            $new -x509 -subj /CN=ca -keyout ca.key -out ca.pem
            echo subjectAltName=IP:127.0.0.1 > extensions
            for name in server client stranger; do
                $new -subj /CN=$name -keyout $name.key -out request.pem
                openssl x509 -req -in request.pem -CA ca.pem -CAkey ca.key -CAcreateserial \
                    -extfile extensions -out $name.pem
            done
            # yaSSL reads only this form of key.
            openssl rsa -traditional -in server.key -out server.key";
        let folder = TempDir::new().unwrap();
        let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Self(folder)
    }

    pub(super) fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub(super) fn serve(&self, launch: Launch) -> Launch {
        launch
            .option(format!("--ssl-ca={}", self.path("ca.pem")))
            .option(format!("--ssl-cert={}", self.path("server.pem")))
            .option(format!("--ssl-key={}", self.path("server.key")))
    }

    fn identity(&self, name: &str) -> String {
        format!("ssl-cert={0}.pem&ssl-key={0}.key", self.path(name))
    }
}

/// A MySQL 5.7 that was built with yaSSL has only older versions, which the client refuses.
pub(super) fn has_tls(server: &Server) -> bool {
    server.value("SELECT @@tls_version").contains("TLSv1.2")
}

/// Makes an account that may read the logs, from 127.0.0.1.
pub(super) fn create_reader(server: &Server, name: &str, clauses: &str) {
    server.execute(&format!(
        "CREATE USER {name}@'127.0.0.1' {clauses};
         GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name}@'127.0.0.1'"
    ));
}

/// The column `n` of all the rows that were inserted.
fn read_as(server: &Server, account: &str, parameters: &str) -> Result<Vec<u32>, Error> {
    let url = format!("mysql://{account}@127.0.0.1:{}?{parameters}", server.port.unwrap());
    all_inserted(Client::new(&url)?.with_following(false).feed(None)?)
}

#[track_caller]
fn assert_refused(outcome: Result<Vec<u32>, Error>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn each_way_of_logging_in_works_or_says_why_not() {
    let certificates = Certificates::new();
    for install in installs() {
        let server = certificates.serve(install.server().listen()).start();
        server.execute("CREATE DATABASE d; CREATE TABLE d.t (n INT); INSERT INTO d.t VALUES (7)");
        create_reader(&server, "plain", "IDENTIFIED BY 'pw'");
        assert_eq!(read_as(&server, "plain:pw", "").unwrap(), [7]);
        if has_tls(&server) {
            check_certificates(&server, &certificates);
        } else {
            let outcome = read_as(&server, "plain:pw", "ssl-mode=required");
            assert_refused(outcome, ErrorKind::Server, "TLS failed");
        }
        if install.is_mariadb {
            server.execute("INSTALL SONAME 'auth_ed25519'");
            create_reader(&server, "curve", "IDENTIFIED VIA ed25519 USING PASSWORD('pw')");
            assert_eq!(read_as(&server, "curve:pw", "").unwrap(), [7]);
        } else {
            check_mysql_refusals(&server);
        }
    }
}

fn check_certificates(server: &Server, certificates: &Certificates) {
    create_reader(server, "holder", "REQUIRE SUBJECT '/CN=client'");
    let read = |parameters: &str| read_as(server, "holder", parameters);
    let identity = certificates.identity("client");
    let trusting = |name| format!("{identity}&ssl-ca={}", certificates.path(name));

    assert_eq!(read(&identity).unwrap(), [7]);
    assert_eq!(read(&trusting("ca.pem")).unwrap(), [7]);
    assert_refused(read("ssl-mode=required"), ErrorKind::Server, "error 1045");
    assert_refused(read(&certificates.identity("stranger")), ErrorKind::Server, "error 1045");
    assert_refused(read(&trusting("stranger.pem")), ErrorKind::Server, "TLS failed");
    assert_refused(read(&certificates.identity("none")), ErrorKind::InvalidInput, "in ssl-cert");

    // The server's certificate does not have this name.
    let by_name =
        format!("mysql://holder@localhost:{}?{}", server.port.unwrap(), trusting("ca.pem"));
    let read_url = |url: &str| all_inserted(Client::new(url)?.with_following(false).feed(None)?);
    assert_refused(read_url(&by_name), ErrorKind::Server, "ssl-mode=verify_ca");
    assert_eq!(read_url(&(by_name + "&ssl-mode=verify_ca")).unwrap(), [7]);

    // This account could log in with no TLS, which would hide the mistake.
    let mismatched = identity.replace("client.key", "stranger.key");
    let outcome = read_as(server, "plain:pw", &mismatched);
    assert_refused(outcome, ErrorKind::InvalidInput, "TLS cannot be set up");
}

fn check_mysql_refusals(server: &Server) {
    create_reader(server, "old", "IDENTIFIED WITH sha256_password BY 'pw'");
    assert_refused(read_as(server, "old:pw", ""), ErrorKind::Server, "give the account");

    if server.install.is_mysql_from((8, 0, 0)) {
        // With no TLS, a password that the server has not cached is sent under its RSA key.
        create_reader(server, "fresh", "IDENTIFIED BY 'pw'");
        let too_long = format!("fresh:{}", "x".repeat(250));
        let outcome = read_as(server, &too_long, "ssl-mode=disabled");
        assert_refused(outcome, ErrorKind::Unsupported, "too long");
        assert_eq!(read_as(server, "fresh:pw", "ssl-mode=disabled").unwrap(), [7]);
    }

    server.execute("SET GLOBAL offline_mode = ON");
    assert_refused(read_as(server, "plain:pw", ""), ErrorKind::Io, "error 3032");
}

/// Logs in to a mock that sends these packets. Gives the error, and the client's answer to each.
fn log_in_to_mock(packets: &[&[u8]]) -> (Error, Vec<Vec<u8>>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let url = format!("mysql://u:pw@{}?ssl-mode=disabled", listener.local_addr().unwrap());
    let client = thread::spawn(move || Client::new(&url).unwrap().logs().unwrap_err());
    let (mut link, _) = listener.accept().unwrap();
    let mut answers = Vec::new();
    for (packet, number) in packets.iter().zip((0..).step_by(2)) {
        link.write_all(&[&[packet.len() as u8, 0, 0, number], *packet].concat()).unwrap();
        let mut header = [0; 4];
        link.read_exact(&mut header).unwrap();
        let mut answer = vec![0; u16::from_le_bytes([header[0], header[1]]).into()];
        link.read_exact(&mut answer).unwrap();
        answers.push(answer);
    }
    drop(link);
    (client.join().unwrap(), answers)
}

/// Protocol 10, with the capabilities for 4.1 and for plugins.
const GREETING: &[u8] = b"\x0a11.8.0-MariaDB\0\x01\0\0\0nonce678\0\0\x82\x2d\x02\0\x08\0\x15\
    \0\0\0\0\0\0\0\0\0\0nonce6789012\0mysql_native_password\0";

/// MariaDB has the plugin from 11.6.
#[test]
fn a_parsec_challenge_gets_a_nonce_and_a_signature() {
    let switch = [&b"\xfeparsec\0"[..], &[7; 32]].concat();
    let salt = [&b"\x01P\0"[..], &[9; 18]].concat();
    let (error, answers) = log_in_to_mock(&[GREETING, &switch, &salt]);
    assert_eq!((error.kind(), answers[2].len()), (ErrorKind::Io, 32 + 64));
}

#[test]
fn an_empty_packet_is_an_error() {
    let (error, _) = log_in_to_mock(&[GREETING, b""]);
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
}
