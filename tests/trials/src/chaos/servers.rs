//! The part that each server of a rack plays, and its addresses.

use rackwright_sim::Truth;

pub const RACKS: usize = 2;
pub const SERVERS: u32 = 8;
pub const NODE: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Found powered on, and never approved.
    Bystander,
    /// Installed once, through its BareMetalHost.
    Pet,
    /// Two deployments compete for these.
    Pool,
    /// Gets one BIOS after another.
    Flash,
    /// Declared by an Inventory, for a Cluster that comes and goes.
    Node,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::Bystander, Self::Pet, Self::Pool, Self::Flash, Self::Node];

    pub fn at(index: u32) -> Self {
        match index {
            0 => Self::Bystander,
            1 => Self::Pet,
            2..=4 => Self::Pool,
            5 | 6 => Self::Flash,
            _ => Self::Node,
        }
    }

    pub fn among(self, truths: &[Truth]) -> impl Iterator<Item = &Truth> + Clone {
        truths.iter().filter(move |truth| Self::at(truth.index) == self)
    }
}

pub fn rack_name(side: usize) -> String {
    format!("rack-{}", side + 1)
}

/// An address on the loopback of a rack's own namespace. Its BMCs are in `1.…`, and its hosts in `2.…`.
pub fn inside(side: usize, rest: &str) -> String {
    format!("127.{}.{rest}", side + 1)
}

pub fn label(truth: &Truth) -> String {
    format!("{}/{}", truth.rack, truth.index)
}
