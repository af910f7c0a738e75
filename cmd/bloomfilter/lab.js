"use strict";

const advice = {
  fixed: "Trusts one filter. Choose it when the number of keys has a firm limit.",
  verify: "Checks each positive. Choose it when no key may be lost and a backend can take the reads.",
  scalable: "Adds layers. Choose it when every key must be remembered and memory may grow.",
  rotating: "Forgets old keys. Choose it when only recent repeats matter.",
};

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const percent = formatter({ style: "percent", maximumSignificantDigits: 3 });
const MiB = 2 ** 20;
const mebibytes = (bytes) => `${compact(bytes / MiB)} MiB`;

const columns = [
  { title: "New keys dropped", field: "dropped", format: whole },
  { title: "Repeats let through", field: "missed_repeats", format: whole },
  { title: "Backend reads", field: "backend_reads", format: whole },
  { title: "Peak memory", field: "peak_memory_bytes", format: mebibytes },
  { title: "Peak false positives", field: "peak_rate", format: percent },
  { title: "Peak fill", field: "peak_fill", format: percent },
  { title: "Layers", field: "peak_layers", format: whole },
  { title: "Rotations", field: "rotations", format: whole },
];

const charts = [
  { title: "False positives among new keys", field: "observed_rate", format: percent },
  { title: "New keys dropped so far", field: "dropped", format: compact, running: true },
  { title: "Memory", field: "memory_bytes", format: mebibytes, unit: MiB },
  { title: "Backend reads a second", field: "backend_reads", format: compact },
  { title: "Repeats let through so far", field: "missed_repeats", format: compact, running: true },
  { title: "Share of bits set", field: "fill", format: percent },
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

// A card stresses each cost in which its policy is the worst of the four.
function card({ policy, measured }, _, policies) {
  const rows = columns.slice(0, 4).map(({ title, field, format }) => {
    const worst = measured[field] > 0 && policies.every((other) => other.measured[field] <= measured[field]);
    const style = worst ? { class: "cost" } : {};
    return [html("dt", style, title), html("dd", style, format(measured[field]))];
  });
  return html("article", { class: policy }, html("h2", {}, policy), html("p", {}, advice[policy]), html("dl", {}, rows));
}

// ticks returns round values from 0 to at least highest.
function ticks(highest, unit = 1) {
  const rough = (highest || 4) / unit / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return Array.from({ length: Math.max(1, Math.ceil(highest / step)) + 1 }, (_, i) => i * step);
}

function chart({ title, field, format, running, unit }, { policies, config }) {
  // Verify goes first and wide, because fixed often lies exactly on it.
  const order = [...policies].sort((a, b) => (b.policy === "verify") - (a.policy === "verify"));
  const series = ["measured", "model"].flatMap((kind) =>
    order.map(({ policy, timeline }) => {
      let total = 0;
      return { policy, kind, values: timeline.map((m) => (total = m[kind][field] + (running ? total : 0))) };
    }),
  );
  const levels = ticks(Math.max(...series.flatMap((s) => s.values)), unit);
  const x = (second) => 58 + (290 * second) / config.run_seconds;
  const y = (value) => 150 - (140 * value) / levels.at(-1);
  const endings = series.filter((s) => s.kind === "measured").map((s) => `${s.policy} ${format(s.values.at(-1))}`);

  return html("figure", {}, html("figcaption", {}, title),
    svg("svg", { viewBox: "0 0 360 182", role: "img", "aria-label": `${title}. At the end: ${endings.join(", ")}.` },
      levels.map((level) => [
        svg("line", { x1: x(0), x2: x(config.run_seconds), y1: y(level), y2: y(level) }),
        svg("text", { x: x(0) - 5, y: y(level) + 4, "text-anchor": "end" }, format(level)),
      ]),
      [0, 1, 2, 3, 4].map((quarter) => Math.round((quarter * config.run_seconds) / 4))
        .map((second) => svg("text", { x: x(second), y: 165, "text-anchor": "middle" }, whole(second))),
      svg("text", { x: x(config.run_seconds / 2), y: 179, "text-anchor": "middle" }, "seconds"),
      series.map(({ policy, kind, values }) =>
        svg("polyline", { class: `${policy} ${kind}`, points: values.map((v, i) => `${x(i + 1).toFixed(1)},${y(v).toFixed(1)}`).join(" ") },
          svg("title", {}, `${policy}, ${kind}`))),
    ));
}

function fillTable(id, titles, rows) {
  byId(id).replaceChildren(
    html("thead", {}, html("tr", {}, ["Policy", ...titles].map((title) => html("th", { scope: "col" }, title)))),
    html("tbody", {}, rows.map(([policy, ...cells]) =>
      html("tr", { class: policy }, html("th", { scope: "row" }, policy), cells.map((cell) => html("td", {}, cell))))),
  );
}

function render(result) {
  const { policies } = result;
  byId("cards").replaceChildren(...policies.map(card));
  byId("legend").replaceChildren(
    ...policies.flatMap(({ policy }) => [html("span", { class: policy }, `\u25a0 ${policy}`), " "]),
    html("span", {}, "solid: measured"), " ", html("span", {}, "dashed: textbook model"),
  );
  byId("charts").replaceChildren(...charts.map((spec) => chart(spec, result)));
  fillTable("totals", columns.map((c) => c.title), policies.map(({ policy, measured, model }) =>
    [policy, ...columns.map(({ field, format }) => [format(measured[field]), html("small", {}, format(model[field]))])]));
  fillTable("decisions", ["Second", "Key", "Verdict", "Decided by", "Verification (simulated)"], policies.flatMap(({ policy, decisions }) =>
    decisions.map((d) => [policy, whole(d.second), `${d.key}`, d.verdict, d.authority, `${d.verify_ms} ms`])));
}

function summary({ config, policies: [{ measured }] }) {
  const load = measured.new_keys / config.expected_items;
  const dropped = percent(measured.dropped / measured.new_keys);
  return `${whole(measured.new_keys)} new keys arrive, ${compact(load)} times the plan. A fixed filter drops ${dropped} of them.`;
}

function setStatus(text, state) {
  byId("status").textContent = text;
  byId("status").className = state;
  document.querySelector("main").classList.toggle("stale", state !== "done");
}

let current;
async function run() {
  current?.abort();
  const { signal } = (current = new AbortController());
  setStatus("Running\u2026", "running");
  try {
    const response = await fetch(`api/simulate?${new URLSearchParams(new FormData(byId("controls")))}`, { signal });
    if (!response.ok) throw new Error(await response.text());
    const result = await response.json();
    render(result);
    setStatus(summary(result), "done");
  } catch (error) {
    if (!signal.aborted) setStatus(`The run failed: ${error.message}`, "error");
  }
}

byId("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
byId("controls").addEventListener("reset", () => setTimeout(run));
run();
