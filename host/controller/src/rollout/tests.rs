//! Each transition, on a clock that the test moves.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use rehook_api::{Phase, Phase::*, Rehearsal, Revision, Rollout, RolloutMode, immediate};
use rehook_core::{
    Problem,
    policy::{canary, grants::Grants},
    reason,
    schema::crd,
};
use rehook_engine::changeset::token;
use tokio::time::Instant;

use super::{Actions, AtRisk, Inspection, News, Now, Observed, Request, State, Survey, Tally, Task, next};

/// Plays the driver.
#[derive(Clone)]
struct Plugin {
    state: State,
    request: Request,
    now: Now,
    task: Task,
    /// Each phase that was entered since this was last cleared.
    entered: Vec<Phase>,
    released: Vec<String>,
}

fn problem(reason: &str) -> Problem {
    Problem::new(reason, "as the test says")
}

fn one(line: &str) -> Vec<String> {
    vec![line.to_owned()]
}

fn inspection() -> Inspection {
    Inspection { version: "1.0".into(), parents: 10, ..Inspection::default() }
}

fn stranding() -> Inspection {
    Inspection { crd_changes: crd::Changes { stranding: one("v1 is dropped"), ..Default::default() }, ..inspection() }
}

/// Ten parents change, so the default steps reach 1, 5 and 10.
fn tally() -> Tally {
    let ranks = (0..10).map(|uid| canary::rank(&uid.to_string(), "key")).collect();
    Tally { summary: Rehearsal { changed: 10, ..Rehearsal::default() }, ranks, ..Tally::default() }
}

fn at_risk(names: &[&str]) -> AtRisk {
    AtRisk(names.iter().map(|name| (format!("{name:0>12}"), format!("{name} loses its disk"))).collect())
}

fn losing(names: &[&str]) -> Tally {
    Tally { destructive: one("one loses its disk"), at_risk: at_risk(names), ..tally() }
}

impl Plugin {
    /// Just created, and asking for the module `v1`.
    fn new() -> Self {
        let mut plugin = Self {
            state: State::default(),
            request: Request { plugin: "shop".into(), uid: "uid".into(), ..Request::default() },
            now: Now { instant: Instant::now(), time: Timestamp::constant(1_800_000_000, 0) },
            task: Task::Idle,
            entered: Vec::new(),
            released: Vec::new(),
        };
        plugin.install("v1");
        plugin
    }

    /// `v1` serves, and the rollout of `v2` has come this far.
    fn at(phase: Phase) -> Self {
        let mut plugin = Self::new();
        plugin.load().inspect().rehearse(Tally::default()).install("v2");
        match phase {
            Loading => &mut plugin,
            Rehearsing => plugin.load().inspect(),
            Held => plugin.load().inspect().rehearse(losing(&["a"])),
            Progressing => plugin.load().inspect().rehearse(tally()).pass_step(),
            Promoted => plugin.load().inspect().rehearse(tally()).pass_step().pass_step().pass_step().pass_step(),
            Rejected => plugin.hear(News::Loaded(Err(problem(reason::MODULE_UNAVAILABLE)))),
            RolledBack => plugin.load().inspect().rehearse(tally()).pass_step().fail_step(),
            Aborted => plugin.abort(),
            Superseded => plugin.install("v1"),
        };
        assert_eq!(plugin.rollout().phase, phase);
        plugin.entered.clear();
        plugin
    }

    fn rollout(&self) -> &Rollout {
        self.state.status.rollout.as_ref().unwrap()
    }

    fn reason(&self) -> &str {
        self.rollout().problem.as_ref().map_or("", |problem| &problem.reason)
    }

    fn serving(&self) -> &str {
        self.state.status.active.as_ref().map_or("", |active| &active.module.digest)
    }

    fn step(&self) -> u32 {
        self.rollout().canary.as_ref().unwrap().step
    }

    fn observe(&mut self, news: Option<News>) -> &mut Self {
        let observed = Observed { request: &self.request, now: self.now, news };
        let (state, Actions { transitions, released, task }) = next(self.state.clone(), observed);
        (self.state, self.task) = (state, task);
        self.entered.extend(transitions.iter().map(|transition| transition.phase));
        self.released.extend(released);
        self
    }

    fn hear(&mut self, news: News) -> &mut Self {
        self.observe(Some(news))
    }

