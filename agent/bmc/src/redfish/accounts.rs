//! Creating, repairing and disabling accounts.

use rackwright_protocol::{
    Secret,
    bmc::{Credentials, PasswordRules},
};
use serde_json::{Map, Value, json};

use super::{client::Client, collection::kept, json::Json, link};
use crate::{Error, error::tolerate};

const ROLE: &str = "Administrator";
const MAX_ACCOUNTS: usize = 128;
/// What iLO 4 has instead of roles. Later ones derive the rest from these or from the role.
const HPE_PRIVILEGES: [&str; 6] = [
    "LoginPriv",
    "RemoteConsolePriv",
    "UserConfigPriv",
    "VirtualMediaPriv",
    "VirtualPowerAndResetPriv",
    "iLOConfigPriv",
];

struct Account {
    path: String,
    body: Value,
}

impl Account {
    fn is_named(&self, username: &str) -> bool {
        self.body["UserName"] == username
    }

    /// Slot 1 is IPMI's anonymous user, and reserved.
    fn is_free_slot(&self) -> bool {
        is_vacant(&self.body) && link::last_segment(&self.path) != "1" && self.body["Id"] != "1"
    }
}

/// A disabled account with a name is somebody's, and so may be one whose name is withheld.
fn is_vacant(account: &Value) -> bool {
    account["UserName"] == "" && account["Enabled"] != true
}

impl Client {
    pub async fn password_rules(&mut self) -> Result<Option<PasswordRules>, Error> {
        Ok(self.account_service().await?.map(|(service, _)| PasswordRules {
            min_length: service["MinPasswordLength"].positive(),
            max_length: service["MaxPasswordLength"].positive(),
        }))
    }

    pub async fn ensure_account(&mut self, wanted: &Credentials) -> Result<(), Error> {
        let (collection, accounts) = self.accounts(Error::is_lasting_answer).await?;
        let account = match accounts.iter().find(|account| account.is_named(&wanted.username)) {
            // The account evidently works, and a change of its password can end the session.
            Some(account) if wanted.username == self.username => {
                return self.set_own_password(&account.path, &wanted.password).await;
            }
            Some(account) => {
                self.update(account, wanted).await?;
                Account { path: account.path.clone(), body: self.get(&account.path).await? }
            }
            None => {
                let slot = self.create(&collection, &accounts, wanted).await?;
                self.created_account(&collection, &accounts, slot, &wanted.username).await?
            }
        };
        self.mend(account, &wanted.username).await
    }

    /// Looks in its slot or among the new members first, which spares reading all accounts again.
    async fn created_account(
        &mut self,
        collection: &str,
        before: &[Account],
        slot: Option<String>,
        username: &str,
    ) -> Result<Account, Error> {
        let mut likely = Vec::from_iter(slot);
        if likely.is_empty() {
            likely = self.members(collection).await?;
            likely.retain(|path| before.iter().all(|known| known.path != *path));
        }
        for path in likely.into_iter().take(MAX_ACCOUNTS) {
            let body = tolerate(self.get(&path).await, Error::is_lasting_answer)?.unwrap_or_default();
            if body["UserName"] == username {
                return Ok(Account { path, body });
            }
        }
        let unlisted = || Error::Refused("the BMC accepted the new account but does not list it".into());
        self.account_named(username).await?.ok_or_else(unlisted)
    }

    pub async fn disable_account(&mut self, username: &str) -> Result<(), Error> {
        // An account that cannot be read may be the one, so only those that are gone are passed over.
        let (_, accounts) = self.accounts(|error| matches!(error, Error::Unsupported(_))).await?;
        let open = accounts.iter().filter(|it| it.is_named(username) && it.body["Enabled"] != false);
        for Account { path, body } in open {
            if body.get("Enabled").is_none() {
                return Err(Error::Unsupported(format!("{path} cannot be disabled, only deleted")));
            }
            self.patch(path, &json!({"Enabled": false}), |now| now["UserName"] == username).await?;
            if self.get(path).await?["Enabled"] != false {
                return Err(Error::Refused(format!("{path} accepted being disabled but does not show it")));
            }
        }
        Ok(())
    }

    pub(super) async fn set_own_password(&mut self, account: &str, new: &Secret) -> Result<(), Error> {
        self.account = Some(account.to_owned());
        let username = self.username.clone();
        let is_own = |account: &Value| account["UserName"].as_str().is_none_or(|name| name == username);
        self.patch(account, &json!({"Password": new.expose()}), is_own).await.map(drop)
    }

    pub(super) async fn own_account(&mut self) -> Result<String, Error> {
        let found = match self.account_named(&self.username.clone()).await {
            Err(Error::PasswordChangeRequired) => None,
            found => found?,
        };
        found.map(|account| account.path).ok_or_else(|| {
            Error::Unsupported("it does not say where this account is; use its web interface".into())
        })
    }

    /// The service and the path of its accounts.
    async fn account_service(&mut self) -> Result<Option<(Value, String)>, Error> {
        let Some(path) = self.root.account_service.clone() else { return Ok(None) };
        let service = tolerate(self.get(&path).await, |error| matches!(error, Error::Unsupported(_)))?;
        let service = service.filter(|service| service["ServiceEnabled"] != false).unwrap_or_default();
        self.learned.accounts = self.follow(&service["Accounts"]);
        Ok(self.learned.accounts.clone().map(|accounts| (service, accounts)))
    }

