//! The decisions against a model of a server, driven as the worker drives them.

mod cases;
mod doubts;
mod property;

use rackwright_bmc::{Apply, Error, PowerAction, Progress, SendError, Ticket};
use rackwright_protocol::{
    BmcId, OperationId, ServerId, UnixTime,
    bmc::{Endpoint, Fingerprint, Power, Protocol},
    firmware::{self, BIOS, BMC, Component, Flash, FlashState, Inventory, Package},
    plan::ServerPlan,
};

use super::{
    decide, restart,
    rivals::Rivals,
    send,
    situation::{Activity, Next, Question, Seen, Situation, Snag, Watch},
    state::{Census, Said, Stage},
};
use crate::{
    cache::Fetch,
    config::Patience,
    record::{BmcRecord, ServerRecord},
};

const ID: OperationId = OperationId(1);
const STORE: u64 = 7;
const START: UnixTime = 1000;
const GRACE: u32 = 60;

const STAGE: Next = Next::Send(Apply::OnReset);
const SEND: Next = Next::Send(Apply::Immediate);
const SHUTDOWN: Next = Next::Power(PowerAction::Shutdown);
const FORCE: Next = Next::Power(PowerAction::ForceOff);
const ON: Next = Next::Power(PowerAction::On);

type Change = fn(&mut Rig);

fn bios() -> Rig {
    Rig::new(BIOS, Power::On, Quirks::default())
}

fn staged() -> Rig {
    let mut rig = bios();
    rig.run_until("Flashing").flash().reboot_until = None;
    rig.run_until("Staged");
    rig
}

#[derive(Clone, Copy, Debug, Default)]
struct Quirks {
    cannot_stage: bool,
    /// It reports success, and keeps the old version.
    lies: bool,
    fails: bool,
    /// A task that has ended can be read only once.
    forgets: bool,
    /// Its own new firmware runs only once it is told to restart.
    needs_restart: bool,
    ignores_shutdown: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Image {
    #[default]
    None,
    Taking(UnixTime, Apply),
    Staged,
    /// Written, and running from the next start.
    Written,
    /// Being written in the host's self-test.
    Applying(UnixTime),
    Done,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    CrashBeforeEffect,
    CrashAfterEffect,
    ReplyLost,
    Busy,
}

struct Rig {
    now: UnixTime,
    record: BmcRecord,
    order: Option<ServerPlan>,
    watch: Watch,
    patience: Patience,
    linked: bool,
    slot_free: bool,
    package: Fetch,
    is_sound: bool,
    way: Option<Snag>,
    /// What the next uploads are answered with.
    refusals: Vec<Error>,
    /// And the next requests to restart the BMC.
    restart_refusals: Vec<Error>,
    /// Members of the inventory that answer with an error.
    unread: usize,
    /// Somebody else's task runs until then.
    updating_until: UnixTime,

    quirks: Quirks,
    is_for_bmc: bool,
    inventory: Inventory,
    power: Power,
    off_at: Option<UnixTime>,
    away_until: UnixTime,
    image: Image,
    has_task: bool,
    /// Every effect that reached the hardware.
    effects: Vec<Next>,
}

impl Rig {
    fn new(component: &str, power: Power, quirks: Quirks) -> Self {
        let flash = Flash {
            id: ID,
            store: STORE,
            expires: START + 3600,
            called_off: false,
            component: component.into(),
            version: "2".into(),
            package: Package { sha256: Fingerprint([0; 32]), size: 1, filename: "a.bin".into() },
            power_off: false,
            reboot_until: Some(UnixTime::MAX),
            grace_seconds: GRACE,
        };
        let firmware =
            firmware::Orders { scan_period_seconds: 86_400, scan_request: None, flash: Some(flash) };
        let id = ServerId { bmc: BmcId(1), slot: 0 };
        let order = serde_json::json!({"id": id, "identity": {}, "suspended": false, "firmware": firmware});
        let endpoint = Endpoint { protocol: Protocol::Redfish, address: "192.0.2.7:443".parse().unwrap() };
        let old =
            |name: &str| Component { name: name.into(), version: Some("1".into()), ..Component::default() };
        Self {
            now: START,
            record: BmcRecord { servers: vec![ServerRecord::default()], ..BmcRecord::new(id.bmc, endpoint) },
            order: Some(serde_json::from_value(order).unwrap()),
            watch: Watch::default(),
            patience: Patience::default(),
            linked: true,
            slot_free: true,
            package: Fetch::Ready,
            is_sound: true,
            way: None,
            refusals: vec![],
            restart_refusals: vec![],
            unread: 0,
            updating_until: 0,
            quirks,
            is_for_bmc: component == BMC,
            inventory: Inventory { components: vec![old(BIOS), old(BMC)], system_id: None, updatable: true },
            power,
            off_at: None,
            away_until: 0,
            image: Image::None,
            has_task: false,
            effects: vec![],
        }
    }

