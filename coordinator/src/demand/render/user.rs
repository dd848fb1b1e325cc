//! `user_data`: a cloud-config with users, files and commands.

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::ResourceExt;
use rackwright_api::{
    data::{Texts, User, UserData, WriteFile},
    demand::Metal3HostSpec,
};
use rackwright_protocol::{bmc::Fingerprint, report::Problem, text};
use serde_json::{Map, Value, json};
use sha_crypt::{PasswordHasher, ShaCrypt};

use super::{Sources, at, fault};

const ROOT: &str = "root";
/// cloud-init runs what is in this folder late in every boot, and before the host calls home.
const BOOT_SCRIPT: &str = "/var/lib/cloud/scripts/per-boot/rackwright-boot-script";
/// The time that hashing takes grows with the square of this.
const MAX_PASSWORD: usize = 512;

/// `None` if there is nothing to say.
pub fn render(
    sources: &Sources,
    template: Option<&UserData>,
    spec: Option<&Metal3HostSpec>,
) -> Result<Option<Value>, Problem> {
    let own = spec.and_then(|spec| spec.user.as_ref());
    let listed = template.iter().flat_map(|template| &template.users);
    let all: Vec<&User> =
        listed.filter(|user| own.is_none_or(|own| name(own) != name(user))).chain(own).collect();
    let names: Vec<&str> = all.iter().map(|user| name(user)).collect();
    if let Some((_, twice)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
        return Err(fault(format!("there are two users {twice}; rename one")));
    }
    let users = all.iter().map(|it| user(sources, it).map_err(at(format!("user {}", name(it)))));
    let files = template.iter().flat_map(|template| &template.write_files);
    let files = files.map(|it| file(it, &names).map_err(at(format!("file {}", it.path))));
    let script = spec.and_then(|spec| spec.boot_script.as_deref()).and_then(boot_script);
    let commands = template.iter().flat_map(|template| &template.bootcmd);
    let lists: [(&str, Vec<Value>); 3] = [
        ("users", users.collect::<Result<_, _>>()?),
        ("write_files", files.chain(script.map(Ok)).collect::<Result<_, _>>()?),
        ("bootcmd", commands.map(|command| for_unix(command).into()).collect()),
    ];
    let filled = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let config: Map<_, _> = filled.map(|(key, list)| (key.to_owned(), list.into())).collect();
    Ok((!config.is_empty()).then(|| config.into()))
}

fn name(user: &User) -> &str {
    user.name.as_deref().unwrap_or(ROOT)
}

fn user(sources: &Sources, user: &User) -> Result<Value, Problem> {
    let hash = hash(sources, user)?;
    let keys: Vec<String> =
        user.ssh_authorized_keys.iter().map(|key| for_unix(key).trim().to_owned()).collect();
    if keys.iter().any(|key| key.contains('\n') || !key.contains(' ')) {
        return Err(fault("each of ssh_authorized_keys must be the one line of a public key's .pub file"));
    }
    let groups = texts("groups", user.groups.as_ref())?;
    let groups: Vec<&str> = groups.iter().flat_map(|names| names.split(',')).map(str::trim).collect();
    let sudo = match &texts("sudo", user.sudo.as_ref())?[..] {
        [] => Value::Null,
        [rule] => json!(rule),
        rules => json!(rules),
    };
    // Unlike `passwd`, `hashed_passwd` also holds for a user that exists already, as root does.
    Ok(without_nulls(json!({
        "name": name(user), "lock_passwd": user.lock_passwd.unwrap_or(hash.is_none()), "hashed_passwd": hash,
        "ssh_authorized_keys": (!keys.is_empty()).then_some(keys), "sudo": sudo,
        "groups": (!groups.is_empty()).then(|| groups.join(",")), "shell": user.shell,
    })))
}