    /// The collection's path and its readable members. One that is only busy may be ours, so that fails.
    async fn accounts(&mut self, harmless: fn(&Error) -> bool) -> Result<(String, Vec<Account>), Error> {
        if self.learned.accounts.is_none() {
            self.account_service().await?;
        }
        let Some(collection) = self.learned.accounts.clone() else {
            return Err(Error::Unsupported("it has no account service".into()));
        };
        let paths = self.members(&collection).await?;
        if paths.len() > MAX_ACCOUNTS {
            return Err(Error::Malformed(format!("it lists over {MAX_ACCOUNTS} accounts")));
        }
        let mut accounts = Vec::new();
        for path in paths {
            let body = tolerate(self.get(&path).await, harmless)?;
            accounts.extend(body.map(kept).transpose()?.map(|body| Account { path, body }));
        }
        Ok((collection, accounts))
    }

    async fn account_named(&mut self, username: &str) -> Result<Option<Account>, Error> {
        let (_, accounts) = self.accounts(Error::is_lasting_answer).await?;
        Ok(accounts.into_iter().find(|account| account.is_named(username)))
    }

    /// The slot that it took, if it took one.
    async fn create(
        &mut self,
        collection: &str,
        accounts: &[Account],
        wanted: &Credentials,
    ) -> Result<Option<String>, Error> {
        let mut refusal = Error::Unsupported("it takes no new accounts".into());
        for body in creation_requests(accounts, self.root.hpe_section, wanted) {
            let reply = self.post(collection, &body).await?;
            if reply.status.is_success() {
                return Ok(None);
            }
            refusal = reply.error();
            // After any other answer the account may exist, and a second try could double it.
            if !matches!(reply.status.as_u16(), 400 | 404 | 405 | 501) || !refusal.is_lasting_answer() {
                return Err(refusal);
            }
        }
        let Some(slot) = accounts.iter().find(|account| account.is_free_slot()) else {
            return Err(match refusal {
                Error::Unsupported(cause) => {
                    Error::Refused(format!("{cause}, and no account slot is free; delete an unused account"))
                }
                refusal => refusal,
            });
        };
        let body = json!({
            "UserName": wanted.username, "Password": wanted.password.expose(), "RoleId": ROLE, "Enabled": true,
        });
        self.patch(&slot.path, &body, is_vacant).await.map(|_| Some(slot.path.clone()))
    }

    async fn update(&mut self, account: &Account, wanted: &Credentials) -> Result<(), Error> {
        let is_ours = |now: &Value| now["UserName"] == wanted.username;
        let repairs = repairs(&account.body);
        let mut changes = repairs.clone();
        changes.insert("Password".into(), wanted.password.expose().as_str().into());
        let outcome = self.patch(&account.path, &changes.into(), is_ours).await.map(drop);
        if matches!(outcome, Err(Error::Refused(_))) && !repairs.is_empty() {
            // The password may have been refused for being set already. A login can tell, once this is done.
            tolerate(self.patch(&account.path, &repairs.into(), is_ours).await, Error::is_answer)?;
        }
        outcome
    }

    /// Mends what the BMC left out of an account that has just been read back.
    async fn mend(&mut self, account: Account, username: &str) -> Result<(), Error> {
        let is_ours = |now: &Value| now["UserName"] == username;
        let (path, mut account) = (&account.path, account.body);
        if !repairs(&account).is_empty() {
            self.patch(path, &repairs(&account).into(), is_ours).await?;
            account = self.get(path).await?;
        }
        // Lenovo sets this on each password that another user chose. If it stays, the login says so.
        if account["PasswordChangeRequired"] == true {
            let cleared = self.patch(path, &json!({"PasswordChangeRequired": false}), is_ours).await;
            tolerate(cleared, Error::is_lasting_answer)?;
        }
        match repairs(&account).keys().next() {
            Some(property) => {
                Err(Error::Refused(format!("{path} does not keep the {property} that it was given")))
            }
            None => Ok(()),
        }
    }
}

/// What keeps an account from being a working administrator, in the properties that it has.
fn repairs(account: &Value) -> Map<String, Value> {
    let mut changes = Map::new();
    for (property, value) in [("Enabled", json!(true)), ("Locked", json!(false)), ("RoleId", json!(ROLE))] {
        if !account[property].is_null() && account[property] != value {
            changes.insert(property.into(), value);
        }
    }
    let privileges = &account["Oem"]["Hp"]["Privileges"];
    if account["RoleId"].is_null() && HPE_PRIVILEGES.iter().any(|name| privileges[name] == false) {
        changes.insert("Oem".into(), json!({"Hp": {"Privileges": hpe_privileges()}}));
    }
    changes
}

fn hpe_privileges() -> Value {
    HPE_PRIVILEGES.iter().map(|name| (*name, true)).collect()
}

/// The bodies to try. BMCs refuse properties that they lack, so the existing accounts serve as models.
fn creation_requests(
    accounts: &[Account],
    root_section: Option<&'static str>,
    wanted: &Credentials,
) -> Vec<Value> {
    let any_has = |pointer: &str| accounts.iter().any(|account| account.body.pointer(pointer).is_some());
    let section = ["Hpe", "Hp"].into_iter().find(|name| any_has(&format!("/Oem/{name}"))).or(root_section);
    let base = json!({"UserName": wanted.username, "Password": wanted.password.expose()});
    let mut requests = Vec::new();
    if any_has("/RoleId") || section.is_none() {
        let mut request = base.clone();
        request["RoleId"] = ROLE.into();
        if any_has("/Enabled") {
            let mut enabled = request.clone();
            enabled["Enabled"] = true.into();
            requests.push(enabled);
        }
        requests.push(request);
    }
    if let Some(section) = section {
        let mut request = base;
        request["Oem"] = json!({section: {"LoginName": wanted.username, "Privileges": hpe_privileges()}});
        requests.push(request);
    }
    requests
}
