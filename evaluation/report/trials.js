// The evaluation report's transcript browser. The address holds its filters and the open trial.

const PAGE = 50;
const KEY = ["scenario", "protocol", "part", "run"];
const byId = (id) => document.getElementById(id);
const [section, list, head, pane] = ["transcripts", "list", "heading", "conversation"].map(byId);
const filters = Object.fromEntries([...section.querySelectorAll(".filters [name]")].map((input) => [input.name, input]));
const number = (count) => count.toLocaleString("en");

let trials = [];
let matches = [];
let page = 0;
let current = null;
let searched = { query: "", homes: new Set() };
let refreshes = 0; // lets a later refresh stop one that is still searching

const keyOf = (trial) => JSON.stringify(KEY.map((name) => trial[name]));
const valueOf = (input) => (input.type === "checkbox" ? (input.checked ? "yes" : "") : input.value.trim());
const patternOf = (query, flags = "") => new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), `iu${flags}`);

function address() {
  const values = Object.entries(filters).map(([name, input]) => [name, valueOf(input)]);
  return `#${new URLSearchParams([...values.filter(([, value]) => value), ["open", current ? keyOf(current) : ""]])}`;
}

// One block at a time, so that a search never holds the whole run's text.
async function search(query, isStale) {
  if (!query || query === searched.query) return;
  const pattern = patternOf(query);
  const homes = new Set();
  byId("count").textContent = "Searching…";
  for (let block = 0; block < blocks.length; block++) {
    const bodies = await readBlock(block);
    if (isStale()) return;
    bodies.forEach((body, at) => textsOf(body).some((text) => text && pattern.test(text)) && homes.add(`${block},${at}`));
  }
  searched = { query, homes };
}

async function refresh(wanted) {
  const ticket = ++refreshes;
  const { failures, protocol, group, event, query } = Object.fromEntries(Object.entries(filters).map(([name, input]) => [name, valueOf(input)]));
  section.ariaBusy = "true";
  await search(query, () => ticket !== refreshes);
  if (ticket !== refreshes) return;
  const pattern = patternOf(query);
  matches = trials.filter(
    (trial) =>
      (!failures || trial.result === "fail") &&
      (!protocol || trial.protocol === protocol) &&
      (!group || trial.group === group) &&
      (!event || trial.events.includes(event)) &&
      (!query || pattern.test(trial.scenario) || searched.homes.has(String(trial.home))),
  );
  byId("count").textContent = `${number(matches.length)} of ${number(trials.length)}`;
  turnTo(0);
  await open(wanted ?? matches[0] ?? null);
  if (ticket === refreshes) section.ariaBusy = "false";
}

function entry(trial) {
  const story = joined(trial.wrong_reply && `wrong at reply ${trial.wrong_reply}`, ...trial.events.map((event) => EVENTS[event]));
  const name = element("span", "name", trial.scenario);
  return button("", () => visit(trial), name, tag(trial.result, verdict(trial)), element("small", "", joined(place(trial), story)));
}

function turnTo(wanted) {
  const pages = Math.max(1, Math.ceil(matches.length / PAGE));
  page = Math.min(Math.max(wanted, 0), pages - 1);
  list.replaceChildren(...matches.slice(page * PAGE, (page + 1) * PAGE).map(entry));
  list.scrollTop = 0;
  Object.assign(byId("page"), { value: page + 1, max: pages });
  byId("pages").textContent = `of ${number(pages)}`;
  byId("previous").ariaDisabled = String(page === 0);
  byId("next").ariaDisabled = String(page === pages - 1);
  markCurrent();
}

// The list is one stop for the Tab key; the arrows move within it.
function markCurrent() {
  const chosen = list.children[matches.indexOf(current) - page * PAGE];
  for (const node of list.children) {
    node.ariaCurrent = node === chosen ? "true" : null;
    node.tabIndex = node === (chosen ?? list.firstChild) ? 0 : -1;
  }
  return chosen;
}

