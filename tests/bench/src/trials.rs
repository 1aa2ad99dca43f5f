//! The measurements that need a control plane. Each contender gets a fresh one each time.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use serde_json::json;

use crate::{
    Options, Part,
    api::Fleet,
    arena::{Arena, converged},
    contender::Contender,
    end_state::EndState,
    figures::{Figures, Measure, quantile},
    process::Process,
};

const AT_REST: Duration = Duration::from_secs(10);

struct Converged<'a> {
    arena: Arena<'a>,
    process: Process,
    seconds: f64,
    cpu_seconds: f64,
    peak_mib: f64,
    requests: usize,
}

/// From the start of the process, with all parents waiting.
async fn converge<'a>(
    options: &'a Options,
    contender: Contender,
    guest: &'static str,
    parents: u32,
) -> Result<Converged<'a>> {
    eprintln!("{}: {parents} parents", contender.name());
    let (arena, fleet) = (Arena { guest, ..Arena::start(options).await? }, Fleet::main());
    contender.install(&arena, std::slice::from_ref(&fleet))?;
    arena.add_parents(&fleet, parents).await?;
    let (mark, changes) = (arena.rest().await?, arena.admin.changes(&fleet.parents()).await?);

    let began = Instant::now();
    let process = contender.start(&arena, &fleet)?;
    converged(changes, parents).await?;
    let seconds = began.elapsed().as_secs_f64();
    arena.rest().await?;
    let (cpu_seconds, peak_mib) = (process.cpu_seconds()?, process.peak_mib()?);
    Ok(Converged { requests: arena.requests_since(mark)?.all, arena, process, seconds, cpu_seconds, peak_mib })
}

pub async fn fleet(options: &Options, part: Part, repeat: usize, figures: &mut Figures) -> Result<()> {
    let (fleet, mut first) = (Fleet::main(), None);
    // Each repeat starts with another, so that a drift in the machine's speed favours none.
    let order = Contender::ALL.into_iter().cycle().skip(repeat).take(Contender::ALL.len());
    for contender in order.filter(|it| options.includes(*it)) {
        let guest = if contender == Contender::GoGuest { "webapp-go.wasm" } else { "webapp.wasm" };
        let Converged { arena, process, seconds, cpu_seconds, peak_mib, requests } =
            converge(options, contender, guest, options.parents).await?;
        let mut note = |measure, value| figures.add(measure, contender.name(), value);
        note(Measure::ConvergeSeconds, seconds);
        note(Measure::CpuSeconds, cpu_seconds);
        note(Measure::PeakMib, peak_mib);
        note(Measure::RequestsEach, requests as f64 / f64::from(options.parents));
        let end = EndState::of(&arena, &fleet, options.parents).await?;
        first.as_ref().map_or(Ok(()), |first| end.check_equals(first)).context(contender.name())?;
        first.get_or_insert(end);
        if part == Part::Converge || !matches!(contender, Contender::Operator | Contender::Rehook) {
            continue;
        }

        let mark = arena.rest().await?;
        tokio::time::sleep(AT_REST).await;
        process.stop()?;
        let process = contender.start(&arena, &fleet)?;
        // A probe would be a write, so the restart's work is judged by its requests alone.
        arena.rest().await?;
        tokio::time::sleep(AT_REST).await;
        note(Measure::WritesAtRestAndRestart, arena.requests_since(mark)?.writes as f64);
        let quiet = time_edits(&arena, 0, || false).await?;
        note(Measure::EditP50Millis, quantile(&quiet, 0.5));
        note(Measure::EditP99Millis, quantile(&quiet, 0.99));

        if contender == Contender::Rehook {
            let (rehearsal, seconds, writes) = swap(&arena, &process, options.parents).await?;
            note(Measure::RehearsalSeconds, rehearsal);
            note(Measure::SwapSeconds, seconds);
            note(Measure::WritesOnSwap, writes as f64);
            note(Measure::BusyEditP99Millis, quantile(&time_edits_beside_backlog(&arena).await?, 0.99));
        }
    }
    Ok(())
}

/// In milliseconds, one edit after another, until there are enough or `is_over`.
async fn time_edits(arena: &Arena<'_>, first: u32, mut is_over: impl FnMut() -> bool) -> Result<Vec<f64>> {
    let (fleet, mut times) = (Fleet::main(), Vec::new());
    let mut changes = arena.admin.changes(&fleet.children()[2]).await?;
    for edit in (first..first + arena.options.edits).take_while(|_| !is_over()) {
        times.push(arena.time_edit(&fleet, &mut changes, edit).await?.as_secs_f64() * 1000.0);
    }
    ensure!(!times.is_empty(), "the backlog was gone before the first edit; use more parents");
    Ok(times)
}

async fn time_edits_beside_backlog(arena: &Arena<'_>) -> Result<Vec<f64>> {
    let (other, options) = (Fleet::other(0), arena.options);
    let install = || arena.rehook(&["install", &arena.module(&other, 0)?, "--name", &other.name, "--yes"]);
    // The CRD outlives its plugin, so that the backlog can build up.
    install()?;
    arena.rehook(&["uninstall", &other.name, "--yes"])?;
    arena.add_parents(&other, options.parents).await?;
    let mut backlog = tokio::spawn(converged(arena.admin.changes(&other.parents()).await?, options.parents));
    let begun = converged(arena.admin.changes(&other.parents()).await?, 1);
    let manifest = arena.cluster.folder().join("backlog.yaml");
    std::fs::write(&manifest, arena.rehook(&["manifest", &arena.module(&other, 0)?, "--name", &other.name])?)?;
    arena.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", &manifest.display().to_string()])?;
    begun.await?;
    let times = time_edits(arena, options.edits, || backlog.is_finished()).await?;
    (&mut backlog).now_or_never().transpose()?.transpose()?;
    backlog.abort();
    Ok(times)
}

