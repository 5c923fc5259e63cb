//! A live server: give it a URL, and iterate.
//!
//! ```no_run
//! use binlog_codec::{client::Client, feed::Item};
//!
//! let client = Client::new("mysql://reader:secret@db.example:3306")?;
//! for item in client.feed(&client.now()?)? {
//!     if let Item::Changes(batch) = item? {
//!         println!("{} in {}", batch.operation(), batch.table());
//!     }
//! }
//! # Ok::<(), binlog_codec::Error>(())
//! ```

mod address;
mod connection;
mod copy;
mod dump;
mod end;
mod failure;
mod login;
mod now;
mod resume;
mod retry;
mod subscription;
mod whole;

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use address::Address;
use connection::Connection;
pub use copy::RemoteLog;
pub use subscription::Subscription;

use crate::Result;
use crate::feed::Checkpoint;
use crate::stream::Backup;

/// How to reach a server. It holds no connection, and no message or `Debug` output has its password.
///
/// The URL is `mysql://user:password@host:port`, with any of these parameters:
///
/// | Parameter | Meaning |
/// |---|---|
/// | `socket=PATH` | A Unix socket, in place of the host |
/// | `ssl-mode=MODE` | `disabled`, `preferred` (the default), `required`, `verify_ca` or `verify_identity` |
/// | `ssl-ca=PATH` | A CA to trust beside the public ones. The default mode is then `verify_identity`. |
/// | `ssl-cert=PATH`, `ssl-key=PATH` | The client's certificate and key. The default mode is then at least `required`. |
///
/// The account needs `REPLICATION SLAVE` and `REPLICATION CLIENT`.
///
/// TLS uses the process's `rustls` provider. If there is none yet, connecting sets it to `ring`.
///
/// ```no_run
/// use binlog_codec::{client::Client, feed::Item};
///
/// // Counts the changes in the logs that the server has now.
/// let client = Client::new("mysql://reader@localhost:3306")?.with_password("secret");
/// let mut count = 0;
/// for item in client.with_following(false).feed(None)? {
///     if let Item::Changes(batch) = item? {
///         count += batch.changes().count();
///     }
/// }
/// println!("{count} rows changed");
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Client {
    address: Address,
    server_id: Option<u32>,
    heartbeat: Duration,
    /// No link counts as dead sooner, however short the heartbeat.
    least_timeout: Duration,
    patience: Duration,
    follows: bool,
}

impl Client {
    /// A client that follows the server for as long as it is read.
    ///
    /// # Errors
    /// If the URL is not of that form.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self {
            address: Address::parse(url)?,
            server_id: None,
            heartbeat: Duration::from_secs(5),
            least_timeout: Duration::from_secs(5),
            patience: Duration::from_secs(600),
            follows: true,
        })
    }

    /// Gives the password, unless the URL has one.
    #[must_use]
    pub fn with_password(mut self, password: &str) -> Self {
        self.address.password.get_or_insert_with(|| password.into());
        self
    }

    /// Names this replica to the server, which ends any other stream with the same id. By default
    /// each feed and backup has a random one.
    #[must_use]
    pub fn with_server_id(self, server_id: u32) -> Self {
        Self { server_id: Some(server_id.max(1)), ..self }
    }

    /// How often an idle server shows that it is there: every 5 s by default. A link that is silent
    /// for three periods, and at least 5 s, counts as dead.
    #[must_use]
    pub fn with_heartbeat(self, heartbeat: Duration) -> Self {
        Self { heartbeat: heartbeat.max(Duration::from_millis(1)), ..self }
    }

    /// How long to go on reconnecting before giving up: 10 minutes by default. The first connection
    /// is tried only once.
    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// With `false`, reading ends where the server's logs do.
    #[must_use]
    pub fn with_following(self, follows: bool) -> Self {
        Self { follows, ..self }
    }

    /// The server's present position, and its tables as they are there. It takes no lock, and
    /// knows the tables that the account has a privilege on.
    ///
    /// # Errors
    /// If the server cannot be asked, or DDL comes without a pause.
    pub fn now(&self) -> Result<Checkpoint> {
        now::now(self)
    }

    /// The changes after a checkpoint. With `None`, or a position that has no file and no GTIDs, it
    /// starts in the oldest log.
    ///
    /// # Errors
    /// With the remedy, if the server cannot be reached, refuses the account, or does not log rows.
    /// [`ErrorKind::Gap`](crate::ErrorKind::Gap) if the checkpoint is from another server, or its
    /// logs were purged or reset.
    pub fn feed<'c>(&self, from: impl Into<Option<&'c Checkpoint>>) -> Result<Subscription> {
        Subscription::start(self, from.into())
    }

    /// The server's logs as they are now, oldest first.
    ///
    /// # Errors
    /// If the server cannot be asked.
    pub fn logs(&self) -> Result<Vec<RemoteLog>> {
        copy::list(self)
    }

    /// Copies the server's logs byte for byte, going on from what the backup has. When following,
    /// it makes them durable about once a second, and returns only with an error.
    ///
    /// # Errors
    /// As [`Backup::write`], and as [`feed`](Self::feed).
    pub fn back_up(&self, backup: &mut Backup) -> Result<()> {
        copy::back_up(self, backup)
    }

    /// A client for one consumer's connections. They share an id, so that each new one ends what
    /// the server has left of the last.
    fn for_one_consumer(&self) -> Self {
        self.clone().with_server_id(self.server_id.unwrap_or_else(random_server_id))
    }

    fn timeout(&self) -> Duration {
        self.heartbeat.saturating_mul(3).max(self.least_timeout)
    }

    fn connect(&self) -> Result<Connection> {
        Connection::open(&self.address, self.timeout())
    }
}

/// It is far above the ids that people give their servers.
fn random_server_id() -> u32 {
    RandomState::new().hash_one(()) as u32 | 1 << 31
}
