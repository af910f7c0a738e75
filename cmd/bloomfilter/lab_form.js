
// This half keeps the form, the address and the results in step. A scenario is a
// query string, with either the rate or the bits and hashes.

const fields = [...byId("controls").querySelectorAll("input")];
const rateField = byId("false_positive_rate");
const sizeFields = [byId("bits_per_item"), byId("hash_functions")];

let following; // the fields whose values come from the result, and not from the user
let shown; // the scenario on screen
let running; // { scenario, controller }
let pause; // a timer, while the user is typing
const finished = new Map(); // the latest results, by scenario

function parseNumber(text) {
  const plain = text.trim().toLowerCase().replace(/^[1-9]\d{0,2}(,\d{3})+$/, (grouped) => grouped.replaceAll(",", "")).replace(/(\d)_(?=\d)/g, "$1");
  const [, number, suffix] = plain.match(/^(\d+\.?\d*|\.\d+)\s*(e[+-]?\d+|[kmg%]|)$/) ?? [];
  return Number(number + ({ k: "e3", m: "e6", g: "e9", "%": "e-2" }[suffix] ?? suffix));
}

// readField returns NaN for a bad value. A whole number's percent sign is only its unit.
function readField({ value, name, dataset }) {
  const n = parseNumber(name.endsWith("_percent") ? value.replace(/%\s*$/, "") : value);
  return n >= dataset.min && n <= dataset.max && (Number.isInteger(n) || !("whole" in dataset)) ? n : NaN;
}

// readForm returns the form's scenario, or says beside each bad field why there is none.
function readForm() {
  const query = new URLSearchParams();
  let valid = true;
  for (const field of fields) {
    const follows = following.includes(field);
    const bad = !follows && Number.isNaN(readField(field));
    field.classList.toggle("follows", follows);
    field.setAttribute("aria-invalid", bad);
    byId(`${field.name}-problem`).textContent = bad ? `${field.labels[0].textContent} must be ${field.dataset.range}.` : "";
    if (!follows) query.set(field.name, readField(field));
    valid &&= !bad;
  }
  return valid ? query.toString() : null;
}

function fillForm(query) {
  for (const field of fields) field.value = query.get(field.name) ?? field.defaultValue;
  const byRate = query.has(rateField.name) || (rateField.value !== "" && !sizeFields.some((field) => query.has(field.name)));
  following = byRate ? sizeFields : [rateField];
}

function setStatus(text, state, progress) {
  byId("status").textContent = text;
  byId("status").className = state;
  byId("cancel").hidden = byId("progress").hidden = state !== "running";
  byId("progress").value = progress ?? 0;
}

function markStale(stale) {
  document.body.classList.toggle("stale", stale);
  byId("outdated").hidden = !stale || !shown;
}

function show(scenario) {
  const result = finished.get(scenario);
  if (scenario !== shown) render(result);
  shown = scenario;
  const values = { ...result.config, [rateField.name]: result.planned_rate };
  for (const field of following) field.value = values[field.name];
  markStale(false);
  setStatus("", "done");
}

function stop() {
  clearTimeout(pause);
  running?.controller.abort();
  running = undefined;
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines;
  }
}

// simulate waits its turn at a busy server. Like fetch, it throws a TypeError if the server has gone.
async function simulate(scenario, signal) {
  let response;
  while ((response = await fetch(`api/simulate?${scenario}`, { signal, headers: { Accept: "application/x-ndjson" } })).status === 429) {
    signal.throwIfAborted();
    setStatus("The server is busy with other runs. Waiting\u2026", "running");
    await new Promise((resolve) => setTimeout(resolve, 300));
  }
  if (!response.ok) throw new Error(await response.text());
  for await (const line of linesOf(response)) {
    const message = JSON.parse(line);
    if (message.policies) return message;
    signal.throwIfAborted();
    setStatus(`Running\u2026 ${whole(100 * message.progress)}%`, "running", message.progress);
  }
  throw new TypeError("the reply ends early");
}

async function start(scenario) {
  const run = (running = { scenario, controller: new AbortController() });
  setStatus("Running\u2026", "running");
  try {
    finished.set(scenario, await simulate(scenario, run.controller.signal));
    if (finished.size > 20) finished.delete(finished.keys().next().value);
    if (run === running) show(scenario);
  } catch (error) {
    const gone = "The lab's server has stopped, or cannot be reached. Start \u201cbloomfilter lab\u201d again, then press Run.";
    if (run === running) setStatus(error instanceof TypeError ? gone : `The run failed: ${error.message}`, "error");
  }
  if (run === running) running = undefined;
}

// review marks the results as out of date, and stops the run, unless they are for
// the form's scenario, which it returns.
function review() {
  const scenario = readForm();
  clearTimeout(pause);
  if (scenario !== running?.scenario) {
    stop();
    setStatus(...(scenario ? ["", ""] : ["Correct the marked fields.", "error"]));
  }
  markStale(scenario !== shown);
  return scenario;
}

// follow brings the address and the results into line with the form.
function follow(record = "pushState") {
  const scenario = review();
  if (!scenario) return;
  if (location.search !== `?${scenario}`) history[record](null, "", `?${scenario}`);
  if (finished.has(scenario)) show(scenario);
  else if (!running) start(scenario);
}

byId("controls").addEventListener("input", ({ target }) => {
  if (following.includes(target)) following = target === rateField ? sizeFields : [rateField];
  if (review()) pause = setTimeout(follow, 600);
});
byId("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  follow();
  fields.find((field) => field.getAttribute("aria-invalid") === "true")?.focus();
});
byId("defaults").addEventListener("click", () => {
  fillForm(new URLSearchParams());
  follow();
});
byId("cancel").addEventListener("click", () => {
  stop();
  setStatus("Cancelled.", "");
});
for (const type of ["pageshow", "popstate"]) {
  addEventListener(type, () => {
    fillForm(new URLSearchParams(location.search));
    follow("replaceState");
  });
}
addEventListener("pagehide", stop);