async function open(trial) {
  current = trial;
  const position = matches.indexOf(trial);
  if (position >= 0 && Math.floor(position / PAGE) !== page) turnTo(Math.floor(position / PAGE));
  const chosen = markCurrent();
  if (chosen) list.scrollTop = Math.min(Math.max(list.scrollTop, chosen.offsetTop + chosen.offsetHeight - list.clientHeight), chosen.offsetTop);
  const body = trial?.home && (await readBlock(trial.home[0]))[trial.home[1]];
  if (trial !== current) return;
  const hadFocus = head.contains(document.activeElement);
  head.replaceChildren(...(trial ? headView(trial, body) : []));
  if (hadFocus) head.querySelector("[aria-current]")?.focus();
  const absence = trial ? "The page had no room for this text. It is in conversations.jsonl." : "No conversation matches these filters.";
  const parts = body ? [body.error && element("p", "notice warning", body.error), ...body.fouls.map(foulView), chatView(body)] : [element("p", "note", absence)];
  pane.replaceChildren(...parts.filter(Boolean));
  jump(highlight(valueOf(filters.query)));
}

function headView(trial, body) {
  const link = element("a", "", "Link");
  link.href = address();
  const siblings = trials.filter((other) => other.scenario === trial.scenario);
  const ending = body && body.ending !== "complete" && `ending: ${body.ending.replace("_", " ")}`;
  const wrong = body?.wrong != null && button("jump", () => jump(), `Went wrong at reply ${trial.wrong_reply}`);
  return [
    element("div", "title", element("h3", "", `${trial.scenario} `, tag(trial.result, verdict(trial))), wrong, link),
    element("p", "note", joined(place(trial), trial.group, body?.model, body?.date, ending)),
    siblings.length > 1 && siblingsView(trial, siblings, visit),
  ].filter(Boolean);
}

// Stops a little short, to show what the reply answered.
function jump(to = pane.querySelector(".wrong")) {
  pane.scrollTop = to ? to.offsetTop - pane.clientHeight / 4 : 0;
}

// Returns the element with the first match.
function highlight(query) {
  const ranges = [];
  const pattern = patternOf(query, "g");
  const walker = document.createTreeWalker(pane, NodeFilter.SHOW_TEXT);
  for (let node; query && (node = walker.nextNode()); ) {
    for (const { index, 0: found } of node.data.matchAll(pattern)) {
      ranges.push(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + found.length }));
      node.parentElement.closest("details")?.setAttribute("open", "");
    }
  }
  CSS.highlights?.set("found", ranges.reduce((all, range) => all.add(range), new Highlight()));
  return ranges[0]?.startContainer.parentElement;
}

// Back returns to the trial that was open before.
function visit(trial) {
  history.replaceState(null, "", address());
  open(trial);
  history.pushState(null, "", address());
}

async function refilter() {
  await refresh();
  history.replaceState(null, "", address());
}

async function followAddress() {
  const values = new URLSearchParams(location.hash.slice(1));
  if (!values.has("open")) return current || refresh();
  for (const [name, input] of Object.entries(filters)) input[input.type === "checkbox" ? "checked" : "value"] = values.get(name) ?? "";
  const key = values.get("open");
  const wanted = trials.find((trial) => keyOf(trial) === key);
  section.scrollIntoView();
  await refresh(wanted);
  if (key && !wanted) head.prepend(element("p", "notice warning", "The link names a conversation that this report does not have."));
  else history.replaceState(null, "", address());
}

function step(event) {
  const here = page * PAGE + [...list.children].indexOf(event.target);
  const trial = matches[{ ArrowDown: here + 1, ArrowUp: here - 1, Home: 0, End: matches.length - 1 }[event.key]];
  if (!trial) return;
  event.preventDefault();
  open(trial);
  markCurrent().focus();
  history.replaceState(null, "", address());
}

async function start() {
  trials = await readIndex();
  for (const name of ["protocol", "group"]) {
    const values = new Set(trials.map((trial) => trial[name]).filter(Boolean));
    for (const value of values) filters[name].add(new Option(value, value));
    filters[name].parentElement.hidden = values.size < 2;
  }
  for (const input of Object.values(filters)) input.addEventListener("input", refilter);
  byId("previous").addEventListener("click", () => turnTo(page - 1));
  byId("next").addEventListener("click", () => turnTo(page + 1));
  byId("page").addEventListener("change", ({ target }) => turnTo(Math.floor(target.value) - 1));
  list.addEventListener("keydown", step);
  addEventListener("hashchange", followAddress);
  await followAddress();
}

start().catch((error) => pane.replaceChildren(element("p", "notice warning", `The transcripts could not be unpacked: ${error}`)));
