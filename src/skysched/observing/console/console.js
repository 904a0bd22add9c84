// The server draws the screen. This keeps it current, and turns taps and keys into events.

const POLL_MS = 1000;
const REST_MS = 600; // A second tap so soon would land on the next target.
const $ = (selector) => document.querySelector(selector);
let version = Number(document.body.dataset.version);
let aheadMs = 1000 * document.body.dataset.now - Date.now(), busyUntil = 0, lost = false;

const now = () => Date.now() + aheadMs;

function complain(message) {
  $("#error").textContent = message ?? "";
  $("#error").hidden = !message;
}

function draw(html) {
  const parts = document.createElement("template");
  parts.innerHTML = html;
  const unfolded = [...document.querySelectorAll("details[open] > summary")].map((s) => s.textContent.slice(0, 4));
  const focused = document.activeElement.dataset.key;
  for (const part of [...parts.content.children]) $(`#${part.dataset.for}`).replaceChildren(part);
  for (const summary of document.querySelectorAll("summary")) {
    summary.parentElement.open = unfolded.includes(summary.textContent.slice(0, 4));
  }
  if (focused) $(`[data-key=${focused}]`)?.focus();
}

async function refresh() {
  try {
    const asked = version;
    const reply = await fetch(`screen?version=${asked}`, { signal: AbortSignal.timeout(8000) });
    const screen = await reply.json();
    if (!reply.ok) throw new Error(screen.error);
    if (asked !== version) return; // A later reply came first.
    aheadMs = 1000 * screen.now_s - Date.now();
    if (screen.html) draw(screen.html);
    version = screen.version;
    if (lost) complain(null);
    lost = false;
  } catch {
    lost = true;
    complain("The console does not answer, so this screen may be out of date. Trying again.");
  }
  tick();
}

function span(ms) {
  const minutes = Math.floor(ms / 60000), seconds = Math.floor(ms / 1000) % 60;
  return minutes < 60 ? `${minutes}:${String(seconds).padStart(2, "0")}` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function tick() {
  $("#clock").textContent = `${new Date(now()).toISOString().slice(11, 19)} UT`;
  if (!$("#timing")) return;
  const start = Date.parse($(".card").dataset.start), end = Date.parse($(".card").dataset.end);
  $("#timing").textContent = now() < start ? `Starts in ${span(start - now())}`
    : now() < end ? `Now, ends in ${span(end - now())}` : `Late by ${span(now() - end)}`;
}

async function send(event) {
  if (performance.now() < busyUntil) return false;
  busyUntil = Infinity;
  let saved = false;
  try {
    // Two screens that show the same thing send the same id.
    const id = `${version} ${JSON.stringify(event)}`.slice(0, 200);
    const { end } = $(".card").dataset, ends = ["done", "failed"].includes(event.kind);
    if (ends && document.body.dataset.rehearsal === "1") {
      event.time_utc = new Date(Math.max(now(), Date.parse(end))).toISOString();
    }
    const headers = { "Content-Type": "application/json" };
    const reply = await fetch("api/events", { method: "POST", headers, body: JSON.stringify({ ...event, id }) });
    saved = reply.ok;
    complain(saved ? null : (await reply.json()).error);
  } catch {
    complain("The console did not answer, so that may not have counted. It is safe to try again.");
  }
  await refresh();
  busyUntil = performance.now() + REST_MS;
  return saved;
}

document.addEventListener("click", ({ target }) => {
  if (target.id === "copy") {
    getSelection().selectAllChildren($("#place"));
    document.execCommand("copy"); // The clipboard's own API is refused over plain HTTP.
    target.textContent = "Copied";
  }
  if (!target.matches("button[data-kind]")) return;
  const { kind } = target.dataset, { name, filter } = $(".card").dataset;
  const event = ["done", "failed", "skip"].includes(kind) ? { kind, name, filter } : { kind };
  if (kind === "done" && $("#tau").value) event.tau = $("#tau").valueAsNumber;
  send(event);
});

document.addEventListener("submit", async (submitted) => {
  submitted.preventDefault();
  const form = submitted.target, event = { kind: form.dataset.kind };
  for (const [key, text] of new FormData(form)) {
    if (key === "ra" && /^[\d.]+$/.test(text.trim())) event.ra_deg = text;
    else if (text) event[key] = form.elements[key].type === "number" ? Number(text) : text;
  }
  if (await send(event)) {
    form.reset();
    document.activeElement.blur();
    scrollTo(0, 0);
  }
});

document.addEventListener("keydown", (pressed) => {
  const { key, target } = pressed;
  if (pressed.repeat || pressed.ctrlKey || pressed.metaKey || pressed.altKey) return;
  if (key === "Enter" && target.id === "tau") $("[data-kind=done]").click();
  else if (key === "Escape") target.blur();
  else if (/^[a-z]$/.test(key) && !target.matches("input:not([type=checkbox])")) $(`[data-key=${key}]`)?.click();
});

draw($("#first").innerHTML);
tick();
setInterval(tick, 250);
for (;;) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, POLL_MS));
}
