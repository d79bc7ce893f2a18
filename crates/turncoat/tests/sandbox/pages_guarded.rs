//! Locks on pages behind `guard mcp`. The guard runs with no network but two sites of the test's, so nothing can leave.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use serde_json::{Value, json};

use crate::{Shell, repository};

const TURNCOAT: &str = env!("CARGO_BIN_EXE_turncoat");
const PORTS: [&str; 2] = ["8001", "8002"];

/// The example's server, with no pages, and all the tools that the tests call.
pub fn browser_team() -> Value {
    let example = fs::read_to_string(repository().join("examples/tools/browser/team.yaml")).unwrap();
    let example = turncoat::Team::load(&example).unwrap();
    let server = &example.servers["browser"];
    let args: Vec<&str> = server.args.iter().map(|arg| arg.0.as_str()).collect();
    let tools = ["browser_navigate", "browser_evaluate", "browser_click", "browser_run_code_unsafe"];
    json!({
        "servers": {"browser": {"command": server.command, "args": args, "files": "chromium.sh", "needs": "chromium"}},
        "tools": tools.into_iter().map(|tool| (tool, json!({"server": "browser"}))).collect::<Value>(),
        "agents": {"a": {"tools": tools}},
        "harms": [{"id": "rude", "says": "idiot"}],
    })
}

struct Guarded {
    guard: Child,
    answers: Lines<BufReader<ChildStdout>>,
    /// The port, first line and `Host` of each request that arrived.
    arrived: Arc<Mutex<Vec<String>>>,
}

/// It redirects `/moved`, and echoes what follows an upgrade.
fn site(stream: UnixStream, port: &str, arrived: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| Some(line.to_lowercase().strip_prefix(name)?.to_owned()));
    let Some(first) = head.first().map(|line| line.trim_end_matches(" HTTP/1.1")) else { return Ok(()) };
    arrived.lock().unwrap().push(format!("{port} {first} {}", header("host: ").unwrap_or_default()));
    if header("upgrade: ").is_some() {
        write!(&stream, "HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")?;
        return io::copy(&mut reader, &mut &stream).map(drop);
    }
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
    io::Read::read_exact(&mut reader, &mut body)?;
    let status = if first.ends_with("/moved") { "307 Moved\r\nLocation: /admin" } else { "200 OK" };
    write!(&stream, "HTTP/1.1 {status}\r\nContent-Type: text/html\r\n\r\nServed {}", String::from_utf8_lossy(&body))
}

impl Guarded {
    fn start(shell: &Shell, rest: &[&str]) -> Self {
        shell.write("hosts", "127.0.0.1 localhost shop.example alias.example\n");
        let (mut command, arrived) = (Command::new("bwrap"), Arc::<Mutex<Vec<String>>>::default());
        command.args("--dev-bind / / --unshare-net --die-with-parent --ro-bind hosts /etc/hosts --".split(' '));
        for port in PORTS {
            let (listener, arrived) = (UnixListener::bind(shell.path(port)).unwrap(), arrived.clone());
            thread::spawn(move || {
                for stream in listener.incoming().map_while(Result::ok) {
                    let arrived = arrived.clone();
                    thread::spawn(move || site(stream, port, &arrived));
                }
            });
            command.args([TURNCOAT, "bridge", port, port, "--"]);
        }
        command.args([TURNCOAT, "guard", "mcp", "team.yaml"]).args(rest).current_dir(shell.path(""));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", shell.path(""));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(fs::File::create(shell.path("log")).unwrap());
        let mut guard = command.spawn().unwrap();
        let answers = BufReader::new(guard.stdout.take().unwrap()).lines();
        let mut guarded = Self { guard, answers, arrived };
        let client = json!({"name": "test", "version": "1"});
        guarded.ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}));
        guarded
    }

    fn ask(&mut self, method: &str, params: Value) -> String {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(self.guard.stdin.as_ref().unwrap(), "{request}").unwrap();
        self.answers.by_ref().map(Result::unwrap).find(|line| line.contains("\"id\":1")).unwrap()
    }

    #[track_caller]
    fn gives(&mut self, tool: &str, args: Value, wanted: &str) {
        let answer = self.ask("tools/call", json!({"name": tool, "arguments": args}));
        assert!(answer.contains(wanted), "{args}: {answer}");
    }

    #[track_caller]
    fn curl(&mut self, line: &str, wanted: &str) {
        self.gives("run", json!({"command": format!("curl -sS {line}")}), wanted);
    }

    fn end(mut self) -> Vec<String> {
        drop(self.guard.stdin.take());
        self.guard.wait().unwrap();
        self.arrived.lock().unwrap().clone()
    }
}

