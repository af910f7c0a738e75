"use strict";

// This half draws a result. lab_form.js, which follows it, decides which.

const advice = {
  fixed: "Trusts one filter. Choose it when the number of keys has a firm limit.",
  verify: "Checks each positive. Choose it when no key may be lost and a backend can take the reads.",
  scalable: "Adds layers. Choose it when every key must be remembered and memory may grow.",
  rotating: "Forgets old keys. Choose it when only recent repeats matter.",
};

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const digits = formatter({ maximumSignificantDigits: 3 });
const rough = formatter({ notation: "compact", maximumSignificantDigits: 2 });

const percentage = (share) => `${digits(100 * share)}%`;
const odds = (share) => `1 in ${rough(1 / share)}`;

function percent(share) {
  if (share === 0 || share >= 1e-6) return percentage(share);
  return share >= 1e-12 ? odds(share) : "nearly 0";
}

const MiB = 2 ** 20;
const mebibytes = (bytes) => `${digits(bytes / MiB)} MiB`;
const duration = (seconds) => (seconds < 600 ? `${digits(seconds)} s` : seconds < 7200 ? `${digits(seconds / 60)} min` : `${digits(seconds / 3600)} h`);

const columns = [
  { title: "New keys dropped", field: "dropped", format: whole, cost: true },
  { title: "Repeats let through", field: "missed_repeats", format: whole, cost: true },
  { title: "Backend reads", field: "backend_reads", format: whole, cost: true },
  { title: "Time in backend", field: "verify_seconds", format: duration, cost: true },
  { title: "Peak memory", field: "peak_memory_bytes", format: mebibytes, cost: true },
  { title: "False positives over the run", field: "observed_rate", format: percent },
  { title: "Peak estimated rate", field: "peak_estimated_rate", format: percent },
  { title: "Peak fill", field: "peak_fill", format: percent },
  { title: "Layers", field: "peak_layers", format: whole },
  { title: "Rotations", field: "rotations", format: whole },
];

// A chart's format is for its axis, and exact for a chosen second.
const charts = [
  { title: "Estimated false-positive rate (log scale)", field: "estimated_rate", exact: percent, isRate: true },
  { title: "New keys dropped so far", field: "dropped", format: compact, exact: whole, isCount: true, running: true },
  { title: "Memory", field: "memory_bytes", format: mebibytes, exact: (bytes) => `${whole(bytes)} B`, unit: MiB },
  { title: "Backend reads a second", field: "backend_reads", format: compact, exact: whole, isCount: true },
  { title: "Repeats let through so far", field: "missed_repeats", format: compact, exact: whole, isCount: true, running: true },
  { title: "Share of bits set", field: "fill", format: percentage, exact: percent },
];

const byId = (id) => document.getElementById(id);

// Children are nodes or plain text, never markup.
const builder = (namespace) => (tag, attributes, ...children) => {
  const node = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2));
  return node;
};
const html = builder("http://www.w3.org/1999/xhtml");
const svg = builder("http://www.w3.org/2000/svg");

const plannedRate = ({ config, planned_rate: rate }) => `the ${config.false_positive_rate ? "requested" : "planned"} ${percent(rate)}`;

// A verdict goes by the filter's own estimate. A few chance hits can put a measured rate far from it.
function verdict({ passes_rate_at: second, measured }) {
  const words = second ? `exceeds it from ${second} s` : "holds";
  return [
    html("div", {}, "Estimated: ", html("b", { class: second ? "exceeds" : "holds" }, words)),
    html("div", {}, `Measured overall: ${percent(measured.observed_rate)}`),
  ];
}

// A card stresses each cost in which its policy is the worst of the four. With no result it is
// blank, and keeps its place.
function card(policy, policies = []) {
  const outcome = policies.find((other) => other.policy === policy);
  const rows = columns.filter((c) => c.cost).map(({ title, field, format }) => {
    const value = outcome?.measured[field];
    const isWorst = value > 0 && policies.every((other) => other.measured[field] <= value);
    const style = isWorst ? { class: "cost" } : {};
    return [html("dt", style, title), html("dd", style, outcome ? format(value) : "\u2013")];
  });
  return html("article", { class: policy },
    html("h2", {}, policy), html("div", { class: "verdict" }, outcome ? verdict(outcome) : []), html("p", {}, advice[policy]), html("dl", {}, rows));
}

const showCards = (policies) => byId("cards").replaceChildren(...Object.keys(advice).map((policy) => card(policy, policies)));

