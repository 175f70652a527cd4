// One agent's step, as a table and a few sentences. Users' names enter the page only as text, never as HTML.

const FORMULAS = {
  atc: "Adapt, then combine: psi = w − μ·gradient is sent, and the next w is the weighted sum of the psi.",
  cta: "Combine, then adapt: the next w is the weighted sum − μ·gradient, taken at that sum.",
  consensus: "Consensus: the next w is the weighted sum − μ·gradient, taken at the agent's own w.",
};

const nameOf = (sender) => (typeof sender === "number" ? data.agents[sender] : sender);
const isLie = (sender, form) => data.liars.includes(sender) && !form.is_yardstick;

function shape(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Each row is [kind, name, factor, values].
function exchangeRows({ name, terms, combined }, form) {
  const rows = terms.map(([sender, weight, value, delay], i) => {
    if (!i) return ["term", `own ${name}`, weight, value];
    const origin = `${name} from ${nameOf(sender)}`;
    if (value === null) return ["missing", origin, "missing", []];
    const age = delay ? `, ${delay} round${delay > 1 ? "s" : ""} old` : "";
    return isLie(sender, form) ? ["term lie", `${origin}, a lie${age}`, weight, value] : ["term", origin + age, weight, value];
  });
  return combined ? [...rows, ["sum", "weighted sum", "=", combined]] : rows;
}

function viewRows(view, form) {
  const rows = [["before", "w before", "", view.before]];
  let taken = 0;
  const addGradients = (stop) => {
    for (; taken < stop; taken++) rows.push(["gradient", "gradient", form.name ? -view.mu : "", view.gradients[taken]]);
  };
  for (const exchange of view.sat_out ? [] : view.exchanges) {
    addGradients(exchange.gradients_before);
    if (form.name === "atc") rows.push(["sum", "psi", "=", exchange.terms[0][2]]);
    rows.push(...exchangeRows(exchange, form));
  }
  addGradients(view.gradients.length);
  return [...rows, ["next", "next w", form.name ? "=" : "", view.w]];
}

function explanation(view, form) {
  if (!view) return "It ended no step in this round: it is computing, or waiting for its neighbours.";
  if (view.sat_out) return "It sat this round out. It sent nothing, heard nothing and kept its w.";
  const sentences = [FORMULAS[form.name] ?? `What it worked out and exchanged, in order, with μ = ${view.mu}.`];
  if (form.updates.length) sentences.push(`Its step is not along the plain gradient, but that of ${form.updates.join(" and ")}.`);
  if (form.combiner) sentences.push(`It combines by the ${form.combiner} rule, and not by a weighted sum.`);
  else if (view.exchanges.some((one) => !one.combined)) sentences.push("Where no weights are shown, the strategy works out its own.");
  if (data.round_seconds) sentences.push(`This is its step ${view.step}. It uses the newest unused message from each neighbour.`);
  return sentences.join(" ");
}

function remarks(view, form, chosen) {
  const exchanges = view && !view.sat_out ? view.exchanges : [];
  const missesOne = exchanges.some((one) => one.combined && one.terms.some(([, , value]) => value === null));
  return [
    view && data.has_more_entries && "These are the first numbers of each vector.",
    missesOne && "A missing message's weight goes to the agent itself.",
    isLie(chosen, form) && "This agent is a liar: its neighbours get something else than its own value.",
  ].filter(Boolean).join(" ");
}

function showView(view, form, chosen) {
  byId("formula").textContent = explanation(view, form);
  byId("remarks").textContent = remarks(view, form, chosen);
  const table = byId("view");
  table.replaceChildren();
  if (!view) return;
  const head = table.createTHead().insertRow();
  for (const heading of ["", "times", ...data.entries]) shape(head, "th", {}, heading);
  const body = table.createTBody();
  for (const [kind, name, factor, values] of viewRows(view, form)) {
    const row = shape(body, "tr", { class: kind });
    const cells = data.entries.map((_, j) => (values[j] === null ? "overflow" : values[j]?.toPrecision(6)));
    for (const text of [name, factor, ...cells]) row.insertCell().textContent = text ?? "";
  }
}
