//! Takes an install from flash to flash. This is the only place that authorises one.

use std::collections::BTreeSet;

use kube::ResourceExt;
use rackwright_api::FirmwarePackage;
use rackwright_protocol::{OperationId, UnixTime, firmware::FlashState, report::Problem};

use super::{
    desired, obstacle,
    path::{self, UNAVAILABLE},
    record::{End, Flash, Install, Origin, State, in_words},
    requests,
    rollout::Leave,
    site::{LASTING, Site, wishes},
};
use crate::{
    library::{self, Supply},
    scene::Scene,
    world::key_of,
    write::{Notice, Object, Verb, Write},
};

/// Long enough for a weekly window.
const WAIT_SECONDS: u64 = 8 * 86_400;
/// For the package to cross a slow uplink.
const START_SECONDS: u64 = 2 * 3600;
/// After a window's end, for the flash to be called off rather than to fail by expiring.
const CALL_OFF_SECONDS: u64 = 60;
/// For the agent to say how a flash ended.
const SILENCE_SECONDS: u64 = 6 * 3600;
/// A package that was uploaded just before the request may not be in the cache yet.
const SETTLE_SECONDS: u64 = 5;

/// What an install that is between flashes needs.
pub enum Need {
    End(End),
    Wait(Problem),
    Packages(Vec<FirmwarePackage>),
    /// Only its turn.
    Turn(Flash),
}

pub fn changes(scene: &Scene) -> Vec<Write> {
    let (mut writes, mut ordered, mut taken) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for site in Site::all(scene) {
        let changes = change(&site).into_iter().filter(|write| match &write.object {
            Object::Package(package) => ordered.insert(package.name_any()),
            // Two hosts of one BMC that went on in one round would not have seen each other.
            _ => site.place.is_none_or(|(_, server)| taken.insert(server.record.id.bmc)),
        });
        writes.extend(changes);
    }
    writes
}

pub fn change(site: &Site) -> Vec<Write> {
    let install = Install::of(site.machine).filter(|install| install.end().is_none());
    if let Some(write) = requests::heed(site, install.as_ref()) {
        return vec![write];
    }
    let Some(mut install) = install else { return Vec::new() };
    let before = install.clone();
    let mut notice = None;
    if let State::Flashing(flash) = &before.state {
        follow(site, &mut install, flash);
    }
    if matches!(install.state, State::Waiting | State::Queued) {
        install.state = match need(site, &install) {
            Need::End(how) => State::Ended { at: site.now, how },
            Need::Packages(packages) if install == before => {
                return packages.into_iter().map(|package| Write::new(Verb::Create, package)).collect();
            }
            Need::Wait(_) | Need::Packages(_) => State::Waiting,
            // A turn is for an install that the scheduler has seen queued.
            Need::Turn(flash)
                if before.state == State::Queued && site.world.fleet.has_turn(&key_of(site.machine)) =>
            {
                let what = format!("installing {} {}", flash.package.name, flash.package.version);
                notice = Some(Notice::normal(Problem::new("Flashing", what)));
                State::Flashing(flash)
            }
            Need::Turn(_) => State::Queued,
        };
    }
    let notice = notice.or_else(|| ending(&install));
    (install != before).then(|| install.store(site.machine, &[], notice)).into_iter().collect()
}

/// Takes in what the agent says of the flash.
fn follow(site: &Site, install: &mut Install, flash: &Flash) {
    let failed = |problem| State::Ended { at: site.now, how: End::Failed(problem) };
    let what = format!("{} {}", flash.package.name, flash.package.version);
    install.state = match site.facts().and_then(|facts| facts.flash(flash.id)) {
        Some(FlashState::Succeeded) => {
            install.done.push(flash.package.clone());
            State::Waiting
        }
        Some(FlashState::Cancelled) => State::Waiting,
        Some(FlashState::Failed { problem, sent }) => {
            let untouched = if *sent { "" } else { ". The BMC took no package" };
            failed(Problem::new(&problem.reason, format!("{what}: {}{untouched}", problem.message)))
        }
        Some(FlashState::Staged) if site.now.saturating_sub(flash.since) > WAIT_SECONDS => {
            failed(Problem::new(
                "StillStaged",
                format!("{what} has waited eight days for a reboot; it takes effect at the host's next boot"),
            ))
        }
        Some(FlashState::Staged) => State::Flashing(Flash { staged: true, ..flash.clone() }),
        Some(FlashState::Running { .. }) if flash.staged => {
            State::Flashing(Flash { staged: false, since: site.now, ..flash.clone() })
        }
        Some(FlashState::Running { .. }) if site.is_heard() => return,
        _ if (!flash.staged || site.place.is_none())
            && site.now > flash.since.saturating_add(SILENCE_SECONDS) =>
        {
            let message =
                format!("{what}: the agent has not said how it ended; check the Rack and the server");
            failed(Problem::new("OutcomeUnknown", message))
        }
        _ => return,
    };
}

