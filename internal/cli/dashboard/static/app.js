// Keeps the page up to date with its address and the cluster.

import { dismiss, press, tell } from "./orders.js";
import { patch } from "./patch.js";
import { call, signIn } from "./session.js";

const page = document.getElementById("page");
const connection = document.getElementById("connection");
const refreshEvery = 1_000;

let timer;
// Only the latest request may draw: an earlier one could be for the address before.
let latest = 0;
let drawn = { address: null, html: null };

async function refresh() {
  clearTimeout(timer);
  const request = ++latest;
  let reply, address;
  try {
    await signIn();
    address = location.pathname + location.search;
    reply = await call(`/view${address}`);
  } catch {
    reply = { text: "The connection to kubectl kiln dashboard is lost, so this may be out of date. Is it still running?" };
  }
  if (request !== latest) return;
  timer = setTimeout(refresh, refreshEvery);
  if (reply.status === 200) draw(address, reply.text);
  const trouble = reply.status === 200 ? page.dataset.lost : reply.text;
  if (connection.textContent !== trouble) connection.textContent = trouble;
  page.classList.toggle("stale", trouble !== "");
  for (const button of page.querySelectorAll("[data-order]")) {
    button.ariaDisabled = String(trouble !== "" || "obstacle" in button.dataset);
  }
}

function draw(address, html) {
  const before = drawn;
  drawn = { address, html };
  if (html !== before.html) patch(page, html);
  document.title = page.dataset.title;
  // This cannot undo what is being typed: each key changes the address, and only the latest request draws.
  const query = new URLSearchParams(location.search);
  for (const field of page.querySelectorAll("#filter [name]")) {
    const value = query.get(field.name) ?? "";
    if (field.value !== value) field.value = value;
  }
  if (before.address !== null && before.address.split("?")[0] !== location.pathname) {
    scrollTo(0, history.state?.scroll ?? 0);
    focusTitle();
  }
}

function focusTitle() {
  document.getElementById("title")?.focus({ preventScroll: true });
}

function go(address, replace) {
  if (replace) {
    history.replaceState(null, "", address);
  } else {
    history.replaceState({ scroll: scrollY }, "");
    history.pushState(null, "", address);
  }
  refresh();
}

page.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href^='/']");
  const button = event.target.closest("button");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    dismiss();
    go(link.href, link.classList.contains("more"));
  } else if (button?.dataset.order && event.detail < 2) {
    // The second click of a double click would land on Resume, where Pause was.
    press(button, refresh);
  } else if (button?.classList.contains("copy")) {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    tell("Copied");
  }
});

page.addEventListener("input", (event) => {
  const chosen = [...new FormData(event.target.form)].filter(([, value]) => value !== "");
  const query = new URLSearchParams(chosen).toString();
  go(location.pathname + (query && `?${query}`), event.target.name === "q");
});
page.addEventListener("submit", (event) => event.preventDefault());

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search")?.focus();
  } else if (event.key === "Escape") {
    tell("");
  } else if (step) {
    const rows = [...page.querySelectorAll("a.name")];
    rows[rows.indexOf(document.activeElement) + step]?.focus();
  }
});

document.getElementById("skip").addEventListener("click", focusTitle);
addEventListener("popstate", () => {
  dismiss();
  refresh();
});
// A browser slows the timers of a tab that is hidden.
document.addEventListener("visibilitychange", refresh);
refresh();
