//! Takes an install from flash to flash. This is the only place that authorises one.

use std::collections::BTreeSet;

use kube::ResourceExt;
use rackwright_api::{FirmwarePackage, keys};
use rackwright_protocol::{
    OperationId, UnixTime,
    bmc::Fingerprint,
    firmware::{self, FlashState, Orders},
    report::Problem,
    text,
};

use super::{
    is_excluded, obstacle,
    path::{self, UNAVAILABLE},
    record::{End, Flash, Install, Origin, State, in_words, removal},
    rollout::Leave,
    site::{LASTING, Site, wishes},
};
use crate::{
    library::{self, Supply},
    scene::Scene,
    servers::Server,
    world::key_of,
    write::{Notice, Object, Verb, Write},
};

/// A reboot that comes later than this would be a surprise.
const CONSENT_SECONDS: u64 = 86_400;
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
    if let Some(write) = heed(site, install.as_ref()) {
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

/// Takes in what the Machine's annotations ask. A second request joins the install under way.
fn heed(site: &Site, unfinished: Option<&Install>) -> Option<Write> {
    let (machine, now) = (site.machine, site.now);
    let abandons =
        machine.annotations().get(keys::ABANDON).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let request = machine.annotations().get(keys::INSTALL).map(|value| value.trim().to_ascii_lowercase());
    let heeded = [if abandons { keys::ABANDON } else { request.as_ref().map(|_| keys::INSTALL)? }];
    let cancels = request.as_deref() == Some(keys::CANCEL);
    let mut install = match unfinished {
        None if abandons || cancels => {
            return Some(Write::new(Verb::Patch(removal(&heeded)), machine.clone()));
        }
        None => Install::new(machine, Origin::Request, Vec::new(), now),
        Some(install) => install.clone(),
    };
    if abandons {
        let message = "it was abandoned, and a flash that had begun goes on unwatched; check the server";
        install.state = State::Ended { at: now, how: End::Failed(Problem::new("Abandoned", message)) };
    } else if cancels {
        (install.cancelled, install.consent_until) = (true, None);
    } else {
        (install.cancelled, install.asked) = (false, now);
        if install.origin == Origin::Request {
            install.targets =
                wishes(site.world, machine).map_or(install.targets, |(_, desired)| desired.packages);
        }
        if request.as_deref() == Some(keys::WITH_REBOOT) {
            install.consent_until = Some(now + CONSENT_SECONDS);
        }
    }
    Some(install.store(machine, &heeded, ending(&install)))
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
    let steps = match path::steps(site.world, kind, &site.seen(), &site.targets(install, &desired)) {
        Ok(steps) => Ok(steps),
        Err(why) if why.reason == UNAVAILABLE && site.now > install.asked + SETTLE_SECONDS => {
            Err(Need::End(End::Failed(why)))
        }
        Err(why) => Err(Need::Wait(why)),
    };
    let is_current = site.is_heard() && site.facts().is_some_and(|facts| facts.inventory.is_some());
    if is_current && steps.as_ref().is_ok_and(Vec::is_empty) {
        return Need::End(if install.done.is_empty() { End::NothingToDo } else { End::Succeeded });
    }
    if let Some(why) = site.obstacle() {
        return blocked(why);
    }
    let steps = match steps {
        Ok(steps) => steps,
        Err(need) => return need,
    };
    if let Some(again) = steps.iter().map(path::Step::package).find(|package| install.done.contains(package))
    {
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

/// For the Plan.
pub fn orders(scene: &Scene, server: &Server) -> Option<Orders> {
    let machine = scene.world.machines.get(scene.namespace, &server.name)?;
    let site = Site::at(scene, server, machine);
    let flash = Install::of(machine).and_then(|install| order(&site, &install));
    let period = text::duration(&machine.spec.scan_period).map_or(0, |period| period.as_secs());
    // An excluded Machine's flash stays in the Plan, called off, until the agent has said how it ended.
    (site.place.is_some() && (flash.is_some() || !is_excluded(machine))).then(|| Orders {
        scan_period_seconds: period.max(60),
        scan_request: machine.annotations().get(keys::SCAN).map(|request| scan_request(request)),
        flash,
    })
}

pub fn scan_request(annotation: &str) -> u64 {
    Fingerprint::of(annotation.as_bytes()).0.into_iter().fold(0, |number, byte| number << 8 | u64::from(byte))
}

fn order(site: &Site, install: &Install) -> Option<firmware::Flash> {
    let ((scene, server), State::Flashing(flash)) = (site.place?, &install.state) else { return None };
    let leave = site.leave(install);
    let reboot_until = site.reboot_until(install, &leave).ok();
    let wanted = site.permission().is_ok_and(|(_, desired)| {
        site.targets(install, &desired).iter().any(|target| target.name == flash.package.name)
    });
    let may_run = reboot_until.is_some() || (flash.package.name == firmware::BMC && !flash.power_off);
    (flash.server == server.record.id).then(|| firmware::Flash {
        id: flash.id,
        store: flash.store,
        expires: flash.expires,
        called_off: install.cancelled || !wanted || !may_run || !matches!(leave, Leave::Given { .. }),
        component: flash.package.name.clone(),
        version: flash.package.version.clone(),
        package: firmware::Package {
            sha256: flash.sha256,
            size: flash.size,
            filename: flash.filename.clone(),
        },
        power_off: flash.power_off,
        reboot_until,
        grace_seconds: scene.config.shutdown_grace_seconds,
    })
}