    fn plan(&mut self) -> &mut ServerPlan {
        self.order.as_mut().unwrap()
    }

    fn flash(&mut self) -> &mut Flash {
        self.plan().firmware.as_mut().unwrap().flash.as_mut().unwrap()
    }

    fn server(&mut self) -> &mut ServerRecord {
        &mut self.record.servers[0]
    }

    fn state(&self, id: OperationId) -> Option<FlashState> {
        self.record.report().servers[0].firmware.flash(id).cloned()
    }

    /// The step or the verdict, in a word or two.
    fn word(&self) -> String {
        match self.state(ID) {
            Some(FlashState::Running { step, .. }) => step.reason,
            Some(FlashState::Failed { problem, sent }) => {
                format!("{} {}", if sent { "sent" } else { "unsent" }, problem.reason)
            }
            Some(other) => format!("{other:?}"),
            None => "unreported".into(),
        }
    }

    fn is_over(&self) -> bool {
        self.record.servers[0].facts.firmware.flash(ID).is_some()
    }

    fn holds(&self) -> bool {
        self.record.servers[0].flash.as_ref().is_some_and(|flash| flash.holds_bmc())
    }

    fn is_writing(&self) -> bool {
        matches!(self.image, Image::Taking(..) | Image::Applying(_)) || self.now < self.updating_until
    }

    fn run_until(&mut self, word: &str) -> &mut Self {
        let limit = self.now + 30_000;
        while self.word() != word {
            assert!(self.now < limit && !self.is_over(), "it came to {}, not {word}", self.word());
            self.pass(None);
        }
        self
    }

    fn run_to(&mut self, effect: Next) -> &mut Self {
        assert!((0..5000).any(|_| self.pass(None) == effect), "it came to {}, not {effect:?}", self.word());
        self
    }

    fn run_for(&mut self, seconds: u64) -> String {
        let end = self.now + seconds;
        while self.now < end {
            self.pass(None);
        }
        self.word()
    }

    fn activate(&mut self) {
        self.image = Image::Done;
        let name = if self.is_for_bmc { BMC } else { BIOS };
        for component in
            self.inventory.components.iter_mut().filter(|listed| listed.name == name && !self.quirks.lies)
        {
            component.version = Some("2".into());
        }
        if self.is_for_bmc {
            (self.away_until, self.has_task) = (self.now + 90, false);
        }
    }

    fn boot(&mut self) {
        (self.power, self.off_at) = (Power::On, None);
        match self.image {
            Image::Staged => self.image = Image::Applying(self.now + 100),
            Image::Written if !self.is_for_bmc => self.activate(),
            _ => {}
        }
    }

    fn tick(&mut self) {
        self.now += 2;
        if self.off_at.take_if(|at| *at <= self.now).is_some() {
            self.power = Power::Off;
        }
        match self.image {
            Image::Taking(until, _) | Image::Applying(until) if until > self.now => {}
            Image::Taking(..) if self.quirks.fails => self.image = Image::Failed,
            Image::Taking(_, Apply::OnReset) => self.image = Image::Staged,
            Image::Taking(..) if !self.is_for_bmc || self.quirks.needs_restart => self.image = Image::Written,
            Image::Taking(..) | Image::Applying(_) => self.activate(),
            _ => {}
        }
    }

    fn activity(&mut self) -> Activity {
        let sent = self.record.flashes().find_map(|flash| flash.sent.as_ref());
        let progress = match self.image {
            _ if !self.has_task || sent.is_none_or(|sent| sent.ticket == Ticket::default()) => {
                Progress::Vanished
            }
            Image::Taking(until, _) => {
                Progress::Running { percent: Some(100 - (until - self.now).min(100) as u8) }
            }
            Image::Applying(_) => Progress::Running { percent: None },
            Image::Staged => Progress::Staged,
            Image::Failed => Progress::Failed("bad image".into()),
            _ => Progress::Completed,
        };
        self.has_task &=
            !(self.quirks.forgets && matches!(progress, Progress::Completed | Progress::Failed(_)));
        Activity { progress, is_updating: self.is_writing() }
    }

    fn decide<T>(
        &mut self,
        seen: &Seen,
        decide: impl FnOnce(&mut ServerRecord, &mut Watch, &Situation) -> T,
    ) -> T {
        let at = Situation {
            now: self.now,
            linked: self.linked,
            store_id: STORE,
            patience: &self.patience,
            order: self.order.as_ref(),
            rivals: Rivals::of(&self.record, self.order.as_slice(), 0, STORE, self.now),
            slot_free: self.slot_free,
            unasked: false,
            seen,
        };
        decide(&mut self.record.servers[0], &mut self.watch, &at)
    }