    fn wait(&mut self, seconds: u64) -> &mut Self {
        let time = Duration::from_secs(seconds);
        self.now = Now { instant: self.now.instant + time, time: self.now.time + time };
        self.observe(None)
    }

    fn restart(&mut self) -> &mut Self {
        self.state = State::new(self.state.status.clone());
        self.observe(None)
    }

    fn install(&mut self, digest: &str) -> &mut Self {
        self.request.revision = Revision::default();
        self.request.revision.module.digest = digest.into();
        self.request.generation += 1;
        self.observe(None)
    }

    fn immediately(&mut self) -> &mut Self {
        self.request.policy.mode = RolloutMode::Immediate;
        self
    }

    fn approve(&mut self) -> &mut Self {
        self.request.approve = Some(self.rollout().id.clone());
        self.observe(None)
    }

    fn abort(&mut self) -> &mut Self {
        self.request.abort = Some(self.rollout().id.clone());
        self.observe(None)
    }

    fn retry(&mut self) -> &mut Self {
        self.request.retry = Some(self.rollout().id.clone());
        self.observe(None)
    }

    fn load(&mut self) -> &mut Self {
        assert!(matches!(self.task, Task::Load { .. } | Task::RestoreCanary { .. }), "{:?}", self.task);
        self.hear(News::Loaded(Ok(())))
    }

    fn fail_load(&mut self, reason: &str) -> &mut Self {
        assert!(matches!(self.task, Task::Load { .. } | Task::RestoreCanary { .. }), "{:?}", self.task);
        self.hear(News::Loaded(Err(problem(reason))))
    }

    fn inspect(&mut self) -> &mut Self {
        assert_eq!(self.task, Task::Inspect);
        self.hear(News::Inspected(inspection()))
    }

    fn rehearse(&mut self, tally: Tally) -> &mut Self {
        assert_eq!(self.task, Task::Rehearse);
        self.hear(News::Rehearsed(Ok(tally)))
    }

    fn survey(&mut self, survey: Survey) -> &mut Self {
        assert_eq!(self.task, Task::Survey);
        self.hear(News::Surveyed(survey))
    }

    /// Also starts the next step, if there is one.
    fn pass_step(&mut self) -> &mut Self {
        match self.survey(Survey::default()).task {
            Task::StartStep { .. } => self.hear(News::StepDue { fallen: Vec::new() }),
            _ => self,
        }
    }

    fn fail_step(&mut self) -> &mut Self {
        self.survey(Survey { failed: one("a fails"), ..Survey::default() })
    }

    fn lose_in_step(&mut self) -> &mut Self {
        self.survey(Survey { at_risk: at_risk(&["a"]), ..Survey::default() })
    }

    fn linger(&mut self) -> &mut Self {
        self.survey(Survey { waiting: one("a is not ready"), ..Survey::default() })
    }
}

type Event = fn(&mut Plugin) -> &mut Plugin;

