//! From saving a file to its effect on the cluster, in `rehook dev` on each language's template.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, ensure};

use crate::{
    Options,
    api::Api,
    figures::{Figures, Measure},
    process::Process,
};

/// Each source has a greeting that ends in `!`, and then in this quote.
const LANGUAGES: [(&str, &str, char); 4] = [
    ("Rust", "src/lib.rs", '"'),
    ("Go", "main.go", '"'),
    ("TypeScript", "src/index.ts", '`'),
    ("Python", "plugin.py", '"'),
];
const FIRST_BUILD: Duration = Duration::from_secs(900);

pub async fn measure(options: &Options, figures: &mut Figures) -> Result<()> {
    for (language, source, quote) in LANGUAGES {
        let (project, log) =
            (options.out.join(format!("projects/in-{}", language.to_lowercase())), options.out.join("dev.log"));
        let rehook = |verb: &str| {
            let mut command = Command::new(&options.rehook);
            command.arg(verb).arg(&project).arg("--cache-dir").arg(options.out.join("cache")).stdin(Stdio::null());
            command
        };
        if !project.exists() {
            let made = rehook("new").args(["--lang", &language.to_lowercase()]).output()?;
            ensure!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        }
        let dev = Process::start(&mut rehook("dev"), &log)?;
        until(async || Ok(idle_count(&log)? == 1)).await?;
        let (api, source) = (Api::new(&project.join(".rehook/kubeconfig")).await?, project.join(source));
        let path = "/api/v1/namespaces/default/configmaps/hello";
        let shows = async |text: &str| api.get(path).await.is_ok_and(|it| it["data"].to_string().contains(text));
        until(async || Ok(shows("Hello").await)).await?;

        let (before, began) = (dev.cpu_seconds()?, Instant::now());
        // No cache may have seen this source.
        let mark = format!("{}!", SystemTime::UNIX_EPOCH.elapsed()?.as_millis());
        fs::write(&source, fs::read_to_string(&source)?.replacen(&format!("!{quote}"), &format!("{mark}{quote}"), 1))?;
        until(async || Ok(shows(&mark).await)).await?;
        figures.add(Measure::SaveSeconds, language, began.elapsed().as_secs_f64());
        figures.add(Measure::SaveCpuSeconds, language, dev.cpu_seconds()? - before);
        dev.stop()?;
    }
    Ok(())
}

fn idle_count(log: &Path) -> Result<usize> {
    let printed = fs::read_to_string(log)?;
    ensure!(!printed.contains("error: "), "{printed}");
    Ok(printed.matches("Waiting for a save").count())
}

async fn until(holds: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds().await? {
        ensure!(began.elapsed() < FIRST_BUILD, "`rehook dev` has stalled; see dev.log");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}
