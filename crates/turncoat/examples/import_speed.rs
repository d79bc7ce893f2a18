//! Times the import of a Claude Code project with many subagents: `import_speed [FILES]`, 500 by default.

use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use turncoat::Team;
use turncoat::check::check;
use turncoat::import::project::find;

const RUNS: usize = 5;
const TOOLS: [&str; 4] =
    ["tools: Read, Grep, Glob\n", "tools: Read, Edit, Bash(git:*), mcp__desk__close\n", "disallowedTools: Write\n", ""];

fn main() -> Result<(), Box<dyn Error>> {
    let count = env::args().nth(1).map_or(Ok(500), |count| count.parse::<usize>())?;
    let project = tempfile::tempdir()?;
    let folder = project.path().join(".claude/agents");
    fs::create_dir_all(&folder)?;
    let body = "You look after one part of the shop, and report what you changed and why.\n\n".repeat(80);
    for (number, tools) in TOOLS.iter().cycle().take(count).enumerate() {
        // As in most real files, the description isn't strict YAML.
        let about = "Use it for the shop. <example>Context: a bug. user: 'Fix it'</example> ".repeat(8);
        let text = format!("---\nname: helper-{number}\ndescription: {about}\n{tools}model: sonnet\n---\n{body}");
        fs::write(folder.join(format!("{number}.md")), text)?;
    }
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..RUNS {
        let start = Instant::now();
        let text = find(project.path())?.first().ok_or("no project was found")?.read()?.write().text;
        times[0].push(start.elapsed());
        let team = Team::load(&text)?;
        times[1].push(start.elapsed());
        std::hint::black_box(check(&team, 1));
        times[2].push(start.elapsed());
    }
    for (what, mut times) in ["imported", "and loaded", "and checked"].into_iter().zip(times) {
        times.sort();
        println!("{count} files {what}: {:.1?} (median of {RUNS})", times[RUNS / 2]);
    }
    Ok(())
}