/// Where a rollout is, what happens, the phases that it then enters, and the reason that it gives.
#[rustfmt::skip]
const TRANSITIONS: &[(Phase, Event, &[Phase], &str)] = &[
    (Loading, |it| it.load().inspect(), &[Rehearsing], ""),
    (Loading, |it| it.immediately().load().inspect(), &[Progressing], ""),
    (Loading, |it| { it.state.status.active = None; it.immediately().load().inspect() }, &[Promoted], ""),
    (Loading, |it| it.fail_load(reason::INVALID_CONFIG), &[Rejected], reason::INVALID_CONFIG),
    (Loading, |it| it.load().hear(News::Inspected(stranding())), &[Rejected], reason::STRANDS_OBJECTS),
    (Loading, |it| it.abort(), &[Aborted], reason::ABORTED),
    (Loading, |it| it.install("v3"), &[Superseded, Loading], ""),

    (Rehearsing, |it| it.rehearse(tally()), &[Progressing], ""),
    (Rehearsing, |it| { it.state.status.active = None; it.rehearse(Tally { failing: one("a"), ..tally() }) }, &[Promoted], ""),
    (Rehearsing, |it| it.rehearse(Tally { unknown: at_risk(&["a"]), ..tally() }), &[Progressing], ""),
    (Rehearsing, |it| it.rehearse(Tally { unknown: at_risk(&["a"]), ..Tally::default() }), &[Held], reason::NEEDS_APPROVAL),
    (Rehearsing, |it| it.wait(100_000).hear(News::Rehearsed(Err(problem(reason::UNAVAILABLE)))), &[Rejected], reason::UNAVAILABLE),
    (Rehearsing, |it| it.rehearse(losing(&["a"])), &[Held], reason::NEEDS_APPROVAL),
    (Rehearsing, |it| it.rehearse(Tally::new(one("a"))), &[Held], reason::NEEDS_APPROVAL),
    (Rehearsing, |it| it.rehearse(Tally { failing: one("a"), ..losing(&["b"]) }), &[Rejected], reason::NEWLY_FAILING),
    (Rehearsing, |it| it.hear(News::Rehearsed(Err(problem(reason::UNAVAILABLE)))), &[], reason::UNAVAILABLE),
    (Rehearsing, |it| it.restart().fail_load(reason::NOT_FOUND), &[Rejected], reason::NOT_FOUND),
    (Rehearsing, |it| it.abort(), &[Aborted], reason::ABORTED),
    (Rehearsing, |it| it.install("v1"), &[Superseded], ""),

    (Held, |it| it.wait(100_000), &[], reason::NEEDS_APPROVAL),
    (Held, |it| it.approve().rehearse(losing(&["a"])), &[Rehearsing, Progressing], ""),
    (Held, |it| it.approve().rehearse(Tally { failing: one("a"), ..tally() }), &[Rehearsing, Rejected], reason::NEWLY_FAILING),
    (Held, |it| it.approve().rehearse(losing(&["a", "b"])), &[Rehearsing, Held], reason::NEEDS_APPROVAL),
    (Held, |it| it.restart().fail_load(reason::NOT_FOUND), &[Rejected], reason::NOT_FOUND),
    (Held, |it| it.abort(), &[Aborted], reason::ABORTED),
    (Held, |it| it.install("v3"), &[Superseded, Loading], ""),

    (Progressing, |it| it.pass_step().pass_step().pass_step(), &[Promoted], ""),
    (Progressing, |it| it.fail_step(), &[RolledBack], reason::STEP_FAILED),
    (Progressing, |it| it.wait(100_000).linger(), &[RolledBack], reason::STEP_TIMED_OUT),
    (Progressing, |it| it.restart().fail_load(reason::NOT_FOUND), &[RolledBack], reason::NOT_FOUND),
    (Progressing, |it| it.lose_in_step().approve().lose_in_step(), &[Held, Progressing], ""),
    (Progressing, |it| it.lose_in_step().restart().fail_load(reason::NOT_FOUND), &[Held, RolledBack], reason::NOT_FOUND),
    (Progressing, |it| it.abort(), &[Aborted], reason::ABORTED),
    (Progressing, |it| it.install("v3"), &[Superseded, Loading], ""),

    (Promoted, |it| it.abort().retry().restart(), &[], ""),
    (Promoted, |it| it.install("v1"), &[Loading], ""),
    (Rejected, |it| it.wait(1).load(), &[Loading], ""),
    (Rejected, |it| it.retry(), &[Loading], ""),
    (RolledBack, |it| it.wait(100_000).restart().install("v2"), &[], reason::STEP_FAILED),
    (RolledBack, |it| it.retry(), &[Loading], ""),
    (Aborted, |it| it.wait(100_000).restart(), &[], reason::ABORTED),
    (Aborted, |it| it.retry(), &[Loading], ""),
    (Superseded, |it| it.install("v2"), &[Loading], ""),
];

#[test]
fn each_transition_enters_its_phases_and_only_a_promotion_changes_what_serves() {
    for (row, (from, event, phases, reason)) in TRANSITIONS.iter().enumerate() {
        let mut plugin = Plugin::at(*from);
        event(&mut plugin);
        assert_eq!((&*plugin.entered, plugin.reason()), (*phases, *reason), "row {row}, from {from:?}");
        let is_promoted = *from == Promoted || phases.contains(&Promoted);
        assert_eq!(plugin.serving(), if is_promoted { "v2" } else { "v1" }, "row {row}");
    }
}

