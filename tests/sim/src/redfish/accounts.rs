//! The account service.

use serde_json::{Value, json};

use super::{
    Caller, ROOT, not_allowed,
    reply::{Fields, Outcome, Reply, collection, link, nothing_else, resource, take},
};
use crate::{
    config::AccountStyle,
    model::{
        Server,
        users::{Account, FIRST_SLOT, Role, SLOTS},
    },
};

const MAX_USERNAME: usize = 16;

pub fn path(slot: u8) -> String {
    format!("{ROOT}/AccountService/Accounts/{slot}")
}

fn slots(server: &Server) -> Vec<u8> {
    match server.profile.accounts {
        AccountStyle::FixedSlots => (1..=SLOTS).collect(),
        _ => server.users.accounts.keys().copied().collect(),
    }
}

pub fn document(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    let below = |name: &str| link(&format!("{path}/{name}"));
    let profile = &server.profile;
    Some(match parts {
        ["AccountService", ..] if profile.accounts == AccountStyle::None => return None,
        ["AccountService"] => {
            let body = json!({
                "ServiceEnabled": true,
                "MinPasswordLength": profile.password_length[0],
                "MaxPasswordLength": profile.password_length[1],
                "AccountLockoutThreshold": profile.lockout_threshold,
                "AccountLockoutCounterResetEnabled": false,
                "Accounts": below("Accounts"),
            });
            resource(path, "AccountService.v1_7_0", "Account Service", body)
        }
        ["AccountService", "Accounts"] => collection(path, "ManagerAccount", slots(server)),
        ["AccountService", "Accounts", id] => {
            account_document(server, slots(server).into_iter().find(|slot| slot.to_string() == *id)?)
        }
        _ => return None,
    })
}

/// An unused slot reads as an empty account.
pub fn account(server: &Server, slot: u8) -> Account {
    server.users.accounts.get(&slot).cloned().unwrap_or_default()
}

fn account_document(server: &Server, slot: u8) -> Value {
    let account = account(server, slot);
    let body = json!({
        "UserName": account.username,
        "Password": null,
        "RoleId": account.role,
        "Enabled": account.enabled,
        "Locked": account.locked,
        "PasswordChangeRequired": account.must_change_password,
        "AccountTypes": ["Redfish"],
        "Oem": {"Figment": {"Revision": account.revision}},
    });
    resource(&path(slot), "ManagerAccount.v1_6_0", "User Account", body)
}

pub fn create(server: &mut Server, caller: Caller, fields: Fields) -> Outcome {
    if server.profile.accounts != AccountStyle::Collection {
        return Err(not_allowed());
    }
    caller.needs(Role::Administrator)?;
    if let Some(name) =
        ["UserName", "Password", "RoleId"].into_iter().find(|name| !fields.contains_key(*name))
    {
        return Err(Reply::error(400, "CreateFailedMissingReqProperties", &[name]));
    }
    let slot = (FIRST_SLOT..=SLOTS).find(|slot| !server.users.accounts.contains_key(slot));
    let slot = slot.ok_or_else(|| Reply::error(400, "CreateLimitReachedForResource", &[]))?;
    write(server, caller, slot, Account { enabled: true, ..Account::default() }, fields)?;
    Ok(Reply::created(account_document(server, slot)))
}

pub fn patch(server: &mut Server, caller: Caller, slot: u8, fields: Fields) -> Outcome {
    let own_password = slot == caller.slot && fields.keys().eq(["Password"]);
    if !own_password {
        if caller.must_change_password {
            return Err(caller.password_change_required(server));
        }
        caller.needs(Role::Administrator)?;
    }
    if slot < FIRST_SLOT {
        return Err(Reply::error(400, "AccountNotModified", &[]));
    }
    let together = ["UserName", "Password", "RoleId", "Enabled"];
    if account(server, slot).username.is_empty()
        && let Some(name) = together.into_iter().find(|name| !fields.contains_key(*name))
    {
        return Err(Reply::error(400, "PropertyMissing", &[name]));
    }
    write(server, caller, slot, account(server, slot), fields)?;
    Ok(Reply::new(200, account_document(server, slot)))
}

pub fn delete(server: &mut Server, caller: Caller, slot: u8) -> Outcome {
    if server.profile.accounts != AccountStyle::Collection {
        return Err(not_allowed());
    }
    caller.needs(Role::Administrator)?;
    server.users.accounts.remove(&slot);
    Ok(Reply::done())
}

/// Stores `account` with all of `fields` applied, or changes nothing.
fn write(
    server: &mut Server,
    caller: Caller,
    slot: u8,
    mut account: Account,
    mut fields: Fields,
) -> Outcome<()> {
    let invalid = |name| Reply::error(400, "PropertyValueFormatError", &["(not shown)", name]);
    if let Some(username) = take::<String>(&mut fields, "UserName")? {
        if username.len() > MAX_USERNAME
            || !username.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':')
        {
            return Err(invalid("UserName"));
        }
        if server.users.slot_of(&username).is_some_and(|other| other != slot) {
            return Err(Reply::error(
                409,
                "ResourceAlreadyExists",
                &["ManagerAccount", "UserName", &username],
            ));
        }
        account.username = username;
    }
    let mut replaced = None;
    if let Some(password) = take::<String>(&mut fields, "Password")? {
        let must_differ =
            slot == caller.slot || account.must_change_password || server.profile.refuse_any_same_password;
        if !server.accepts_password(slot, &password) || (must_differ && password == account.password) {
            return Err(invalid("Password"));
        }
        replaced = Some(account.password).filter(|old| !old.is_empty() && *old != password);
        (account.password, account.must_change_password) = (password, false);
    }
    match take(&mut fields, "Locked")? {
        Some(true) => return Err(invalid("Locked")),
        Some(false) => (account.locked, account.failures) = (false, 0),
        None => {}
    }
    if server.profile.separate_privileges {
        account.ipmi_role = Some(account.role_in_ipmi());
    }
    account.role = take(&mut fields, "RoleId")?.unwrap_or(account.role);
    account.enabled = take(&mut fields, "Enabled")?.unwrap_or(account.enabled);
    account.must_change_password =
        take(&mut fields, "PasswordChangeRequired")?.unwrap_or(account.must_change_password);
    nothing_else(&fields)?;
    if account.enabled && (account.username.is_empty() || account.password.is_empty()) {
        return Err(Reply::error(400, "AccountNotModified", &[]));
    }
    account.revision += 1;
    server.users.accounts.insert(slot, account);
    if let Some(old) = replaced {
        server.password_changed(slot, old);
    }
    Ok(())
}
