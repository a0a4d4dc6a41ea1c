// Unpacks what archive.py packed, and draws one trial.

const blocks = document.querySelectorAll("script.block");
const EVENTS = Object.fromEntries([...document.querySelector("[name=event]").options].map(({ value, dataset }) => [value, dataset.label]));
const MAX_SIBLINGS = 100; // of one protocol

async function unpack(script) {
  const binary = atob(script.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function readIndex() {
  const columns = Object.entries(await unpack(document.getElementById("index")));
  return columns[0][1].map((_, row) => Object.fromEntries(columns.map(([name, values]) => [name, values[row]])));
}

async function readBlock(number) {
  const { texts, bodies } = await unpack(blocks[number]);
  for (const body of bodies) for (const turn of body.turns) turn.text = texts[turn.text];
  return bodies;
}

const textsOf = (body) => [
  ...body.turns.flatMap((turn) => [turn.text, turn.reasoning, ...(turn.tool_calls ?? []).map((call) => `${call.name}(${call.arguments})`)]),
  ...body.marks.flatMap((mark) => [mark.answer, mark.reason]),
  ...body.fouls.flatMap((foul) => [foul.reason, foul.detail]),
  body.error,
];

// Rounded down, so that nothing short of a pass reads as 100%.
const percent = (score) => `${Math.floor(100 * score + 1e-4)}%`;
const tag = (kind, text) => element("span", `badge ${kind}`, text);
const verdict = (trial) => (trial.result === "fail" && trial.outcome > 0 ? percent(trial.outcome) : trial.result);
const place = (trial) => joined(trial.protocol, trial.part, `run ${trial.run}`);

function button(className, action, ...children) {
  const node = element("button", className, ...children);
  node.addEventListener("click", action);
  return node;
}

function markView(mark) {
  const field = (label, text) => text && element("p", "", element("span", "label", `${label} `), text);
  return element(
    "div",
    "mark",
    mark.score != null && tag(percent(mark.score) === "100%" ? "pass" : "fail", `score ${percent(mark.score)}`),
    mark.kind && tag("plain", mark.kind.replace("_", " ")),
    mark.kind === "answer_attempt" && mark.complete === false && tag("warning", "before all facts were given"),
    mark.redundant && tag("warning", "asks what was already said"),
    mark.unreadable && tag("warning", "unreadable verdict"),
    field("Extracted answer", mark.answer && element("code", "", mark.answer)),
    field("Reason", mark.reason),
  );
}

function chatView(body) {
  let replies = 0;
  const views = body.turns.map((turn, index) => {
    const given = turn.speaker === "target" && turn.player === "gold";
    const names = { simulator: "User", target: `${given ? "Given" : "Assistant"} reply ${replies + 1}${given ? ", not the assistant's own" : ""}` };
    replies += turn.speaker === "target";
    const view = turnView(turn, names[turn.speaker]);
    view.classList.toggle("given", given);
    view.append(...body.marks.filter((mark) => mark.turn === index).map(markView).filter((mark) => mark.firstChild));
    if (index === body.wrong) {
      view.classList.add("wrong");
      view.prepend(element("strong", "flag", "It went wrong here"));
    }
    return view;
  });
  return element("div", "chat", ...views);
}

function siblingsView(trial, siblings, open) {
  const chip = (other) => {
    const signs = { pass: "✓", fail: other.outcome > 0 ? percent(other.outcome) : "✗" };
    const node = button(`chip ${other.result}`, () => open(other), signs[other.result] ?? "?");
    node.title = node.ariaLabel = `${place(other)}: ${verdict(other)}`;
    if (other === trial) node.ariaCurrent = "true";
    return node;
  };
  const row = (protocol) => {
    const runs = siblings.filter((other) => other.protocol === protocol);
    const more = runs.length > MAX_SIBLINGS && `and ${runs.length - MAX_SIBLINGS} more`;
    return element("span", "runs", element("span", "label", protocol), ...runs.slice(0, MAX_SIBLINGS).map(chip), more);
  };
  const protocols = [...new Set(siblings.map((other) => other.protocol))];
  return element("div", "siblings", element("span", "", "Same scenario:"), ...protocols.map(row));
}