/// Whatever can happen next, given what the driver was asked to do.
fn possible(task: Task) -> Vec<Event> {
    let mut events: Vec<Event> = vec![
        |it| it.approve(),
        |it| it.abort(),
        |it| it.retry(),
        |it| it.restart(),
        |it| it.wait(100_000),
        |it| it.install("v1"),
        |it| it.install("v3"),
    ];
    let answers: &[Event] = match task {
        Task::Idle => &[],
        Task::Load { .. } | Task::RestoreCanary { .. } => &[|it| it.load(), |it| it.fail_load(reason::NOT_FOUND)],
        Task::Inspect => {
            &[|it| it.inspect(), |it| it.immediately().inspect(), |it| it.hear(News::Inspected(stranding()))]
        }
        Task::Rehearse => &[
            |it| it.rehearse(Tally::default()),
            |it| it.rehearse(losing(&["a"])),
            |it| it.rehearse(Tally { failing: one("a"), ..tally() }),
        ],
        Task::Survey => &[|it| it.pass_step(), |it| it.fail_step(), |it| it.lose_in_step(), |it| it.linger()],
        Task::StartStep { .. } => &[|it| it.hear(News::StepDue { fallen: Vec::new() })],
    };
    events.extend(answers);
    events
}

#[test]
fn the_table_has_every_transition_that_can_happen() {
    fn pairs(from: Phase, entered: &[Phase]) -> impl Iterator<Item = String> {
        [from].into_iter().chain(entered.to_vec()).zip(entered).map(|(from, to)| format!("{from:?} to {to:?}"))
    }
    fn explore(plugin: &Plugin, depth: u32, found: &mut BTreeSet<String>) {
        for event in possible(plugin.task) {
            let mut after = Plugin { entered: Vec::new(), ..plugin.clone() };
            found.extend(pairs(plugin.rollout().phase, &event(&mut after).entered));
            if depth > 1 {
                explore(&after, depth - 1, found);
            }
        }
    }
    let mut found = BTreeSet::new();
    for start in Phase::ALL.map(Plugin::at).into_iter().chain([Plugin::new()]) {
        explore(&start, 3, &mut found);
    }
    assert_eq!(found, TRANSITIONS.iter().flat_map(|(from, _, phases, _)| pairs(*from, phases)).collect());
}

#[test]
fn a_step_starts_only_when_the_one_before_has_passed() {
    let mut plugin = Plugin::at(Progressing);
    let reached: Vec<_> = plugin.rollout().canary.iter().flat_map(|it| &it.steps).map(|step| step.parents).collect();
    assert_eq!((reached, plugin.step()), (vec![1, 5, 10], 1));
    assert_eq!((plugin.linger().step(), plugin.task), (1, Task::Survey));
    assert_eq!(plugin.wait(7).pass_step().step(), 2);
    assert_eq!(plugin.rollout().canary.as_ref().unwrap().steps[1].started_at.as_ref().unwrap().0, plugin.now.time);
}

#[test]
fn a_step_has_its_whole_time_again_after_a_restart_a_suspension_or_a_hold() {
    let interruptions: [Event; 3] =
        [|it| it.restart().load(), |it| it.hear(News::Suspended), |it| it.lose_in_step().approve()];
    for interrupt in interruptions {
        let mut plugin = Plugin::at(Progressing);
        let timeout = plugin.request.policy.step_timeout_seconds.into();
        interrupt(plugin.wait(timeout));
        assert_eq!((plugin.wait(timeout).linger().rollout().phase, plugin.step()), (Progressing, 1));
        assert_eq!(plugin.wait(1).linger().rollout().phase, RolledBack);
    }
}

#[test]
fn an_immediate_swap_is_promoted_even_if_parents_stay_unready() {
    let mut plugin = Plugin::at(Loading);
    plugin.immediately().load().inspect().pass_step().wait(100_000).linger();
    assert_eq!((&*plugin.entered, plugin.serving()), (&[Progressing, Promoted][..], "v2"));
}

#[test]
fn an_approval_counts_only_for_the_rollout_that_it_names() {
    let mut plugin = Plugin::at(Held);
    plugin.approve().abort().retry().load().inspect().rehearse(losing(&["a"]));
    assert_eq!((plugin.rollout().phase, plugin.rollout().number), (Held, 3));
}

#[test]
fn an_approval_covers_the_losses_that_were_shown_and_no_others() {
    let mut plugin = Plugin::at(Held);
    plugin.restart().load().approve().rehearse(losing(&["a"])).pass_step().restart().load().lose_in_step();
    assert_eq!(plugin.rollout().phase, Progressing);

    plugin.survey(Survey { at_risk: at_risk(&["a", "b"]), ..Survey::default() }).wait(1);
    assert_eq!(plugin.rollout().phase, Held);
    assert_eq!(plugin.state.status.held.as_ref().unwrap().examples, ["b loses its disk"]);
    assert_eq!(plugin.approve().rollout().phase, Progressing);
}