fn hash(sources: &Sources, user: &User) -> Result<Option<String>, Problem> {
    let (password, may_be_hashed) = match (&user.passwd, &user.plain_text_passwd, &user.password_secret_name)
    {
        (None, None, None) if user.lock_passwd == Some(false) => {
            return Err(fault("with lock_passwd false and no password anybody might log in; give one"));
        }
        (None, None, None) => return Ok(None),
        (Some(either), None, None) => (either.clone(), true),
        (None, Some(plain), None) => (plain.clone(), false),
        (None, None, Some(secret)) => {
            let bytes = sources.pass.world.secret_value(sources.pass.namespace, secret, "passwd");
            let missing =
                || Problem::new("SecretMissing", format!("create the Secret {secret} with the key passwd"));
            (text::decode(bytes.ok_or_else(missing)?).map_err(|error| fault(error.to_string()))?, true)
        }
        _ => return Err(fault("give only one of passwd, plain_text_passwd and passwordSecretName")),
    };
    // Files and YAML's blocks end in a line break that nobody could type.
    let password = password.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    if !(1..=MAX_PASSWORD).contains(&password.len()) || password.contains(char::is_control) {
        return Err(fault(format!("a password must be one line of 1 to {MAX_PASSWORD} bytes")));
    }
    if may_be_hashed && is_hash(password) {
        return Ok(Some(password.into()));
    }
    let Some(target) = sources.target.filter(|_| sources.addresses.is_some()) else {
        return Ok(Some(String::new()));
    };
    // Derived, so that rendering again changes nothing.
    let salt =
        Fingerprint::of(format!("{} {}", target.machine.uid().unwrap_or_default(), name(user)).as_bytes());
    let hash = ShaCrypt::SHA512.hash_password_with_salt(password.as_bytes(), &salt.0[..12]);
    Ok(Some(hash.map_err(|error| fault(format!("cannot hash the password: {error}")))?.to_string()))
}

/// In one of the formats of crypt(5).
fn is_hash(text: &str) -> bool {
    let parts: Vec<&str> = text.split('$').collect();
    matches!(parts[..], ["", "1" | "2a" | "2b" | "2y" | "5" | "6" | "7" | "y" | "gy", _, .., last] if last.len() >= 22)
        && text.chars().all(|c| c.is_ascii_graphic() && c != ':')
}

fn texts<'a>(field: &str, written: Option<&'a Texts>) -> Result<Vec<&'a str>, Problem> {
    let texts = match written.map(|written| &written.0) {
        None | Some(Value::Null | Value::Bool(false)) => Some(Vec::new()),
        Some(Value::Array(items)) => items.iter().map(Value::as_str).collect(),
        Some(other) => other.as_str().map(|text| vec![text]),
    };
    let texts = texts.ok_or_else(|| fault(format!("{field} must be a text or a list of texts")))?;
    Ok(texts.into_iter().map(str::trim).filter(|text| !text.is_empty()).collect())
}

fn file(file: &WriteFile, users: &[&str]) -> Result<Value, Problem> {
    // Bytes can only have come through JSON as base64.
    let encoding = match file.encoding.as_deref() {
        None | Some("text/plain") => None,
        Some("b64" | "base64") => Some("b64"),
        Some(_) => Some("gz+b64"),
    };
    let mut content = file.content.clone().unwrap_or_default();
    if encoding.is_some() {
        content.retain(|c| !c.is_whitespace());
        let bytes =
            STANDARD.decode(&content).map_err(|_| fault("its content is no base64; encode it anew"))?;
        if encoding != Some("b64") && !bytes.starts_with(b"\x1f\x8b") {
            return Err(fault("its content is no gzip; use the encoding b64, or compress it"));
        }
    }
    // cloud-init writes files before it creates users.
    let mut owners = file.owner.iter().flat_map(|owner| owner.split(':'));
    let defer = file.defer.or(owners.any(|owner| owner != ROOT && users.contains(&owner)).then_some(true));
    Ok(without_nulls(json!({
        "path": file.path, "content": content, "encoding": encoding, "owner": file.owner,
        "permissions": file.permissions, "append": file.append, "defer": defer,
    })))
}

fn boot_script(script: &str) -> Option<Value> {
    let script = for_unix(script);
    let script = Some(script.trim_start()).filter(|script| !script.is_empty())?;
    let content = format!(
        "{}{}\n",
        if script.starts_with("#!") { "" } else { "#!/bin/sh\n" },
        script.trim_end_matches('\n')
    );
    Some(json!({"path": BOOT_SCRIPT, "permissions": "0700", "content": content}))
}

fn for_unix(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|map| map.retain(|_, value| !value.is_null()));
    object
}
