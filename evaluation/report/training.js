// The training report's transcript browser.

const sample = JSON.parse(document.getElementById("sample").textContent);
const filters = [...document.querySelectorAll(".filters select")];
const list = document.getElementById("list");
const pane = document.getElementById("conversation");

const figure = (name, value) => value != null && `${name} ${Number(value.toFixed(3))}`;
const badge = (record) => element("span", `badge ${record.result.replace(" ", "-")}`, record.result);
const place = (record) => joined(record.stage, record.protocol, record.step != null && `step ${record.step}`);

function rowsView(record) {
  const span = ([text, trained]) => element(trained ? "mark" : "span", "", text);
  return element(
    "div",
    `rows ${record.seat}`,
    element("h3", "", "Training rows"),
    element("p", "note", "The marked tokens are the ones that the seat sampled. Only they are trained on."),
    ...record.rows.map((row) => element("pre", "", ...row.map(span))),
  );
}

function show(record, button) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
  const facts = joined(
    place(record),
    record.seat && `${record.seat} in training`,
    figure("outcome", record.outcome),
    figure("reward", record.reward) || (record.stage === "train" && "dropped"),
    `ending: ${record.ending}`,
  );
  const parts = [
    element("h3", "", `${record.scenario ?? record.id} `, badge(record)),
    element("p", "note", facts),
    record.error && element("p", "notice warning", record.error),
    ...(record.fouls ?? []).map(foulView),
    element("div", "chat", ...record.turns.map((turn) => turnView(turn))),
    record.rows?.length && rowsView(record),
  ];
  pane.replaceChildren(...parts.filter(Boolean));
  pane.scrollTop = 0;
}

function entry(record) {
  const name = element("span", "name", record.scenario ?? record.id);
  const button = element("button", "", name, badge(record), element("small", "", joined(place(record), record.seat)));
  button.addEventListener("click", () => show(record, button));
  return button;
}

function refresh() {
  const shown = sample.filter((record) => filters.every(({ name, value }) => !value || record[name] === value));
  document.getElementById("count").textContent = `${shown.length} of ${sample.length}`;
  list.replaceChildren(...shown.map(entry));
  list.scrollTop = 0;
  if (shown.length) show(shown[0], list.firstChild);
  else pane.replaceChildren(element("p", "note", "No conversation matches these filters."));
}

for (const filter of filters) {
  for (const value of new Set(sample.map((record) => record[filter.name]).filter(Boolean))) filter.add(new Option(value));
  filter.addEventListener("change", refresh);
}
document.getElementById("private").addEventListener("change", ({ target }) => pane.classList.toggle("public", !target.checked));
refresh();
