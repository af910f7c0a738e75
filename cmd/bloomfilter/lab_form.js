
// This half keeps the form, the address and the results in step. A scenario is a
// query string, with either the rate or the bits and hashes.

const fields = [...byId("controls").querySelectorAll("input")];
const rateField = byId("false_positive_rate");
const sizeFields = [byId("bits_per_item"), byId("hash_functions")];
const sizingFields = [rateField, ...sizeFields];

let following; // the fields whose values come from the result, and not from the user
let shown; // the scenario on screen
let running; // { scenario, controller }
let pause; // a timer, while the user is typing
let typedIn; // the field that the user is typing in
let beforeSwitch; // the form before an edit made a field that followed lead
let editRecorded; // whether that edit has its entry in the history
const finished = new Map(); // the latest results, by scenario

function parseNumber(text) {
  const plain = text.trim().toLowerCase()
    .replace(/^[1-9]\d{0,2}(([,\s]\d{3})+|(\.\d{3}){2,})$/, (grouped) => grouped.replaceAll(/\D/g, ""))
    .replace(",", ".") // any other comma is a decimal one
    .replace(/(\d)_(?=\d)/g, "$1");
  const [, number, suffix] = plain.match(/^(\d+\.?\d*|\.\d+)\s*(e[+-]?\d+|[kmg%]|)$/) ?? [];
  return Number(number + ({ k: "e3", m: "e6", g: "e9", "%": "e-2" }[suffix] ?? suffix));
}

// A whole number's percent sign is only its unit.
const readField = ({ value, name }) => parseNumber(name.endsWith("_percent") ? value.replace(/%\s*$/, "") : value);

// problemOf says what is wrong with a field's value, if anything is.
function problemOf(field) {
  const { value, dataset, labels } = field;
  const n = readField(field);
  const isWhole = "whole" in dataset;
  if (isWhole && /^\s*[1-9]\d{0,2}\.\d{3}\s*$/.test(value)) return `${value} could be ${n} or ${value.replace(".", "")}. Write it without the dot.`;
  const isValid = n >= dataset.min && n <= dataset.max && (Number.isInteger(n) || !isWhole);
  return isValid ? "" : `${labels[0].textContent} must be ${dataset.range}.`;
}

// readForm returns the form's scenario, or null if a field is bad. It marks each bad
// field, unless the user is still typing in it.
function readForm() {
  const query = new URLSearchParams();
  let valid = true;
  for (const field of fields) {
    const follows = following.includes(field);
    const problem = follows ? "" : problemOf(field);
    const marked = problem !== "" && field !== typedIn;
    field.classList.toggle("follows", follows);
    field.setAttribute("aria-invalid", marked);
    byId(`${field.name}-problem`).textContent = marked ? problem : "";
    if (!follows) query.set(field.name, readField(field));
    valid &&= !problem;
  }
  return valid ? query.toString() : null;
}

const firstMarked = () => fields.find((field) => field.getAttribute("aria-invalid") === "true");

// setFollowing blanks the fields that follow, until a result gives their values.
function setFollowing(list) {
  following = list;
  for (const field of following) field.value = "";
}

// fillFollowing leaves alone the field that has the focus, since the user may be about to type.
function fillFollowing(result) {
  const values = { ...result.config, [rateField.name]: result.planned_rate };
  for (const field of following) {
    if (field !== document.activeElement) field.value = values[field.name];
  }
}

// linkProblem says what the form would have to drop from a link's query.
function linkProblem(query) {
  for (const name of query.keys()) {
    if (!fields.some((field) => field.name === name)) return `has \u201c${name}\u201d, which is not a parameter`;
    if (query.getAll(name).length > 1) return `gives ${name} more than once`;
  }
  if (query.has(rateField.name) && sizeFields.some((field) => query.has(field.name))) return "gives both a rate and the bits or hashes";
}

function fillForm(query) {
  for (const field of fields) field.value = query.get(field.name) ?? field.defaultValue;
  const byRate = query.has(rateField.name) || (rateField.value !== "" && !sizeFields.some((field) => query.has(field.name)));
  setFollowing(byRate ? sizeFields : [rateField]);
  beforeSwitch = undefined;
  endEdit();
}

function endEdit() {
  typedIn = undefined;
  editRecorded = false;
}

function setStatus(text, state, progress) {
  if (!shown) byId("summary").textContent = text;
  byId("status").textContent = text;
  byId("status").className = state;
  byId("cancel").hidden = byId("progress").hidden = state !== "running";
  byId("progress").value = progress ?? 0;
}

function markStale(stale) {
  document.body.classList.toggle("stale", stale);
  byId("outdated").hidden = !stale || !shown;
  for (const button of byId("calls").querySelectorAll("button")) button.disabled = stale;
}

function show(scenario) {
  const result = finished.get(scenario);
  if (scenario !== shown) render(result);
  shown = scenario;
  fillFollowing(result);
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
    if (message.error) throw new Error(message.error);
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
    if (firstMarked()) setStatus("Correct the marked fields.", "error");
    else setStatus(shown ? "" : "Press Run.", "");
  }
  markStale(scenario !== shown);
  return scenario;
}

// follow brings the address and the results into line with the form. One edit makes
// one entry in the history, however many pauses it has.
function follow(record = editRecorded ? "replaceState" : "pushState") {
  const scenario = review();
  if (!scenario) return;
  if (location.search !== `?${scenario}`) {
    history[record](null, "", `?${scenario}`);
    editRecorded = typedIn !== undefined;
  }
  if (finished.has(scenario)) show(scenario);
  else if (!running) start(scenario);
}

function openLink() {
  const query = new URLSearchParams(location.search);
  fillForm(query);
  const problem = linkProblem(query);
  if (!problem) return follow("replaceState");
  stop();
  readForm();
  markStale(true);
  setStatus(`The link ${problem}. Check the form, and press Run.`, "error");
}

// lead makes the other kind of size follow a field that is edited. An edit that is taken back undoes that.
function lead(field) {
  if (field === beforeSwitch?.field && field.value === beforeSwitch.values.get(field)) {
    following = beforeSwitch.following;
    for (const [other, value] of beforeSwitch.values) other.value = value;
  } else {
    setFollowing(field === rateField ? sizeFields : [rateField]);
  }
}

byId("controls").addEventListener("beforeinput", ({ target }) => {
  if (following.includes(target)) beforeSwitch = { field: target, following, values: new Map(sizingFields.map((field) => [field, field.value])) };
});
byId("controls").addEventListener("input", ({ target }) => {
  if (target !== beforeSwitch?.field) beforeSwitch = undefined;
  if (target !== typedIn) editRecorded = false;
  typedIn = target;
  if (sizingFields.includes(target)) lead(target);
  if (review()) pause = setTimeout(follow, 600);
});
byId("controls").addEventListener("focusout", ({ target }) => {
  if (target === typedIn) {
    follow(); // which does not wait for the pause
    endEdit();
    if (!readForm()) review();
  } else if (byId("status").className === "done") {
    fillFollowing(finished.get(shown));
  }
});
byId("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  typedIn = undefined;
  follow();
  endEdit();
  firstMarked()?.focus();
  firstMarked()?.nextElementSibling.scrollIntoView({ block: "nearest" });
});
byId("defaults").addEventListener("click", () => {
  fillForm(new URLSearchParams());
  follow();
});
byId("cancel").addEventListener("click", () => {
  stop();
  setStatus("Cancelled.", "");
});
addEventListener("pageshow", openLink);
addEventListener("popstate", openLink);
addEventListener("pagehide", stop);
