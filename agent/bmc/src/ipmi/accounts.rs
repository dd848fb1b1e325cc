//! Creating, repairing and disabling accounts in IPMI's table of users (22.26 to 22.30).

use rackwright_protocol::bmc::{Credentials, PasswordRules};

use super::{
    client::Client,
    commands::{self, FIELD},
};
use crate::{Error, error::tolerate};

const ADMINISTRATOR: u8 = 4;

/// The answer to Get User Access.
#[derive(Clone, Copy)]
struct Access {
    slots: u8,
    /// How many of the first slots have names that cannot change.
    fixed: u8,
    /// `None` where the BMC does not say.
    enabled: Option<bool>,
    messaging: bool,
    privilege: u8,
}

impl Access {
    fn parse(data: &[u8]) -> Option<Self> {
        let [slots, status, fixed, rights, ..] = data else { return None };
        Some(Self {
            slots: slots & 0x3f,
            fixed: fixed & 0x3f,
            enabled: match status >> 6 {
                1 => Some(true),
                2 => Some(false),
                _ => None,
            },
            messaging: rights & 0x10 != 0,
            privilege: rights & 0x0f,
        })
    }

    fn has_rights(self) -> bool {
        (1..=5).contains(&self.privilege)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Name {
    Set([u8; FIELD]),
    Blank,
    /// "Invalid data", which is how many BMCs answer for a slot that was never used.
    Invalid,
    Unreadable,
}

impl Name {
    fn parse(data: &[u8]) -> Self {
        match data.first_chunk::<FIELD>() {
            None => Self::Unreadable,
            Some(name) if *name == [0; FIELD] || *name == [0xff; FIELD] => Self::Blank,
            // What follows the terminator is left over from an earlier name.
            Some(name) => {
                Self::Set(std::array::from_fn(|i| if name[..i].contains(&0) { 0 } else { name[i] }))
                    .or_blank()
            }
        }
    }

    fn or_blank(self) -> Self {
        if self == Self::Set([0; FIELD]) { Self::Blank } else { self }
    }

    /// Whether the slot is nobody's. Without a readable name, it must also grant nothing.
    fn is_free(self, access: Access) -> bool {
        match self {
            Self::Blank => !(access.enabled == Some(true) && access.has_rights()),
            Self::Invalid => access.enabled != Some(true) && !access.has_rights(),
            Self::Set(_) | Self::Unreadable => false,
        }
    }
}

impl Client {
    pub async fn password_rules(&mut self) -> Result<Option<PasswordRules>, Error> {
        let access = tolerate(self.access(1).await, |error| matches!(error, Error::Unsupported(_)))?;
        Ok(access.map(|_| PasswordRules { min_length: None, max_length: Some(FIELD as u16) }))
    }

    pub async fn ensure_account(&mut self, account: &Credentials) -> Result<(), Error> {
        let name = field(&account.username, "user name")?;
        let password = field(account.password.expose(), "password")?;
        if account.username == self.username {
            // The account evidently works, and a change of its password can end the session.
            let (slots, _) = self.slots_named(name).await?;
            let [user] = slots[..] else {
                return Err(Error::Refused("the IPMI user in use is not in exactly one slot".into()));
            };
            return self.link.run(commands::set_password(user, &password)).await.map(drop);
        }
        let user = self.claim_slot(name).await?;
        // The password comes first, so that whatever the slot held before never opens an administrator.
        self.link.run(commands::set_password(user, &password)).await?;
        let is_done = |access: Access| access.privilege == ADMINISTRATOR && access.messaging;
        let before = self.access(user).await?;
        if !is_done(before) {
            self.link.run(commands::make_administrator(self.link.channel, user)).await?;
        }
        if before.enabled != Some(true) {
            self.link.run(commands::enable_user(user)).await?;
        }
        let after = self.access(user).await?;
        if !is_done(after) || after.enabled == Some(false) {
            return Err(Error::Refused(format!("IPMI user {user} did not become an enabled administrator")));
        }
        Ok(())
    }

    pub async fn disable_account(&mut self, username: &str) -> Result<(), Error> {
        // No slot can hold a name that does not fit.
        let Ok(name) = field(username, "user name") else { return Ok(()) };
        let (slots, unreadable) = self.slots_named(name).await?;
        if let (true, Some(user)) = (slots.is_empty(), unreadable) {
            return Err(Error::Refused(format!("IPMI user {user} may be the one, but its name is withheld")));
        }
        for user in slots {
            if self.access(user).await?.enabled != Some(false) {
                self.link.run(commands::disable_user(user)).await?;
                if self.access(user).await?.enabled == Some(true) {
                    return Err(Error::Refused(format!("IPMI user {user} stays enabled")));
                }
            }
        }
        Ok(())
    }

    /// The slots with that name, and one whose name cannot be read.
    async fn slots_named(&mut self, name: [u8; FIELD]) -> Result<(Vec<u8>, Option<u8>), Error> {
        let (mut slots, mut unreadable) = (Vec::new(), None);
        for user in 1..=self.access(1).await?.slots {
            match self.name(user).await? {
                Name::Set(found) if found == name => slots.push(user),
                Name::Unreadable if user > 1 => unreadable = Some(user),
                _ => {}
            }
        }
        Ok((slots, unreadable))
    }

    /// The slot with that name, which is given to a free one if none has it.
    async fn claim_slot(&mut self, name: [u8; FIELD]) -> Result<u8, Error> {
        let table = self.access(1).await?;
        let mut candidates = Vec::new();
        // Slot 1 is the anonymous user.
        for user in 2..=table.slots {
            match self.name(user).await? {
                Name::Set(found) if found == name => return Ok(user),
                found @ (Name::Blank | Name::Invalid) if user > table.fixed => candidates.push((user, found)),
                _ => {}
            }
        }
        candidates.sort_by_key(|(_, found)| *found != Name::Blank);
        for (user, found) in candidates {
            let access = tolerate(self.access(user).await, Error::is_lasting_answer)?;
            if access.is_some_and(|access| found.is_free(access)) {
                let named = self.link.run(commands::set_user_name(user, &name)).await;
                // A repeated request is refused as a duplicate, so the table decides.
                if self.name(user).await? == Name::Set(name) {
                    return Ok(user);
                }
                named?;
                return Err(Error::Refused(format!(
                    "IPMI user {user} does not keep the name that it was given"
                )));
            }
        }
        Err(Error::Refused("no IPMI user slot is free; delete an unused account".into()))
    }

    async fn access(&mut self, user: u8) -> Result<Access, Error> {
        let data = self.link.run(commands::user_access(self.link.channel, user)).await?;
        Access::parse(&data)
            .ok_or_else(|| Error::Malformed("the answer to Get User Access is cut short".into()))
    }

    async fn name(&mut self, user: u8) -> Result<Name, Error> {
        let command = commands::user_name(user);
        let response = self.link.send(&command).await?;
        if response.code == commands::INVALID_DATA {
            return Ok(Name::Invalid);
        }
        let data = tolerate(commands::accepted(command.name, response), Error::is_lasting_answer)?;
        Ok(data.map_or(Name::Unreadable, |data| Name::parse(&data)))
    }
}

/// Refuses what a BMC would silently cut short.
fn field(text: &str, what: &str) -> Result<[u8; FIELD], Error> {
    if text.len() > FIELD || text.contains('\0') {
        return Err(Error::Refused(format!("an IPMI {what} has at most {FIELD} bytes, none of them zero")));
    }
    Ok(std::array::from_fn(|i| text.as_bytes().get(i).copied().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slot_that_is_surely_nobodys_is_free() {
        let access = |status, rights| Access::parse(&[16, status, 1, rights]).unwrap();
        let (unused, disabled_admin, live_admin) =
            (access(0x80, 0x0f), access(0x80, 0x14), access(0x40, 0x14));
        assert!(Name::parse(&[0; 16]).is_free(unused) && Name::parse(&[0xff; 16]).is_free(disabled_admin));
        assert!(Name::Invalid.is_free(unused));
        assert!(!Name::Invalid.is_free(disabled_admin) && !Name::Blank.is_free(live_admin));
        assert!(!Name::parse(&field("ops", "name").unwrap()).is_free(unused));
        assert!(!Name::parse(&[0; 3]).is_free(unused));
    }

    #[test]
    fn a_name_ends_at_its_terminator() {
        assert_eq!(Name::parse(b"ops\0nistrator\0\0\0"), Name::Set(field("ops", "name").unwrap()));
    }
}
