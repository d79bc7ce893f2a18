//! Where a database is and who logs in. The password is kept apart, so that it reaches no command line or message.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

use crate::Error;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
/// The parameters that have a variable, for clients that read no URL.
const VARIABLES: [(&str, &str); 4] =
    [("host", "PGHOST"), ("port", "PGPORT"), ("sslmode", "PGSSLMODE"), ("sslrootcert", "PGSSLROOTCERT")];
/// These are for the application's own client library, and `psql` refuses them.
const FOREIGN: [&str; 4] = ["schema", "pgbouncer", "connection_limit", "pool_timeout"];

/// A general URL parser refuses a user with no host, and several hosts.
static URL: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(r"^postgres(?:ql)?(?:\+\w+)?://(?:([^:@/]*)(?::([^/]*))?@)?([^/?@]*)(?:/([^?@]*))?(?:\?(.*))?$")
});

#[derive(Clone, Default)]
pub struct Address {
    pub user: Option<String>,
    pub password: Option<String>,
    /// With the port. This and the rest are as the URL has them.
    host: String,
    database: String,
    parameters: Vec<(String, String)>,
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Address {
    /// Through the socket in `folder`.
    pub fn local(folder: &str, database: &str, user: &str) -> Self {
        let parameters = vec![("host".into(), folder.into())];
        Self { user: Some(user.into()), database: encoded(database), parameters, ..Self::default() }
    }

    /// An error names the `source`, since the text may hold a secret.
    pub fn parse(text: &str, source: &str) -> Result<Self, Error> {
        let malformed = || {
            Error(format!("{source} must be like postgresql://USER:PASSWORD@HOST/DATABASE, with signs percent-encoded"))
        };
        let parts = URL.as_ref().ok().and_then(|url| url.captures(text.trim())).ok_or_else(malformed)?;
        let part = |at: usize| parts.get(at).map_or("", |part| part.as_str());
        let given = |text: &str| Some(decoded(text)).filter(|text| !text.is_empty());
        let (host, database) = (part(3).into(), part(4).into());
        let mut address = Self { user: given(part(1)), password: given(part(2)), host, database, ..Self::default() };
        for parameter in part(5).split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=').ok_or_else(malformed)? {
                ("user", user) => address.user = given(user),
                ("password", password) => address.password = given(password),
                ("sslpassword", _) => return Err(Error(format!("{source} can't have an `sslpassword`"))),
                (name, _) if FOREIGN.contains(&name) => {}
                (name, value) => address.parameters.push((name.into(), value.into())),
            }
        }
        Ok(address)
    }

    /// The same database for another role. A client certificate is the first role's own.
    pub fn for_role(&self, user: &str, password: &str) -> Self {
        let mut address = Self { user: Some(user.into()), password: Some(password.into()), ..self.clone() };
        address.parameters.retain(|(name, _)| !["sslcert", "sslkey", "passfile"].contains(&name.as_str()));
        address
    }

    /// With no password.
    pub fn url(&self) -> String {
        self.written(None)
    }

    pub fn secret_url(&self) -> String {
        self.written(self.password.as_deref())
    }

    fn written(&self, password: Option<&str>) -> String {
        let mut parameters: Vec<String> =
            self.parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let (user, password) = (self.user.as_deref().map(encoded), password.map(encoded));
        let login = match user {
            Some(user) if !self.host.is_empty() => {
                format!("{user}{}@", password.map(|password| format!(":{password}")).unwrap_or_default())
            }
            // Many clients refuse a user with no host.
            user => {
                parameters.extend(user.map(|user| format!("user={user}")));
                parameters.extend(password.map(|password| format!("password={password}")));
                String::new()
            }
        };
        let mark = if parameters.is_empty() { "" } else { "?" };
        format!("postgresql://{login}{}/{}{mark}{}", self.host, self.database, parameters.join("&"))
    }

    /// What a server gets. `DATABASE_URL` may be put on a command line, so the password is in `PGPASSWORD` alone.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let with_port = self.host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let (host, port) = with_port.unwrap_or((&self.host, "5432"));
        let mut variables = indexmap::IndexMap::from([
            ("DATABASE_URL", self.url()),
            ("PGHOST", decoded(host.trim_matches(['[', ']']))),
            ("PGPORT", port.into()),
            ("PGDATABASE", decoded(&self.database)),
            ("PGUSER", self.user.clone().unwrap_or_default()),
            ("PGPASSWORD", self.password.clone().unwrap_or_default()),
        ]);
        for (name, value) in &self.parameters {
            variables.extend(VARIABLES.iter().find(|(own, _)| own == name).map(|(_, own)| (*own, decoded(value))));
        }
        variables.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_in_no_url_but_the_secret_one() {
        for (text, url) in [
            ("postgres://ann:s%40id@db.example.com:6432/shop", "postgresql://ann@db.example.com:6432/shop"),
            ("postgresql+psycopg://ann:s@id@[::1]/shop?schema=public", "postgresql://ann@[::1]/shop"),
            ("postgresql://ann@/shop?password=s%40id&host=/run/db", "postgresql:///shop?host=/run/db&user=ann"),
        ] {
            let address = Address::parse(text, "it").unwrap();
            assert_eq!((address.url().as_str(), address.password.as_deref()), (url, Some("s@id")));
            assert_eq!(Address::parse(&address.secret_url(), "it").unwrap().variables(), address.variables());
        }
        for text in ["host=db password=said", "postgresql://ann:sa/said@db/shop"] {
            assert!(Address::parse(text, "it").is_err_and(|error| !error.0.contains("said")), "{text}");
        }
    }
}
