// What every page has: the theme switch, copy buttons and printing.
import { all, byId } from "./dom.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

function copyText(button) {
  const source = byId(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // The Clipboard API is closed to pages inside a notebook's frame; this call is not.
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function preparePrint() {
  const theme = document.documentElement.dataset.theme;
  const closed = all("details:not([open])");
  closed.forEach((details) => (details.open = true));
  setTheme("light");
  const restore = () => {
    closed.forEach((details) => (details.open = false));
    setTheme(theme);
  };
  addEventListener("afterprint", restore, { once: true });
}

const followSystem = () => setTheme(prefersDark.matches ? "dark" : "light");

followSystem();
prefersDark.addEventListener("change", followSystem);
addEventListener("beforeprint", preparePrint);
byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
for (const button of all("[data-copy]")) button.onclick = () => copyText(button);
// In a notebook's frame a plain #link would load the notebook itself.
for (const link of all("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    byId(link.getAttribute("href").slice(1)).scrollIntoView();
  };
}