#[test]
fn an_id_that_was_given_before_the_losses_were_shown_approves_nothing() {
    let mut plugin = Plugin::at(Rehearsing);
    assert_eq!(plugin.approve().rehearse(losing(&["a"])).wait(1).rollout().phase, Held);
}

#[test]
fn a_token_approves_exactly_its_losses_and_only_from_the_module_that_served_then() {
    let token = |serving, names| token(serving, at_risk(names).0.keys().map(String::as_str));
    for (given, expected) in [
        (format!("other, {}", token(1, &["a", "b"])), Progressing),
        (token(1, &["a"]), Held),
        (token(1, &["a", "b", "c"]), Held),
        (token(0, &["a", "b"]), Held),
    ] {
        let mut plugin = Plugin::at(Rehearsing);
        plugin.request.approve = Some(given);
        assert_eq!(plugin.rehearse(losing(&["a", "b"])).wait(1).rollout().phase, expected);
    }
}

#[test]
fn a_loss_that_shows_after_the_promotion_is_held_until_it_is_approved() {
    let mut plugin = Plugin::at(Promoted);
    plugin.hear(News::Withheld(at_risk(&["a"])));
    assert!(plugin.state.status.held.is_some() && plugin.state.approved().is_empty());
    plugin.approve().hear(News::Withheld(at_risk(&["a"])));
    assert!(plugin.state.status.held.is_none() && plugin.state.approved().len() == 1);
}

#[test]
fn each_step_that_changed_a_workload_soaks_for_30_unbroken_seconds() {
    let soaking: Event = |it| it.survey(Survey { needs_soak: true, ..Survey::default() });
    let mut plugin = Plugin::at(Progressing);
    for step in 1..=3 {
        soaking(soaking(&mut plugin).wait(20).linger());
        soaking(plugin.wait(29));
        assert_eq!((plugin.task, plugin.step(), plugin.reason()), (Task::Survey, step, reason::SOAKING));
        if soaking(plugin.wait(1)).task != Task::Idle {
            plugin.hear(News::StepDue { fallen: Vec::new() });
        }
    }
    assert_eq!(plugin.rollout().phase, Promoted);
}

#[test]
fn a_pause_lasts_until_its_own_step_is_named_and_still_watches_the_parents() {
    let mut plugin = Plugin::at(Progressing);
    plugin.request.policy.pause = true;
    plugin.pass_step().wait(100_000).pass_step().linger().pass_step();
    assert_eq!((plugin.step(), plugin.reason()), (1, reason::PAUSED));
    plugin.request.resume = Some(format!("{}/1", plugin.rollout().id));
    plugin.pass_step().pass_step();
    assert_eq!((plugin.step(), plugin.reason()), (2, reason::PAUSED));
    assert_eq!(plugin.fail_step().rollout().phase, RolledBack);
}

#[test]
fn the_note_for_an_immediate_swap_holds_for_that_swap_alone() {
    for history_limit in [1, 10] {
        let mut plugin = Plugin::at(Loading);
        plugin.request.policy.history_limit = history_limit;
        let (revision, now) = (plugin.request.revision.clone(), plugin.now.time);
        for note in [immediate::after_rollout(&revision, 1), immediate::printed_at(&revision, now)] {
            let mut plugin = plugin.clone();
            plugin.request.immediate = Some(note);
            assert_eq!(plugin.wait(1).load().inspect().pass_step().pass_step().entered, [Progressing, Promoted]);
            plugin.install("v3").load().inspect().rehearse(Tally::default()).pass_step().pass_step();
            assert_eq!(plugin.serving(), "v3");
            plugin.install("bad").fail_load(reason::INVALID_CONFIG);
            assert_eq!(plugin.install("v2").load().inspect().rollout().phase, Rehearsing);

            // As if the Plugin had been deleted, and applied again.
            plugin.state = State::default();
            assert_eq!(plugin.wait(1).load().inspect().rollout().phase, Rehearsing);
        }
    }
}

