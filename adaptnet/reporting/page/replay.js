// Draws the recorded rounds, and plays them.

const controls = ["slider", "strategy", "agent"].map(byId);
const [slider, strategyMenu, agentMenu] = controls;
const places = data.places.map(([x, y]) => [x, -y]); // a page's y runs downwards
const FRAME_MS = 800;
const MOST_MESSAGES = 400; // beyond this, only those to the chosen agent are drawn
let timer = null;

function drawAgent([x, y], k) {
  const group = shape(byId("agents"), "g", { transform: `translate(${x} ${y})` });
  const r = data.radius;
  const { lines, offset } = data.names[k];
  shape(group, "title", {}, data.agents[k]);
  if (data.liars.includes(k)) shape(group, "rect", { class: "lie", x: -r, y: -r, width: 2 * r, height: 2 * r });
  else shape(group, "circle", { r });
  lines.forEach((line, i) => {
    const down = 1.2 * data.font * (i - (lines.length - 1) / 2);
    shape(group, "text", { x: offset[0], y: down - offset[1] }, line);
  });
  group.onclick = () => {
    agentMenu.value = k;
    show();
  };
  return group;
}

function drawMessage({ sender, receiver, kind }, isChosen) {
  const [[x, y], [toX, toY]] = [places[sender], places[receiver]];
  const at = (part) => `translate(${x + part * (toX - x)}px, ${y + part * (toY - y)}px)`;
  const mark =
    kind === "lost"
      ? shape(byId("messages"), "path", { class: kind, d: "M-2-2 2 2M-2 2 2-2" })
      : shape(byId("messages"), "circle", { class: kind, r: isChosen ? 2.2 : 1.4 });
  mark.style.transform = at(kind === "lost" ? 0.45 : 0.7);
  if (!matchMedia("(prefers-reduced-motion)").matches) {
    mark.animate({ transform: [at(0), mark.style.transform] }, 0.8 * FRAME_MS);
  }
}

function kindOf([sender, , value, delay], form) {
  if (value === null) return "lost";
  if (isLie(sender, form)) return "lie";
  return delay ? "old" : "delivered";
}

function showMessages(views, form, chosen) {
  const messages = views.flatMap((view, receiver) =>
    (view?.exchanges ?? [])
      .flatMap((exchange) => exchange.terms.slice(1))
      .filter(([sender]) => typeof sender === "number")
      .map((term) => ({ sender: term[0], receiver, kind: kindOf(term, form) })),
  );
  byId("messages").replaceChildren();
  for (const message of messages) {
    const isChosen = message.receiver === chosen;
    if (isChosen || messages.length <= MOST_MESSAGES) drawMessage(message, isChosen);
  }
}

function show() {
  const [frame, strategy, chosen] = controls.map((control) => Number(control.value));
  const now = (all) => all[frame][strategy];
  const [views, counts, form] = [now(data.agent_rounds), now(data.histograms), data.forms[strategy]];
  const round = `Round ${data.rounds[frame].toLocaleString("en")}`;
  slider.ariaValueText = round;
  byId("status").textContent = `${round} · network ${data.measure} ${now(data.means)}`;
  byId("view-title").textContent = `Agent ${data.agents[chosen]} · ${data.measure} ${now(data.levels)[chosen]}`;
  agents.forEach((group, k) => {
    group.style.color = data.colours[now(data.bins)[k]];
    group.classList.toggle("chosen", k === chosen);
    group.classList.toggle("idle", !views[k] || views[k].sat_out);
  });
  bars.forEach((bar, i) => (bar.style.height = `${(100 * counts[i]) / Math.max(...counts)}%`));
  showMessages(views, form, chosen);
  showView(views[chosen], form, chosen);
  history.replaceState([frame, strategy, chosen], ""); // for a reader who leaves and comes back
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
strategyMenu.append(...data.strategies.map((name, i) => new Option(name, i)));
agentMenu.append(...data.agents.map((name, k) => new Option(name, k)));
byId("tags").textContent = data.names
  .flatMap(({ lines, is_tag }, k) => (is_tag ? [`${lines[0]} ${data.agents[k]}`] : []))
  .join(" · ");
history.state?.forEach((value, i) => (controls[i].value = value));

byId("play").onclick = () => (timer ? pause() : play());
byId("back").onclick = () => (pause(), move(-1));
byId("step").onclick = () => (pause(), move(1));
slider.oninput = () => (pause(), show());
strategyMenu.onchange = agentMenu.onchange = show;
show();