// memoryNote compares a policy with its model, in the figures that the table shows.
function memoryNote({ policy, measured, model }) {
  const [ours, theirs] = [measured, model].map((totals) => mebibytes(totals.peak_memory_bytes));
  const difference = measured.peak_memory_bytes > model.peak_memory_bytes ? "more than" : "less than";
  return `Here ${policy} takes ${ours}, ${ours === theirs ? "as much as" : difference} the model's ${theirs}. `;
}

// An axis has levels to label, a format for them, and a height from 0 to 1 for each value.
function linearAxis(highest, { unit = 1, isCount, format }) {
  const leastStep = Math.max(highest / unit / 4, isCount ? 1 : Number.MIN_VALUE);
  const power = 10 ** Math.floor(Math.log10(leastStep));
  const step = unit * power * [1, 2, 5, 10].find((factor) => factor * power >= leastStep);
  const levels = Array.from({ length: Math.max(1, Math.ceil(highest / step)) + 1 }, (_, i) => i * step);
  return { levels, format, height: (value) => value / levels.at(-1) };
}

// rateAxis starts a hundred times or more below the planned rate. Anything lower lies on its bottom line.
function rateAxis(highest, planned) {
  const top = Math.min(0, Math.ceil(Math.log10(Math.max(highest, 2 * planned))));
  const span = top - Math.floor(Math.log10(planned)) + 2;
  const step = Math.ceil(span / 6);
  const steps = Math.ceil(span / step);
  const levels = Array.from({ length: steps + 1 }, (_, i) => 10 ** (top - step * (steps - i)));
  return { levels, format: levels[0] > 5e-7 ? percentage : odds, height: (value) => Math.max(0, 1 + (Math.log10(value) - top) / (step * steps)) };
}

// labels lists a text for each policy, in its colour.
const labels = (list, text) => list.flatMap((item) => [html("span", { class: item.policy }, text(item)), " "]);

let isPinned = false; // whether a click has fixed the chosen second

// onPoint calls choose with the place that is pointed at. A click pins that against a mouse
// that only passes. A finger must tap or slide sideways, because it may only be scrolling the page.
function onPoint(plot, choose) {
  let landing;
  plot.addEventListener("pointerdown", (event) => (landing = event));
  plot.addEventListener("click", (event) => {
    const before = plot.ariaValueNow;
    choose(event);
    isPinned = !isPinned || plot.ariaValueNow !== before;
  });
  plot.addEventListener("pointermove", (event) => {
    const slidesSideways = () => Math.abs(event.clientX - landing.clientX) > 10 + Math.abs(event.clientY - landing.clientY);
    if (event.pointerType === "touch" ? slidesSideways() : !isPinned) choose(event);
  });
}

// chart returns a figure, and a function that shows its values at a second.
// The figure calls choose with the second that the user points at.
function chart(spec, result, choose) {
  const { title, field, exact, running, isRate } = spec;
  const { policies, config, planned_rate: planned } = result;
  // Verify goes first and wide, because fixed often lies exactly on it.
  const order = [...policies].sort((a, b) => (b.policy === "verify") - (a.policy === "verify"));
  const series = ["measured", "model"].flatMap((kind) =>
    order.map(({ policy, timeline }) => {
      let total = 0;
      return { policy, kind, values: timeline.map((m) => (total = m[kind][field] + (running ? total : 0))) };
    }),
  );
  const highest = Math.max(...series.flatMap((s) => s.values));
  const { levels, format, height } = isRate ? rateAxis(highest, planned) : linearAxis(highest, spec);
  const left = 10 + 7.5 * Math.max(6, ...levels.map((level) => format(level).length));
  const x = (second) => left + ((348 - left) * second) / config.run_seconds;
  const y = (value) => 150 - 140 * height(value);
  const across = (value, attributes) => svg("line", { x1: x(0), x2: x(config.run_seconds), y1: y(value), y2: y(value), ...attributes });

  const cursor = svg("line", { class: "cursor", y1: y(0), y2: y(levels.at(-1)) });
  const plot = svg("svg", { id: `chart-${field}`, viewBox: "0 0 360 182", tabindex: 0, role: "slider", "aria-label": title, "aria-valuemin": 1, "aria-valuemax": config.run_seconds },
    levels.map((level) => [across(level), svg("text", { x: x(0) - 5, y: y(level) + 4, "text-anchor": "end" }, format(level))]),
    [0, 1, 2, 3, 4].map((quarter) => Math.round((quarter * config.run_seconds) / 4))
      .map((second) => svg("text", { x: x(second), y: 165, "text-anchor": "middle" }, whole(second))),
    svg("text", { x: x(config.run_seconds / 2), y: 179, "text-anchor": "middle" }, "seconds"),
    series.map(({ policy, kind, values }) =>
      svg("polyline", { class: `${policy} ${kind}`, points: values.map((v, i) => `${x(i + 1).toFixed(1)},${y(v).toFixed(1)}`).join(" ") })),
    isRate ? across(planned, { class: "planned" }) : [],
    cursor,
  );
  onPoint(plot, ({ clientX, clientY }) => {
    const point = new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse());
    choose((point.x - x(0)) / (x(1) - x(0)));
  });
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(Number(plot.getAttribute("aria-valuenow")) + step);
  });

  const readout = html("p", { class: "readout" });
  const measured = (policy) => series.find((s) => s.policy === policy && s.kind === "measured").values;
  return {
    figure: html("figure", {}, html("figcaption", {}, title), plot, readout, isRate ? html("p", {}, `Dotted: ${plannedRate(result)}.`) : []),
    show(second) {
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(second));
      readout.replaceChildren(`At ${second} s: `, ...labels(policies, ({ policy }) => `${policy} ${exact(measured(policy)[second - 1])}`));
      plot.setAttribute("aria-valuenow", second);
      plot.setAttribute("aria-valuetext", readout.textContent);
    },
  };
}