#[test]
fn a_note_for_an_immediate_swap_overtakes_the_checks_of_the_same_revision() {
    for phase in [Loading, Rehearsing, Held, Progressing] {
        let mut plugin = Plugin::at(phase);
        plugin.request.immediate = Some(immediate::after_rollout(&plugin.request.revision, 2));
        assert_eq!(plugin.wait(0).load().inspect().wait(0).entered, [Superseded, Loading, Progressing]);
    }
}

#[test]
fn a_failed_revision_is_tried_again_once_the_spec_has_been_away_from_it() {
    for phase in [RolledBack, Aborted] {
        let mut plugin = Plugin::at(phase);
        assert_eq!(plugin.install("v2").entered, []);
        assert_eq!(plugin.install("v1").restart().install("v2").entered, [Loading]);
    }
}

#[test]
fn putting_back_the_serving_rights_does_not_retry_a_module_that_asked_for_fewer() {
    let mut plugin = Plugin::at(Aborted);
    let wide = Some(Grants { cross_namespace: true, ..Grants::default() });
    plugin.state.status.active.as_mut().unwrap().grants = wide.clone();
    plugin.request.revision.grants = wide;
    assert_eq!(plugin.wait(0).entered, []);
}

#[test]
fn a_right_is_revoked_though_parents_then_fail_but_not_if_they_lose_something() {
    for (tally, expected) in [(Tally { failing: one("a"), ..tally() }, Promoted), (losing(&["a"]), Held)] {
        let mut plugin = Plugin::at(Promoted);
        plugin.request.revision.grants = Some(Default::default());
        assert_eq!(plugin.wait(0).load().inspect().rehearse(tally).entered, [Loading, Rehearsing, expected]);
    }
}

#[test]
fn after_a_restart_a_canary_is_restored_first_and_an_approval_waits_for_the_load() {
    assert!(matches!(Plugin::at(Progressing).restart().task, Task::RestoreCanary { .. }));
    let mut plugin = Plugin::at(Held);
    assert_eq!(plugin.restart().approve().rollout().phase, Held);
    assert_eq!(plugin.load().wait(0).rollout().phase, Rehearsing);
}

#[test]
fn a_failed_load_is_tried_again_with_backoff_if_it_may_pass_and_otherwise_after_an_edit() {
    let mut plugin = Plugin::at(Rejected);
    for _ in 0..10 {
        assert_eq!(plugin.task, Task::Idle);
        plugin.wait(30).fail_load(reason::MODULE_UNAVAILABLE);
    }
    assert_eq!((plugin.wait(29).task, plugin.rollout().number), (Task::Idle, 2));
    assert!(matches!(plugin.hear(News::RetryNow).task, Task::Load { .. }));

    let mut plugin = Plugin::at(Loading);
    assert_eq!(plugin.fail_load(reason::INVALID_CONFIG).wait(100_000).task, Task::Idle);
    assert!(matches!(plugin.install("v2").task, Task::Load { .. }));
}

#[test]
fn a_candidate_that_was_tried_and_rejected_is_not_loaded_again() {
    let mut plugin = Plugin::at(Rehearsing);
    plugin.rehearse(Tally { failing: one("a"), ..tally() });
    assert_eq!(plugin.wait(100_000).restart().install("v2").task, Task::Idle);
}

#[test]
fn a_canary_waits_for_the_parents_that_an_undone_one_left_unready() {
    let mut plugin = Plugin::at(RolledBack);
    let began = plugin.now.time;
    plugin.wait(1).install("v3").load().inspect().rehearse(tally()).survey(Survey::default());
    assert_eq!(plugin.task, Task::StartStep { fallen_since: Some(began) });
    plugin.hear(News::StepDue { fallen: one("a") });
    assert_eq!((plugin.step(), plugin.reason()), (0, reason::WAITING));
    assert_eq!(plugin.wait(100_000).survey(Survey::default()).task, Task::StartStep { fallen_since: None });
}

#[test]
fn a_module_is_released_when_it_is_replaced_or_leaves_the_history() {
    let mut plugin = Plugin::at(Promoted);
    assert_eq!(plugin.released, ["v1"]);
    plugin.request.policy.history_limit = 2;
    plugin.install("v3").abort().install("v4").abort();
    let kept: Vec<_> = plugin.state.status.history.iter().map(|past| &*past.revision.module.digest).collect();
    assert_eq!((kept, &plugin.released[1..]), (vec!["v4", "v3"], &["v1", "v2"].map(String::from)[..]));
}
