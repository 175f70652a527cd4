// Shows the recorded rounds. Users' names enter the page only as text, never as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("replay-data").textContent);
const [slider, strategyMenu, agentMenu] = ["slider", "strategy", "agent"].map(byId);
const places = data.places.map(([x, y]) => [100 * x, 100 * y]);
const FRAME_MS = 800;
const MOST_MESSAGES = 400; // beyond this, only those to the chosen agent are drawn
const FORMULAS = {
  atc: "Adapt, then combine: ψ = w − μ·gradient is sent, and the next w is the weighted sum of the ψ.",
  cta: "Combine, then adapt: the next w is the weighted sum − μ·gradient, taken at that sum.",
  consensus: "Consensus: the next w is the weighted sum − μ·gradient, taken at the agent's own w.",
};
let timer = null;

const inDecibels = (level) => (level === null ? "off the scale" : `${level.toFixed(1)} dB`);
const nameOf = (sender) => (typeof sender === "number" ? data.agents[sender] : sender);

function shape(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function colourOf(level) {
  const [low, high] = data.scale;
  const bin = Math.floor((data.colours.length * ((level ?? high) - low)) / (high - low));
  return data.colours[Math.max(0, Math.min(bin, data.colours.length - 1))];
}

function drawAgent([x, y], k) {
  const group = shape(byId("agents"), "g", { transform: `translate(${x} ${y})` });
  const name = data.agents[k];
  shape(group, "title", {}, name);
  shape(group, "circle", { r: 5.5 });
  shape(group, "text", { y: -7 }, name.length > 9 ? `${name.slice(0, 8)}…` : name);
  group.onclick = () => {
    agentMenu.selectedIndex = k;
    show();
  };
  return group;
}

function drawMessage({ sender, receiver, isLost }, isChosen) {
  const [[x, y], [toX, toY]] = [places[sender], places[receiver]];
  const at = (part) => `translate(${x + part * (toX - x)}px, ${y + part * (toY - y)}px)`;
  const mark = isLost
    ? shape(byId("messages"), "path", { class: "lost", d: "M-2-2 2 2M-2 2 2-2" })
    : shape(byId("messages"), "circle", { class: "delivered", r: isChosen ? 2 : 1.2 });
  mark.style.transform = at(isLost ? 0.45 : 0.75);
  if (!matchMedia("(prefers-reduced-motion)").matches) {
    mark.animate({ transform: [at(0), mark.style.transform] }, 0.8 * FRAME_MS);
  }
}

function showMessages(views, chosen) {
  const messages = views.flatMap((view, receiver) =>
    view.exchanges
      .flatMap((exchange) => exchange.terms.slice(1))
      .filter(([sender]) => typeof sender === "number")
      .map(([sender, , value]) => ({ sender, receiver, isLost: value === null })),
  );
  byId("messages").replaceChildren();
  for (const message of messages) {
    const isChosen = message.receiver === chosen;
    if (isChosen || messages.length <= MOST_MESSAGES) drawMessage(message, isChosen);
  }
}

// Each row is [kind, name, factor, values].
function exchangeRows({ terms, combined }) {
  const rows = terms.map(([sender, weight, value], i) =>
    value === null
      ? ["missing", `from ${nameOf(sender)}`, "missing", []]
      : ["term", i ? `from ${nameOf(sender)}` : "own, as sent", weight, value],
  );
  return combined ? [...rows, ["sum", "weighted sum", "=", combined]] : rows;
}

function viewRows(view) {
  const before = ["before", "w before", "", view.before];
  const gradients = view.gradients.map((one) => ["gradient", "gradient", view.form ? -view.mu : "", one]);
  const exchanges = view.exchanges.flatMap(exchangeRows);
  const next = ["next", "next w", view.form ? "=" : "", view.w];
  if (view.form === "atc") {
    const psi = ["sum", "ψ", "=", view.exchanges[0].terms[0][2]];
    return [before, ...gradients, psi, ...exchanges, next];
  }
  return [before, ...exchanges, ...gradients, next];
}

function showView(view) {
  const table = byId("view");
  table.replaceChildren();
  const head = table.createTHead().insertRow();
  for (const heading of ["", "times", ...data.entries]) shape(head, "th", {}, heading);
  const body = table.createTBody();
  for (const [kind, name, factor, values] of viewRows(view)) {
    const row = shape(body, "tr", { class: kind });
    const cells = data.entries.map((_, j) => (values[j] === null ? "overflow" : values[j]?.toPrecision(6)));
    for (const text of [name, factor, ...cells]) row.insertCell().textContent = text ?? "";
  }
  byId("formula").textContent =
    FORMULAS[view.form] ?? `What the agent exchanged, its gradients (μ = ${view.mu}), and where it ended.`;
}

function show() {
  const [frame, strategy, chosen] = [slider.valueAsNumber, strategyMenu.selectedIndex, agentMenu.selectedIndex];
  const [views, levels, counts] = [data.agent_rounds, data.levels, data.histograms].map((all) => all[frame][strategy]);
  const round = `Round ${data.rounds[frame].toLocaleString("en")}`;
  slider.ariaValueText = round;
  byId("status").textContent = `${round} · network error ${inDecibels(data.means[frame][strategy])}`;
  byId("view-title").textContent = `Agent ${data.agents[chosen]} · error ${inDecibels(levels[chosen])}`;
  agents.forEach((group, k) => {
    group.style.color = colourOf(levels[k]);
    group.classList.toggle("chosen", k === chosen);
  });
  bars.forEach((bar, i) => (bar.style.height = `${(100 * counts[i]) / Math.max(...counts)}%`));
  showMessages(views, chosen);
  showView(views[chosen]);
}

function move(frames) {
  slider.valueAsNumber += frames;
  if (slider.value === slider.max) pause();
  show();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (slider.value === slider.max) slider.value = 0;
  timer = setInterval(move, FRAME_MS, 1);
  byId("play").textContent = "Pause";
  show();
}

for (const [l, k] of data.links.filter(([l, k]) => l < k)) {
  shape(byId("links"), "path", { d: `M${places[l]} ${places[k]}` });
}
const agents = places.map(drawAgent);
const bars = data.colours.map((colour) => shape(byId("histogram"), "div", { style: `background: ${colour}` }));
strategyMenu.append(...data.strategies.map((name) => new Option(name)));
agentMenu.append(...data.agents.map((name) => new Option(name)));

byId("play").onclick = () => (timer ? pause() : play());
byId("back").onclick = () => (pause(), move(-1));
byId("step").onclick = () => (pause(), move(1));
slider.oninput = () => (pause(), show());
strategyMenu.onchange = agentMenu.onchange = show;
show();