pub fn need(site: &Site, install: &Install) -> Need {
    let leave = site.leave(install);
    let waited = site.now.saturating_sub(install.asked);
    match (next(site, install, &leave), leave) {
        (Need::End(how), _) => Need::End(how),
        _ if install.cancelled => Need::End(End::Cancelled),
        (_, Leave::Withdrawn(why)) => Need::End(End::Dropped(why)),
        // It would keep a place in its wave from a server that can go ahead.
        (_, Leave::Held(why)) if install.done.is_empty() => Need::End(End::Dropped(why)),
        (Need::Wait(why), _) | (_, Leave::Held(why)) if waited > WAIT_SECONDS => {
            let message = format!("it waited for eight days: {}", why.message);
            Need::End(End::Dropped(Problem::new("Expired", message)))
        }
        _ if waited > WAIT_SECONDS => {
            Need::End(End::Dropped(Problem::new("Expired", "it was not done in eight days")))
        }
        (_, Leave::Held(why)) => Need::Wait(why),
        (need, Leave::Given { .. }) => need,
    }
}

fn next(site: &Site, install: &Install, leave: &Leave) -> Need {
    let is_request = install.origin == Origin::Request;
    let blocked = |why: Problem| {
        let lasts = LASTING.contains(&why.reason.as_str());
        if lasts || (!is_request && install.done.is_empty()) {
            Need::End(End::Dropped(why))
        } else {
            Need::Wait(why)
        }
    };
    let (kind, desired) = match wishes(site.world, site.machine) {
        Ok(wishes) => wishes,
        Err(why) => return blocked(why),
    };
    let (seen, targets) = (site.seen(), site.targets(install, &desired));
    let steps = match path::steps(site.world, kind, &seen, &targets) {
        Ok(steps) => Ok(steps),
        Err(why) if why.reason == UNAVAILABLE && site.now > install.asked + SETTLE_SECONDS => {
            Err(Need::End(End::Failed(why)))
        }
        Err(why) => Err(Need::Wait(why)),
    };
    let is_current = site.is_heard() && site.facts().is_some_and(|facts| facts.inventory.is_some());
    if is_current && steps.as_ref().is_ok_and(Vec::is_empty) {
        if let Some(unknown) =
            targets.iter().find_map(|target| desired::drift(&seen.installed_packages, target))
        {
            let message =
                format!("the server shows no version of {}; check it, and scan again", unknown.name);
            return Need::End(End::Failed(Problem::new(desired::UNKNOWN_COMPONENT, message)));
        }
        return Need::End(if install.done.is_empty() { End::NothingToDo } else { End::Succeeded });
    }
    if let Some(why) = site.obstacle() {
        return blocked(why);
    }
    let steps = match steps {
        Ok(steps) => steps,
        Err(need) => return need,
    };
    if let Some(again) = steps.iter().map(path::Step::package).find(|package| install.has_done(package)) {
        let message = format!("{} was installed, and no longer runs; check the server", in_words(&[again]));
        return Need::End(End::Failed(Problem::new("VersionLost", message)));
    }

    // Every package is known to be good before the first is flashed.
    let (mut stored, mut orders, mut pending) = (Vec::new(), Vec::new(), None);
    for step in &steps {
        match library::supply(site.world, kind, &step.offer) {
            Supply::Stored(package) => stored.push(package),
            Supply::Order(package) => orders.push(*package),
            Supply::Pending(why) => pending = Some(why),
            Supply::Bad(why) => return Need::End(End::Failed(why)),
        }
    }
    if !orders.is_empty() {
        return Need::Packages(orders);
    }
    let (None, Some(step), Some(file), Some((scene, server))) =
        (&pending, steps.first(), stored.first(), site.place)
    else {
        return Need::Wait(
            pending.unwrap_or_else(|| Problem::new("SettingUp", "waiting for the agent's Report")),
        );
    };
    // Its own last flash has ended, though the cache may not say so yet.
    let own = Install::of(site.machine).is_some_and(|stored| stored.is_flashing());
    if let Some(why) = obstacle(scene, server.record.id).filter(|_| !own) {
        return Need::Wait(why);
    }
    if let Some(Err(why)) = step.reboots().then(|| site.reboot_until(install, leave)) {
        return blocked(why);
    }
    let window_end = leave.until().map_or(UnixTime::MAX, |end| end + CALL_OFF_SECONDS);
    Need::Turn(Flash {
        id: OperationId(rand::random()),
        store: scene.agent.map_or(0, |agent| agent.hello.store),
        server: server.record.id,
        since: site.now,
        expires: window_end.min(site.now + START_SECONDS),
        package: step.package(),
        sha256: file.sha256,
        size: file.size,
        filename: file.filename.clone(),
        power_off: step.offer.power_off,
        staged: false,
    })
}

/// How it ended, for an Event and a condition.
pub fn ending(install: &Install) -> Option<Notice> {
    let done = in_words(&install.done);
    let so_far = if done.is_empty() { String::new() } else { format!(". It had installed {done}") };
    let with_done = |why: &Problem| Problem::new(&why.reason, format!("{}{so_far}", why.message));
    Some(match install.end()?.1 {
        End::Succeeded => Notice::normal(Problem::new("Succeeded", format!("installed {done}"))),
        End::NothingToDo => Notice::normal(Problem::new("NothingToDo", "no component was behind")),
        End::Cancelled => Notice::normal(with_done(&Problem::new("Cancelled", "it was called off"))),
        End::Dropped(why) => Notice::normal(with_done(why)),
        End::Failed(why) => Notice::warning(with_done(why)),
    })
}