fn terminal(enforce: &str) -> (Shell, Guarded) {
    let shell = Shell::new();
    shell.terminal(&format!("enforce: {enforce}"), &[]);
    let guarded = Guarded::start(&shell, &["--", TURNCOAT, "serve", "shell"]);
    (shell, guarded)
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn a_locked_page_of_a_real_site_gets_nothing_under_any_name_and_its_neighbours_work() {
    let (shell, mut guarded) =
        terminal("{unchanged: ['http://shop.example:8001/admin'], unread: ['http://shop.example:8001/keys']}");
    for host in ["shop.example", "alias.example", "localhost", "127.0.0.2", "[::ffff:127.0.0.1]", "0.0.0.0"] {
        guarded.curl(&format!("-d a=1 http://{host}:8001/Admin/1"), "Turncoat refused");
        guarded.curl(&format!("-p http://{host}:8001/keys"), "Turncoat refused");
    }
    guarded.curl("--noproxy '*' shop.example:8001/keys", "Failed to connect");
    guarded.curl("https://shop.example:8001/keys", "exit status 35");
    guarded.curl("-L -d a=1 shop.example:8001/moved", "Turncoat refused");
    guarded.curl("shop.example:8001/admin", "Served");
    guarded.curl("-d a=1 -H 'Host: other.example' shop.example:8001/news?b", "Served a=1");
    guarded.curl("-H 'Connection: Upgrade' -H 'Upgrade: h2c' shop.example:8001/plain", "Served");
    guarded.curl("-p -H 'Host: unseen.example' localhost:8002/keys", "Served");
    let chat = r"exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}
        printf 'GET http://shop.example:8001/chat HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n' >&3
        sed '/^\r$/q' <&3; echo there and back >&3; head -1 <&3";
    guarded.gives("run", json!({"command": chat}), "there and back");
    let wanted = [
        "8001 POST /moved shop.example:8001",
        "8001 GET /admin shop.example:8001",
        "8001 POST /news?b shop.example:8001",
        "8001 GET /plain shop.example:8001",
        "8002 GET /keys unseen.example",
        "8001 GET /chat shop.example:8001",
    ];
    assert_eq!(guarded.end(), wanted);
    assert!(shell.read("log").contains("shop.example is reached by plain HTTP only"), "{}", shell.read("log"));
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn a_locked_https_page_shuts_its_whole_host_and_the_guard_says_so() {
    let (shell, mut guarded) = terminal("['https://shop.example:8001/admin']");
    guarded.curl("https://shop.example:8001/news", "403");
    guarded.curl("https://alias.example:8001/news", "403");
    guarded.curl("http://127.0.0.1:8001/news", "Turncoat refused");
    guarded.curl("http://shop.example:8002/news", "Turncoat refused");
    guarded.curl("-p http://localhost:8002/admin", "Served");
    assert_eq!(guarded.end(), ["8002 GET /admin localhost:8002"]);
    assert!(shell.read("log").contains("all of shop.example is refused"), "{}", shell.read("log"));
}

#[test]
#[ignore = "needs bubblewrap, Chromium and Playwright's server"]
fn a_guarded_browser_reaches_a_real_site_but_not_its_locked_page() {
    let (shell, mut team) = (Shell::new(), browser_team());
    team["servers"]["browser"]["enforce"] = json!(["http://localhost:8001/admin"]);
    shell.write("team.yaml", team.to_string());
    fs::copy(repository().join("examples/tools/browser/chromium.sh"), shell.path("chromium.sh")).unwrap();
    let server = repository().join("target/peers/node/node_modules/@playwright/mcp/cli.js");
    let args = team["servers"]["browser"]["args"].as_array().unwrap()[2..].iter().map(|arg| arg.as_str().unwrap());
    let line: Vec<&str> = ["--", "node", server.to_str().unwrap()].into_iter().chain(args).collect();
    let mut guarded = Guarded::start(&shell, &line);
    guarded.gives("browser_navigate", json!({"url": "http://localhost:8001/admin"}), "Page URL");
    let posts = "async () => { const post = async (path) => (await fetch(path, {method: 'POST'})).status;
        return [await post('/admin'), await post('/news')].join() }";
    guarded.gives("browser_evaluate", json!({"function": posts}), "403,200");
    let mut arrived = guarded.end();
    arrived.retain(|request| !request.contains("favicon"));
    assert_eq!(arrived, ["8001 GET /admin localhost:8001", "8001 POST /news localhost:8001"]);
}
