//! What a URL says.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::{fmt, fs};

use mysql::{ClientIdentity, OptsBuilder, SslOpts};
use url::{Host, Url, form_urlencoded};

use crate::{Error, Result};

const DEFAULT_PORT: u16 = 3306;

/// It prints as the place alone.
#[derive(Clone)]
pub(super) struct Address {
    host: String,
    port: u16,
    socket: Option<String>,
    pub(super) user: String,
    pub(super) password: Option<String>,
    pub(super) ssl_mode: SslMode,
    ssl: SslOpts,
}

/// As the servers' own clients have it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SslMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

impl Address {
    /// No error quotes the URL, since any part of a mistyped one may be the password.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let url = Url::parse(text).map_err(invalid)?;
        let host = match url.host() {
            _ if url.scheme() != "mysql" => return Err(invalid("it has another scheme")),
            Some(Host::Ipv6(address)) => address.to_string(),
            Some(host) => host.to_string(),
            None => return Err(invalid("it has no host")),
        };
        if url.path().contains('@') || url.fragment().is_some() || url.username().is_empty() {
            return Err(invalid("it has no user, or a /, ? or # that is not %-encoded"));
        }
        let (mut socket, mut mode, mut ca, mut cert, mut key) = (None, None, None, None, None);
        // In a form a plus is a space, but not in a path.
        let query = url.query().unwrap_or_default().replace('+', "%2B");
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            match &*name.to_ascii_lowercase().replace('_', "-") {
                "socket" => socket = Some(value.into_owned()),
                "ssl-mode" => mode = Some(SslMode::parse(&value)?),
                "ssl-ca" => ca = Some(PathBuf::from(&*value)),
                "ssl-cert" => cert = Some(PathBuf::from(&*value)),
                "ssl-key" => key = Some(PathBuf::from(&*value)),
                _ => {
                    let known = "socket, ssl-mode, ssl-ca, ssl-cert and ssl-key";
                    return Err(invalid(format!("its parameters can only be {known}")));
                }
            }
        }
        let identity = match (cert, key) {
            (Some(cert), Some(key)) => Some(ClientIdentity::new(cert, key)),
            (None, None) => None,
            _ => return Err(invalid("ssl-cert and ssl-key go together")),
        };
        let ssl_mode = mode.unwrap_or(match (&ca, &identity) {
            // The client crate also trusts the public CAs, so only the name proves who it is.
            (Some(_), _) => SslMode::VerifyIdentity,
            (None, Some(_)) => SslMode::Required,
            (None, None) => SslMode::Preferred,
        });
        let ssl = SslOpts::default()
            .with_root_cert_path(ca)
            .with_client_identity(identity)
            .with_danger_accept_invalid_certs(ssl_mode < SslMode::VerifyCa)
            .with_danger_skip_domain_validation(ssl_mode < SslMode::VerifyIdentity);
        Ok(Self {
            host,
            port: url.port().unwrap_or(DEFAULT_PORT),
            // TLS adds nothing to a Unix socket.
            ssl_mode: if socket.is_some() { SslMode::Disabled } else { ssl_mode },
            socket,
            user: percent_decoded(url.username()),
            password: url.password().map(percent_decoded),
            ssl,
        })
    }

    /// The client crate's error for a missing file does not say which.
    pub(super) fn check_tls_files(&self) -> Result<()> {
        let identity = self.ssl.client_identity();
        let files = [
            ("ssl-ca", self.ssl.root_cert_path()),
            ("ssl-cert", identity.map(ClientIdentity::cert_chain_path)),
            ("ssl-key", identity.map(ClientIdentity::priv_key_path)),
        ];
        for (parameter, path) in files {
            if let Some(Err(error)) = path.map(fs::read) {
                return Err(Error::invalid(format!("the file in {parameter}: {error}")));
            }
        }
        Ok(())
    }

    /// The host's addresses, if it has any and is used.
    pub(super) fn resolve(&self) -> Vec<SocketAddr> {
        if self.socket.is_some() {
            return Vec::new();
        }
        (&*self.host, self.port).to_socket_addrs().into_iter().flatten().collect()
    }

    pub(super) fn options(&self, uses_tls: bool) -> OptsBuilder {
        OptsBuilder::new()
            .ip_or_hostname(Some(&self.host))
            .tcp_port(self.port)
            .socket(self.socket.as_ref())
            .prefer_socket(false)
            .user(Some(&self.user))
            .pass(self.password.as_ref())
            .ssl_opts(uses_tls.then(|| self.ssl.clone()))
    }
}

impl SslMode {
    fn parse(text: &str) -> Result<Self> {
        Ok(match &*text.to_ascii_lowercase().replace('-', "_") {
            "disabled" => Self::Disabled,
            "preferred" => Self::Preferred,
            "required" => Self::Required,
            "verify_ca" => Self::VerifyCa,
            "verify_identity" => Self::VerifyIdentity,
            _ => {
                let modes = "disabled, preferred, required, verify_ca or verify_identity";
                return Err(invalid(format!("ssl-mode has to be {modes}")));
            }
        })
    }
}

/// The decoder is for forms, where these three have meanings.
fn percent_decoded(text: &str) -> String {
    let escaped = text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    form_urlencoded::parse(escaped.as_bytes()).map(|(decoded, _)| decoded).collect()
}

fn invalid(cause: impl fmt::Display) -> Error {
    Error::invalid(format!("the URL is not like mysql://user:password@host:port: {cause}"))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.socket {
            Some(socket) => f.write_str(socket),
            None if self.host.contains(':') => write!(f, "[{}]:{}", self.host, self.port),
            None => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{self}", self.user)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_plus() {
        let address = Address::parse("mysql://u@localhost?socket=/run/a+b%20c/socket").unwrap();
        assert_eq!(address.to_string(), "/run/a+b c/socket");
    }

    #[test]
    fn a_password_is_decoded_and_never_shown() {
        let address = Address::parse("mysql://u%40x:s3cret+%2F&=@[::1]:3307?SSL_MODE=Required");
        let address = address.unwrap();
        assert_eq!(address.password.as_deref(), Some("s3cret+/&="));
        assert_eq!(format!("{address:?}"), "u@x@[::1]:3307");
        assert!(address.ssl_mode == SslMode::Required);
        for mistyped in [
            "mysql://u:s3cret",
            "mysql://u:12/s3cret@h",
            "mysql://u:12?s3cret@h",
            "mysql://u:12#s3cret@h",
            "mysql://u@h?password=s3cret",
            "mysql://u@h?ssl-mode=s3cret",
            "postgres://u:s3cret@h",
        ] {
            let error = Address::parse(mistyped).unwrap_err();
            assert!(!format!("{error:?}").contains("s3cret"), "{error}");
        }
    }
}
