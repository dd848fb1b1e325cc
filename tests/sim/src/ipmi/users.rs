//! The user commands (IPMI 2.0, 22.26 to 22.30), on the accounts that Redfish also has.

use super::{
    channel,
    message::{ADMINISTRATOR, Code, NO_ACCESS, OPERATOR, Outcome, USER, exactly, privilege},
};
use crate::model::{
    Server,
    users::{Account, FIRST_SLOT, Role, SLOTS},
};

pub const MAX_NAME: usize = 16;
const MAX_PASSWORD: usize = 20;
const MESSAGING: u8 = 0x10;
/// Callback only, link authentication and messaging.
const FLAGS: u8 = 0x70;

/// As much of a password as IPMI has room for.
pub fn key<'a>(server: &Server, password: &'a str) -> &'a [u8] {
    &password.as_bytes()[..password.len().min(server.profile.ipmi_password_bytes)]
}

/// Each slot's flags on the LAN channel. An account that IPMI did not make has none, and may use it.
#[derive(Default)]
pub struct Access([Option<u8>; SLOTS as usize + 1]);

impl Access {
    pub fn allows(&self, slot: u8) -> bool {
        self.0[usize::from(slot)].is_none_or(|flags| flags & MESSAGING != 0)
    }

    pub fn get(&self, server: &Server, data: &[u8]) -> Outcome {
        const FIXED_NAMES: u8 = FIRST_SLOT - 1;
        let [number, user] = exactly(data)?;
        channel::check(number)?;
        let slot = slot(user, 1)?;
        let account = server.users.accounts.get(&slot);
        let enabled = server.users.accounts.values().filter(|account| account.enabled).count() as u8;
        let state = if account.is_some_and(|account| account.enabled) { 0x40 } else { 0x80 };
        let flags = account.map_or(0, |_| self.0[usize::from(slot)].unwrap_or(MESSAGING));
        let level = account.map(|account| privilege(account.role_in_ipmi())).filter(|level| *level > 0);
        Ok(vec![SLOTS, state | enabled, FIXED_NAMES, flags | level.unwrap_or(NO_ACCESS)])
    }

    pub fn set(&mut self, server: &mut Server, data: &[u8]) -> Outcome {
        const CHANGE_FLAGS: u8 = 0x80;
        let ([flags, user, level] | [flags, user, level, _]) = *data else { return Err(Code::BAD_LENGTH) };
        channel::check(flags)?;
        let slot = slot(user, FIRST_SLOT)?;
        let role = match level & 0x0f {
            USER => Role::ReadOnly,
            OPERATOR => Role::Operator,
            ADMINISTRATOR => Role::Administrator,
            NO_ACCESS => Role::None,
            _ => return Err(Code::BAD_FIELD),
        };
        let separate = server.profile.separate_privileges;
        let account = self.edit(server, slot);
        if separate || account.ipmi_role.is_some() {
            account.ipmi_role = Some(role);
        } else {
            account.role = role;
        }
        if flags & CHANGE_FLAGS != 0 {
            self.0[usize::from(slot)] = Some(flags & FLAGS);
        }
        Ok(Vec::new())
    }

    pub fn set_name(&mut self, server: &mut Server, data: &[u8]) -> Outcome {
        let [user, name @ ..] = exactly::<{ 1 + MAX_NAME }>(data)?;
        let (slot, name) = (slot(user, FIRST_SLOT)?, text(&name)?);
        if !name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':')
            || server.users.slot_of(name).is_some_and(|other| other != slot)
        {
            return Err(Code::BAD_FIELD);
        }
        if name.is_empty() {
            server.users.accounts.remove(&slot);
            self.0[usize::from(slot)] = None;
        } else {
            self.edit(server, slot).username = name.to_owned();
        }
        Ok(Vec::new())
    }

    /// Set User Password, which also disables, enables and tests.
    pub fn set_password(&mut self, server: &mut Server, data: &[u8]) -> Outcome {
        const MISMATCH: Code = Code(0x80);
        const WRONG_SIZE: Code = Code(0x81);
        let [user, operation, ref field @ ..] = *data else { return Err(Code::BAD_LENGTH) };
        let slot = slot(user, FIRST_SLOT)?;
        let size = if user & 0x80 == 0 { 16 } else { MAX_PASSWORD };
        match operation & 3 {
            0 => self.edit(server, slot).enabled = false,
            1 => {
                let account = self.edit(server, slot);
                (account.enabled, account.locked, account.failures) = (true, false, 0);
            }
            _ if field.len() != size => return Err(Code::BAD_LENGTH),
            2 => {
                let password = text(&field[..size.min(server.profile.ipmi_password_bytes)])?;
                if !server.accepts_password(slot, password) {
                    return Err(Code::BAD_FIELD);
                }
                let account = self.edit(server, slot);
                account.must_change_password &= account.password == password;
                let old = std::mem::replace(&mut account.password, password.to_owned());
                if !old.is_empty() {
                    server.password_changed(slot, old);
                }
            }
            _ => {
                let stored = server.users.accounts.get(&slot).map(|account| key(server, &account.password));
                let stored = stored.ok_or(MISMATCH)?;
                if stored.len() > size {
                    return Err(WRONG_SIZE);
                }
                if padded(stored, size) != field {
                    return Err(MISMATCH);
                }
            }
        }
        Ok(Vec::new())
    }

    /// A new account has no rights until each is granted, as on real BMCs.
    fn edit<'a>(&mut self, server: &'a mut Server, slot: u8) -> &'a mut Account {
        let account = server.users.accounts.entry(slot).or_insert_with(|| {
            self.0[usize::from(slot)] = Some(0);
            Account::default()
        });
        account.revision += 1;
        account
    }
}

pub fn name(server: &Server, data: &[u8]) -> Outcome {
    let [user] = exactly(data)?;
    let account = server.users.accounts.get(&slot(user, 1)?);
    Ok(padded(account.map_or(&[], |account| account.username.as_bytes()), MAX_NAME))
}

fn slot(field: u8, first: u8) -> Outcome<u8> {
    Some(field & 0x3f).filter(|slot| (first..=SLOTS).contains(slot)).ok_or(Code::BAD_FIELD)
}

fn text(field: &[u8]) -> Outcome<&str> {
    let text = str::from_utf8(field).map_err(|_| Code::BAD_FIELD)?.trim_end_matches('\0');
    if text.contains('\0') { Err(Code::BAD_FIELD) } else { Ok(text) }
}

fn padded(bytes: &[u8], size: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(size, 0);
    bytes
}
