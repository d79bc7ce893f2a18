//! When two URLs may lead to the same site.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use url::{Host, Url};

use super::page::host;

/// Two URLs that share one of these are taken for the same site.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Name(String),
    Address(IpAddr),
    /// This machine answers at many addresses, and its ports are unrelated programs.
    OwnPort(u16),
}

pub fn port(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or_default()
}

/// The addresses of a host that needs no look-up.
pub fn evident(url: &Url) -> Option<Vec<IpAddr>> {
    match url.host()? {
        Host::Ipv4(address) => Some(vec![address.into()]),
        Host::Ipv6(address) => Some(vec![address.into()]),
        Host::Domain(_) if host(url).rsplit('.').next() == Some("localhost") => {
            Some(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()])
        }
        Host::Domain(_) => None,
    }
}

/// `found` is what a look-up of its name gave.
pub fn marks(url: &Url, found: &[IpAddr]) -> BTreeSet<Mark> {
    let mark = |address: &IpAddr| match (address.to_canonical(), port(url)) {
        (address, _) if !is_own(address) => Mark::Address(address),
        // One site usually has both.
        (_, 443) => Mark::OwnPort(80),
        (_, port) => Mark::OwnPort(port),
    };
    match evident(url) {
        Some(addresses) => addresses.iter().map(mark).collect(),
        None => found.iter().map(mark).chain([Mark::Name(host(url).into())]).collect(),
    }
}

/// What a lock on this URL counts as its site, in words.
pub fn extent(url: &Url) -> String {
    match marks(url, &[]).first() {
        Some(Mark::OwnPort(_)) => format!("{}:{}", host(url), port(url)),
        _ => host(url).into(),
    }
}

/// Only an address of this machine can be bound. Nothing is sent.
fn is_own(address: IpAddr) -> bool {
    address.is_loopback() || address.is_unspecified() || UdpSocket::bind((address, 0)).is_ok()
}