/// From naming a compiled module with the same output to the end of its rehearsal and to its promotion, and the writes that it costs.
async fn swap(arena: &Arena<'_>, host: &Process, parents: u32) -> Result<(f64, f64, usize)> {
    const PLUGINS: &str = "/apis/rehook.dev/v1alpha1/plugins";
    let (fleet, mark) = (Fleet::main(), arena.rest().await?);
    let plugin = format!("{PLUGINS}/{}", fleet.name);
    let digest = arena.admin.get(&plugin).await?["status"]["activeDigest"].take();
    // This stores and compiles a twin. The way back is timed, and is rehearsed as any swap is.
    arena.rehook(&["install", &arena.module(&fleet, 1)?, "--name", &fleet.name, "--yes", "--timeout=1800"])?;
    host.cpu_seconds_once_idle().await?;

    let began = Instant::now();
    arena.admin.patch(&plugin, &json!({ "spec": { "module": { "digest": digest } } })).await?;
    let mut rehearsed = None;
    loop {
        let status = arena.admin.get(&plugin).await?["status"].take();
        let rollout = &status["rollout"];
        if rollout["candidate"]["module"]["digest"] == digest && rollout["rehearsal"].is_object() {
            ensure!(rollout["rehearsal"]["unchanged"] == parents, "it found {}", rollout["rehearsal"]);
            rehearsed.get_or_insert(began.elapsed().as_secs_f64());
        }
        if status["activeDigest"] == digest {
            break;
        }
        ensure!(began.elapsed() < crate::arena::PATIENCE * 10, "the swap was not promoted");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let seconds = began.elapsed().as_secs_f64();
    arena.rest().await?;
    Ok((rehearsed.context("the swap was not rehearsed")?, seconds, arena.requests_since(mark)?.writes))
}

/// Many kinds with one parent each: as plugins of one host, and as a process for each.
pub async fn density(options: &Options, figures: &mut Figures) -> Result<()> {
    let fleets: Vec<Fleet> = (0..options.plugins).map(Fleet::other).collect();
    for contender in [Contender::Operator, Contender::Rehook].into_iter().filter(|it| options.includes(*it)) {
        eprintln!("{}: {} kinds", contender.name(), fleets.len());
        let (arena, mut waits) = (Arena::start(options).await?, Vec::new());
        contender.install(&arena, &fleets)?;
        for fleet in &fleets {
            arena.add_parents(fleet, 1).await?;
            waits.push(converged(arena.admin.changes(&fleet.parents()).await?, 1));
        }
        let served = if contender == Contender::Rehook { &fleets[..1] } else { &fleets[..] };
        let processes: Vec<Process> =
            served.iter().map(|fleet| contender.start(&arena, fleet)).collect::<Result<_>>()?;
        futures::future::try_join_all(waits).await?;
        arena.rest().await?;
        let sum = |gauge: fn(&Process) -> Result<f64>| processes.iter().map(gauge).sum::<Result<f64>>();
        figures.add(Measure::DensePrivateMib, contender.name(), sum(Process::private_mib)?);
        figures.add(Measure::DenseResidentMib, contender.name(), sum(Process::resident_mib)?);
    }
    Ok(())
}

pub async fn scale(options: &Options, figures: &mut Figures) -> Result<()> {
    let Converged { seconds, cpu_seconds, peak_mib, .. } =
        converge(options, Contender::Rehook, "webapp.wasm", options.parents * 10).await?;
    let mut note = |measure, value| figures.add(measure, Contender::Rehook.name(), value);
    note(Measure::TenfoldSeconds, seconds);
    note(Measure::TenfoldCpuSeconds, cpu_seconds);
    note(Measure::TenfoldPeakMib, peak_mib);
    Ok(())
}

pub async fn huge(options: &Options, figures: &mut Figures) -> Result<()> {
    let (fleet, parents) = (Fleet::main(), options.parents * 50);
    let Converged { arena, process, seconds, cpu_seconds, peak_mib, .. } =
        converge(options, Contender::Rehook, "webapp-light.wasm", parents).await?;
    let mut note = |measure, value| figures.add(measure, Contender::Rehook.name(), value);
    note(Measure::HugeSeconds, seconds);
    note(Measure::HugeCpuSeconds, cpu_seconds);
    note(Measure::HugePeakMib, peak_mib);

    process.stop()?;
    let last = format!("{}/app-{}", fleet.parents(), parents - 1);
    arena.admin.patch(&last, &json!({ "spec": { "config": { "EDITED": "yes" } } })).await?;
    let (changes, began) = (arena.admin.changes(&fleet.parents()).await?, Instant::now());
    let process = Contender::Rehook.start(&arena, &fleet)?;
    converged(changes, 1).await?;
    note(Measure::HugeResumeSeconds, began.elapsed().as_secs_f64());
    process.cpu_seconds_once_idle().await?;
    note(Measure::HugeRecheckSeconds, began.elapsed().as_secs_f64());
    let (rehearsal, seconds, _) = swap(&arena, &process, parents).await?;
    note(Measure::HugeRehearsalSeconds, rehearsal);
    note(Measure::HugeSwapSeconds, seconds);
    note(Measure::HugeSwapPeakMib, process.peak_mib()?);
    Ok(())
}
