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
const small = (n) => (n > 0 && n < 0.001 ? n.toExponential(1) : digits(n));
const percent = (share) => `${small(100 * share)}%`;
const MiB = 2 ** 20;
const mebibytes = (bytes) => `${digits(bytes / MiB)} MiB`;
const duration = (seconds) => (seconds < 600 ? `${digits(seconds)} s` : seconds < 7200 ? `${digits(seconds / 60)} min` : `${digits(seconds / 3600)} h`);

const columns = [
  { title: "New keys dropped", field: "dropped", format: whole, cost: true },
  { title: "Repeats let through", field: "missed_repeats", format: whole, cost: true },
  { title: "Backend reads", field: "backend_reads", format: whole, cost: true },
  { title: "Time in backend", field: "verify_seconds", format: duration, cost: true },
  { title: "Peak memory", field: "peak_memory_bytes", format: mebibytes, cost: true },
  { title: "Peak false positives", field: "peak_rate", format: percent },
  { title: "Peak fill", field: "peak_fill", format: percent },
  { title: "Layers", field: "peak_layers", format: whole },
  { title: "Rotations", field: "rotations", format: whole },
];

// A chart's format is for its axis, and exact for a chosen second.
const charts = [
  { title: "False positives among new keys", field: "observed_rate", format: percent, exact: percent, isRate: true },
  { title: "New keys dropped so far", field: "dropped", format: compact, exact: whole, running: true },
  { title: "Memory", field: "memory_bytes", format: mebibytes, exact: (bytes) => `${whole(bytes)} B`, unit: MiB },
  { title: "Backend reads a second", field: "backend_reads", format: compact, exact: whole },
  { title: "Repeats let through so far", field: "missed_repeats", format: compact, exact: whole, running: true },
  { title: "Share of bits set", field: "fill", format: percent, exact: percent },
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
  const rows = columns.filter((c) => c.cost).map(({ title, field, format }) => {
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

// labels lists a text for each policy, in its colour.
const labels = (list, text) => list.flatMap((item) => [html("span", { class: item.policy }, text(item)), " "]);

// chart returns a figure, and a function that shows its values at a second.
// The figure calls choose with the second that the user points at.
function chart({ title, field, format, exact, running, unit, isRate }, { policies, config, planned_rate: requested }, choose) {
  // Verify goes first and wide, because fixed often lies exactly on it.
  const order = [...policies].sort((a, b) => (b.policy === "verify") - (a.policy === "verify"));
  const series = ["measured", "model"].flatMap((kind) =>
    order.map(({ policy, timeline }) => {
      let total = 0;
      return { policy, kind, values: timeline.map((m) => (total = m[kind][field] + (running ? total : 0))) };
    }),
  );
  const levels = ticks(Math.max(isRate ? requested : 0, ...series.flatMap((s) => s.values)), unit);
  const x = (second) => 58 + (290 * second) / config.run_seconds;
  const y = (value) => 150 - (140 * value) / levels.at(-1);
  const across = (value, attributes) => svg("line", { x1: x(0), x2: x(config.run_seconds), y1: y(value), y2: y(value), ...attributes });

  const cursor = svg("line", { class: "cursor", y1: y(0), y2: y(levels.at(-1)) });
  const plot = svg("svg", { viewBox: "0 0 360 182", tabindex: 0, role: "slider", "aria-label": title, "aria-valuemin": 1, "aria-valuemax": config.run_seconds },
    levels.map((level) => [across(level), svg("text", { x: x(0) - 5, y: y(level) + 4, "text-anchor": "end" }, format(level))]),
    [0, 1, 2, 3, 4].map((quarter) => Math.round((quarter * config.run_seconds) / 4))
      .map((second) => svg("text", { x: x(second), y: 165, "text-anchor": "middle" }, whole(second))),
    svg("text", { x: x(config.run_seconds / 2), y: 179, "text-anchor": "middle" }, "seconds"),
    series.map(({ policy, kind, values }) =>
      svg("polyline", { class: `${policy} ${kind}`, points: values.map((v, i) => `${x(i + 1).toFixed(1)},${y(v).toFixed(1)}`).join(" ") })),
    isRate ? across(requested, { class: "requested" }) : [],
    cursor,
  );
  for (const type of ["pointerdown", "pointermove"]) {
    plot.addEventListener(type, ({ clientX, clientY }) => {
      const point = new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse());
      choose((point.x - x(0)) / (x(1) - x(0)));
    });
  }
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(Number(plot.getAttribute("aria-valuenow")) + step);
  });

  const readout = html("p", { class: "readout" });
  const passing = html("p", { id: "passing" }, html("span", {}, `Passes the requested ${percent(requested)} (dotted):`), " ",
    labels(policies, ({ policy, passes_rate_at: at }) => `${policy} ${at ? `at ${at} s` : "never"}`));
  const measured = (policy) => series.find((s) => s.policy === policy && s.kind === "measured").values;
  return {
    figure: html("figure", {}, html("figcaption", {}, title), plot, readout, isRate ? passing : []),
    show(second) {
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(second));
      readout.replaceChildren(`At ${second} s: `, ...labels(policies, ({ policy }) => `${policy} ${exact(measured(policy)[second - 1])}`));
      plot.setAttribute("aria-valuenow", second);
      plot.setAttribute("aria-valuetext", readout.textContent);
    },
  };
}

function call({ policy, go_call: code }) {
  const text = html("pre", {}, code);
  const button = html("button", { type: "button", "aria-label": `Copy the call for ${policy}` }, "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(text); // which still helps where the page may not use the clipboard
    await navigator.clipboard?.writeText(code).then(() => (button.textContent = "Copied"), () => {});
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

function render(result) {
  const { policies } = result;
  byId("summary").textContent = summary(result);
  byId("cards").replaceChildren(...policies.map(card));
  byId("legend").replaceChildren(
    ...labels(policies, ({ policy }) => `\u25a0 ${policy}`),
    ...["solid: measured", "dashed: textbook model", "point, touch or use the arrow keys for values"].flatMap((text) => [html("span", {}, text), " "]),
  );
  const choose = (second) => drawn.forEach(({ show }) => show(Math.min(Math.max(Math.round(second), 1), result.config.run_seconds)));
  const drawn = charts.map((spec) => chart(spec, result, choose));
  choose(Infinity);
  byId("charts").replaceChildren(...drawn.map(({ figure }) => figure));
  byId("calls").replaceChildren(...policies.map(call));
  fillTable("totals", columns.map((c) => c.title), policies.map(({ policy, measured, model }) =>
    [policy, ...columns.map(({ field, format }) => [format(measured[field]), html("small", {}, format(model[field]))])]));
  fillTable("decisions", ["Second", "Key", "Verdict", "Decided by", "Verification (simulated)"], policies.flatMap(({ policy, decisions }) =>
    decisions.map((d) => [policy, whole(d.second), `${d.key}`, d.verdict, d.authority, `${d.verify_ms} ms`])));
}

function summary({ config, policies: [{ measured }] }) {
  const load = measured.new_keys / config.expected_items;
  const dropped = percent(measured.dropped / measured.new_keys);
  return `${whole(measured.new_keys)} new keys arrive, ${digits(load)} times the plan. A fixed filter drops ${dropped} of them.`;
}