let copyTimer;

function resetCopyButtons() {
  for (const button of byId("calls").querySelectorAll("button")) button.textContent = "Copy";
}

function call({ policy, go_call: code }) {
  const text = html("pre", {}, code);
  const button = html("button", { type: "button", id: `copy-${policy}`, title: `Copy the call for ${policy}`, "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    let outcome = "Copied";
    try {
      await navigator.clipboard.writeText(code);
    } catch {
      getSelection().selectAllChildren(text);
      outcome = "Not allowed: copy it by hand";
    }
    resetCopyButtons();
    button.textContent = outcome;
    clearTimeout(copyTimer);
    copyTimer = setTimeout(resetCopyButtons, outcome === "Copied" ? 1500 : 6000);
  });
  return html("div", { class: policy }, html("b", {}, policy), text, button);
}

function fillTable(id, titles, rows) {
  byId(id).replaceChildren(
    html("thead", {}, html("tr", {}, ["Policy", ...titles].map((title) => html("th", { scope: "col" }, title)))),
    html("tbody", {}, rows.map(([policy, ...cells]) =>
      html("tr", { class: policy }, html("th", { scope: "row" }, policy), cells.map((cell) => html("td", {}, cell))))),
  );
}

let chosenSecond = Infinity; // which outlasts a result; Infinity for the last

// render replaces every chart and button, and gives the focus back to the one that had it, where it was.
function render(result) {
  const { policies } = result;
  const focused = document.activeElement.id;
  const focusedTop = () => byId(focused).getBoundingClientRect().top;
  const topBefore = focused && focusedTop();
  byId("results").hidden = false;
  byId("summary").className = "result";
  byId("summary").textContent = summary(result);
  showCards(policies);
  byId("legend").replaceChildren(
    ...labels(policies, ({ policy }) => `\u25a0 ${policy}`),
    ...["solid: real filter", "dashed: textbook model", "point, touch or use the arrow keys for values", "click to pin a second"].flatMap((text) => [html("span", {}, text), " "]),
  );
  const choose = (second) => {
    chosenSecond = second;
    for (const { show } of drawn) show(Math.min(Math.max(Math.round(second), 1), result.config.run_seconds));
  };
  const drawn = charts.map((spec) => chart(spec, result, choose));
  choose(chosenSecond);
  byId("charts").replaceChildren(...drawn.map(({ figure }) => figure));
  byId("calls").replaceChildren(...policies.map(call));
  fillTable("totals", columns.map((c) => c.title), policies.map(({ policy, measured, model }) =>
    [policy, ...columns.map(({ field, format }) => [format(measured[field]), html("small", {}, format(model[field]))])]));
  fillTable("decisions", ["Second", "Key", "Verdict", "Decided by", "Verification (simulated)"], policies.flatMap(({ policy, decisions }) =>
    decisions.map((d) => [policy, whole(d.second), `${d.key}`, d.verdict, d.authority, `${d.verify_ms} ms`])));
  for (const outcome of policies) byId(`memory-${outcome.policy}`)?.replaceChildren(memoryNote(outcome));
  if (!focused) return;
  byId(focused).focus({ preventScroll: true });
  scrollBy(0, focusedTop() - topBefore);
}

function summary(result) {
  const { config, policies: [{ measured }] } = result;
  const load = measured.new_keys / config.expected_items;
  const dropped = percent(measured.dropped / measured.new_keys);
  return `${whole(measured.new_keys)} new keys arrive, ${digits(load)} times the plan. A fixed filter drops ${dropped} of them. Does each filter hold ${plannedRate(result)}?`;
}

showCards();