    fn crash(&mut self) {
        self.watch = Watch::default();
        self.record = serde_json::from_value(serde_json::to_value(&self.record).unwrap()).unwrap();
    }

    /// Returns the last decision.
    fn pass(&mut self, mishap: Option<Mishap>) -> Next {
        self.tick();
        let is_there =
            self.now >= self.away_until && !self.order.as_ref().is_some_and(|order| order.suspended);
        let mut seen = Seen { power: is_there.then_some(self.power), ..Seen::default() };
        self.server().facts.power = seen.power.or(self.server().facts.power);
        let busy = || send::snag(&Error::Busy("a moment".into()));
        for _ in 0..20 {
            let next = self.decide(&seen, decide::advance);
            let (Snag::Passing(problem) | Snag::Lasting(problem)) = busy();
            let answer = if mishap == Some(Mishap::Busy) { Err(problem) } else { Ok(()) };
            match next {
                Next::Ask(Question::Package) => seen.package = Some((self.package.clone(), 60)),
                Next::Ask(Question::Soundness) => seen.is_sound = Some(self.is_sound),
                Next::Ask(Question::Way) => {
                    seen.way = Some(self.way.clone().map_or(Ok(!self.quirks.cannot_stage), Err))
                }
                Next::Ask(Question::Activity) => seen.activity = Some(answer.map(|()| self.activity())),
                Next::Ask(Question::Inventory) => {
                    (seen.inventory, seen.activity) = (Some(answer.map(|()| self.inventory.clone())), None);
                    let name = if self.is_for_bmc { BMC } else { BIOS };
                    let devices = self.inventory.components.iter().filter(|it| it.name == name).count();
                    seen.census = Some(Census { devices, unread: self.unread });
                }
                Next::Rest | Next::Wait | Next::Hold => return next,
                _ => {
                    assert!(is_there, "{next:?} for a BMC that is away or in maintenance");
                    if mishap != Some(Mishap::CrashBeforeEffect) {
                        self.cause(next, mishap);
                    }
                    if matches!(mishap, Some(Mishap::CrashBeforeEffect | Mishap::CrashAfterEffect)) {
                        self.crash();
                    }
                    return next;
                }
            }
        }
        panic!("it asks without end");
    }

    fn answer_restart(&mut self, result: Result<(), SendError>) {
        self.decide(&Seen::default(), |server, watch, at| restart::answered(server, watch, at, &result));
    }

    fn cause(&mut self, effect: Next, mishap: Option<Mishap>) {
        assert!(!self.is_writing(), "{effect:?} while the BMC is writing");
        assert!(self.holds(), "{effect:?} without holding the BMC");
        let survives = mishap != Some(Mishap::CrashAfterEffect);
        match effect {
            Next::Send(apply) => {
                assert_eq!(self.server().flash.as_ref().unwrap().stage, Stage::Sending);
                let refusal = self.refusals.pop();
                if refusal.is_none() {
                    self.effects.push(effect);
                    (self.image, self.has_task) = (Image::Taking(self.now + 40, apply), true);
                }
                let result = match refusal {
                    Some(error) => Err(SendError::NotTaken(error)),
                    None if mishap == Some(Mishap::ReplyLost) => {
                        Err(SendError::Unknown(Error::Unreachable("cut".into())))
                    }
                    None => Ok(serde_json::from_str(r#"{"task": "/task"}"#).unwrap()),
                };
                if survives {
                    let has_other_way = self.refusals.is_empty();
                    self.decide(&Seen::default(), |server, watch, at| {
                        send::answered(server, watch, at, result, has_other_way)
                    });
                }
                return;
            }
            Next::Power(PowerAction::On) => self.boot(),
            Next::Power(PowerAction::ForceOff) => self.power = Power::Off,
            Next::Power(PowerAction::Shutdown) if self.quirks.ignores_shutdown => {}
            Next::Power(PowerAction::Shutdown) => self.off_at = self.off_at.or(Some(self.now + 10)),
            Next::RestartBmc => {
                if let Some(error) = self.restart_refusals.pop() {
                    return self.answer_restart(Err(SendError::NotTaken(error)));
                }
                (self.away_until, self.has_task) = (self.now + 90, false);
                if self.image == Image::Written {
                    self.activate();
                }
                if survives {
                    self.answer_restart(Ok(()));
                }
            }
            _ => {
                if let Some(Stage::Ending { has_job, .. }) =
                    self.server().flash.as_mut().map(|flash| &mut flash.stage)
                {
                    *has_job = !survives;
                }
            }
        }
        self.effects.push(effect);
    }
}
