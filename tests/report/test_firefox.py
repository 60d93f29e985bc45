"""A smoke test in Firefox. The page is given a script that works its controls and prints what it saw."""

import json
import subprocess
from threading import Timer

PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    # No request of Firefox's own.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
}
DRIVER = """<script>
const seen = { errors: [] };
const report = () => dump(`SEEN ${JSON.stringify(seen)}\\n`);
const fail = (error) => { seen.errors.push(String(error)); report(); };
addEventListener("error", (event) => fail(event.message));
addEventListener("unhandledrejection", (event) => fail(event.reason));
addEventListener("securitypolicyviolation", (event) => fail(event.blockedURI));
new MutationObserver(() => {
  const one = (selector) => document.querySelector(selector);
  const count = (selector) => document.querySelectorAll(selector).length;
  const canvas = one(".panel canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  seen.colors = new Set(new Uint32Array(data.buffer)).size;
  seen.plotHeight = one(".panel .plot").clientHeight;
  seen.labels = count(".group-label");
  one("#show-evidence").click();
  seen.marks = count(".panel .evidence");
  one("#side-by-side").click();
  seen.panels = count(".panel");
  one(".panel .plot").dispatchEvent(new KeyboardEvent("keydown", { key: "s" }));
  seen.selected = one("#selected strong").textContent;
  report();
}).observe(document.documentElement, { attributeFilter: ["data-ready"] });
</script>"""


def test_the_page_works_in_firefox(installed, html, tmp_path):
    firefox, profile, path = installed("firefox-esr"), tmp_path / "profile", tmp_path / "report.html"
    profile.mkdir()
    lines = [f"user_pref({json.dumps(key)}, {json.dumps(value)});" for key, value in PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    path.write_text(html.replace("<body>", f"<body>{DRIVER}", 1), encoding="utf-8")
    command = [firefox, "--headless", "--no-remote", "--offline", "--profile", profile, path.as_uri()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        (deadline := Timer(180, process.kill)).start()
        line = next((line for line in process.stdout if line.startswith("SEEN ")), None)
        deadline.cancel()
        process.terminate()
    assert line, "Firefox did not open the page"
    seen = json.loads(line.removeprefix("SEEN "))
    assert seen["errors"] == []
    assert (seen["panels"], seen["selected"]) == (3, "500 cells")
    assert seen["colors"] > 5
    assert seen["plotHeight"] > 300
    assert seen["labels"] > 0
    assert seen["marks"] > 0
