//! Reaching a server and logging in.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use mysql::{Conn, DriverError, OptsBuilder};
use rustls::CertificateError::{NotValidForName, NotValidForNameContext};
use rustls::crypto::{CryptoProvider, ring};

use super::address::{Address, SslMode};
use super::failure::{contain, explain, link_error};
use crate::{Error, ErrorKind, Limits, Result};

pub(super) fn log_in(address: &Address, timeout: Duration) -> Result<Conn> {
    let uses_tls = address.ssl_mode != SslMode::Disabled;
    if uses_tls {
        address.check_tls_files()?;
        choose_cryptography();
    }
    let connect = |uses_tls| {
        // An event comes after a status byte.
        let largest_packet = Limits::default().max_event_size as usize + 1;
        let options = address.options(uses_tls).max_allowed_packet(Some(largest_packet));
        let options = options.tcp_connect_timeout(Some(timeout)).read_timeout(Some(timeout));
        contain(address, || dial(address, &options))
    };
    let connected = match connect(uses_tls)? {
        Err(error) if address.ssl_mode == SslMode::Preferred && lacks_tls(&error) => {
            connect(false)?
        }
        connected => connected,
    };
    connected.map_err(|error| match tls_refusal(&error) {
        Some(cause) => explain_tls(address, cause),
        None => explain(address, error),
    })
}

/// The client crate takes the process's provider. If the program has set none, rustls picks one by
/// its features, and panics if some other crate has turned on a second.
fn choose_cryptography() {
    if CryptoProvider::get_default().is_none() {
        // It fails only if another thread has just set one.
        #[allow(deprecated, reason = "it is the provider that the client crate is built with")]
        let _ = ring::default_provider().install_default();
    }
}

/// A link that merely broke is no reason to go without TLS.
fn lacks_tls(error: &mysql::Error) -> bool {
    matches!(error, mysql::Error::DriverError(DriverError::TlsNotSupported))
        || tls_refusal(error).is_some()
}

/// Why the two sides cannot agree on TLS. Trying again would not help.
fn tls_refusal(error: &mysql::Error) -> Option<&rustls::Error> {
    link_error(error)?.get_ref()?.downcast_ref()
}

fn explain_tls(address: &Address, cause: &rustls::Error) -> Error {
    let remedy = match cause {
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "; a certificate that the server made itself has no host name, and needs the weaker \
             ssl-mode=verify_ca, which also lets any publicly issued one pass"
        }
        _ => "",
    };
    Error::new(ErrorKind::Server, format!("the server at {address}: TLS failed: {cause}{remedy}"))
}

/// The client crate tries only a name's first address, unless it has one of its own to bind to. So
/// `localhost` would miss a server that listens on IPv4 alone.
fn dial(address: &Address, options: &OptsBuilder) -> mysql::Result<Conn> {
    let first_error = match Conn::new(options.clone()) {
        Err(error) if is_unreachable(&error) => error,
        reached => return reached,
    };
    for local in local_ends(&address.resolve()) {
        match Conn::new(options.clone().bind_address(Some(local))) {
            Err(error) if is_unreachable(&error) => {}
            reached => return reached,
        }
    }
    Err(first_error)
}

fn is_unreachable(error: &mysql::Error) -> bool {
    use DriverError::{ConnectTimeout, CouldNotConnect};
    matches!(error, mysql::Error::DriverError(ConnectTimeout | CouldNotConnect(_)))
}

/// What to bind to, to reach the addresses after the first: "any", in each of their families.
fn local_ends(addresses: &[SocketAddr]) -> Vec<SocketAddr> {
    let mut ends = Vec::new();
    for address in addresses.iter().skip(1) {
        let any = match address {
            SocketAddr::V4(_) => SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)),
            SocketAddr::V6(_) => SocketAddr::from((Ipv6Addr::UNSPECIFIED, 0)),
        };
        if !ends.contains(&any) {
            ends.push(any);
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_family_after_the_first_address_gets_a_try() {
        let ends = |addresses: &[&str]| {
            let addresses = Vec::from_iter(addresses.iter().map(|text| text.parse().unwrap()));
            Vec::from_iter(local_ends(&addresses).iter().map(SocketAddr::to_string))
        };
        assert!(ends(&["127.0.0.1:1"]).is_empty());
        assert_eq!(ends(&["[::1]:1", "127.0.0.1:1", "127.0.0.2:1"]), ["0.0.0.0:0"]);
        assert_eq!(ends(&["127.0.0.1:1", "[::1]:1", "127.0.0.2:1"]), ["[::]:0", "0.0.0.0:0"]);
    }
}
