"use strict";

const byId = (id) => document.getElementById(id);
const task = JSON.parse(byId("task").textContent);
const fitted = new Set(task.fitted);
const searching = task.keys.length === 0;
const MOST_MATCHES = 60;

// Each answer is {key, record, cell}, the latest last. Some may be from an earlier page of this
// folder that was never saved. They are saved with the others, until a fit has them.
let answers = [];
let unsaved = false;
let matches = [];
let marked = 0;

function load() {
  try {
    const stored = JSON.parse(localStorage.getItem(task.store) ?? "[]");
    answers = stored.filter((answer) => !fitted.has(answer.key));
  } catch {
    byId("trouble").hidden = false;
  }
}

function store() {
  unsaved = true;
  try {
    localStorage.setItem(task.store, JSON.stringify(answers));
  } catch {
    byId("trouble").hidden = false;
  }
}

function openItems() {
  const answered = new Set(answers.map((answer) => answer.key));
  return task.items.filter((item) => !answered.has(item.key));
}

function lastOwnAnswer() {
  const own = new Set(task.items.map((item) => item.key));
  return answers.findLastIndex((answer) => own.has(answer.key));
}

// Users' text goes in as text, and never as markup.
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className, dir: "auto" });
}

function showItem(item) {
  const parts = item.pictures.map((src) => Object.assign(new Image(), { src, alt: "The picture" }));
  for (const [name, text] of item.texts) {
    parts.push(element("h2", name), element("p", text, "text"));
  }
  const cells = document.createElement("dl");
  for (const [name, cell] of item.id ? [["id", item.id], ...item.cells] : item.cells) {
    cells.append(element("dt", name), element("dd", cell));
  }
  byId("row").replaceChildren(...parts, cells);
  byId("row").scrollTop = 0;
}

function plain(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

// Those that hold every word. The more a name is the query itself, the earlier it comes.
function classesLike(query) {
  const words = query.split(/\s+/);
  const rank = (name) =>
    [name === query, name.endsWith(` ${query}`), name.startsWith(query), name.includes(query), true]
      .indexOf(true);
  return task.classes
    .map((each) => ({ each, name: plain(each.name) }))
    .filter(({ name }) => words.every((word) => name.includes(word)))
    .sort((a, b) => rank(a.name) - rank(b.name))
    .map(({ each }) => each);
}

function showClasses() {
  const query = plain(byId("search").value.trim());
  matches = searching ? classesLike(query).slice(0, MOST_MATCHES) : task.classes;
  marked = Math.min(marked, matches.length - 1);
  const buttons = matches.map((each, place) => {
    const button = element("button", each.name, searching && place === marked ? "marked" : "");
    if (!searching) button.prepend(element("kbd", task.keys[place]));
    button.addEventListener("click", () => answer(each.cell));
    return button;
  });
  byId("classes").replaceChildren(...buttons);
  if (!buttons.length) byId("classes").append(element("p", "No class matches.", "quiet"));
  buttons[marked]?.scrollIntoView({ block: "nearest" });
}

function show() {
  const left = openItems();
  const done = left.length === 0;
  const count = task.items.length - left.length;
  byId("count").textContent = `${count} of ${task.items.length} answered`;
  Object.assign(byId("progress"), { max: task.items.length || 1, value: count });
  byId("hint").textContent = done ? "" : left[0].hint;
  byId("done").hidden = !done;
  byId("row").hidden = byId("classes").hidden = byId("unclear").disabled = done;
  byId("search").hidden = done || !searching;
  byId("undo").disabled = count === 0;
  byId("save").disabled = answers.length === 0;
  byId("save").classList.toggle("due", done);
  byId("search").value = "";
  marked = -1; // so that a stray Enter answers nothing
  if (!done) {
    showItem(left[0]);
    showClasses();
  }
  byId(done ? "save" : searching ? "search" : "row").focus();
}

function answer(cell) {
  const [item] = openItems();
  if (!item) return;
  answers.push({ key: item.key, record: item.record, cell });
  store();
  show();
}

function undo() {
  const place = lastOwnAnswer();
  if (place < 0) return;
  answers.splice(place, 1);
  store();
  show();
}

function save() {
  if (!answers.length) return;
  const records = answers.map(({ record, cell }) => new Map([...record, ["verified", cell]]));
  const header = [...new Set(records.flatMap((record) => [...record.keys()]))];
  const rows = [header, ...records.map((record) => header.map((name) => record.get(name) ?? ""))];
  const lines = rows.map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(","));
  // The byte order mark tells spreadsheets that this is UTF-8.
  const file = new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(file), download: task.file }).click();
  unsaved = false;
}

function mark(step) {
  marked = Math.max(marked + step, 0);
  showClasses();
}

function actionOf({ key, ctrlKey, metaKey, altKey, target }) {
  const typing = byId("search").value !== "";
  if (ctrlKey || metaKey) return { s: save, z: typing ? null : undo }[key.toLowerCase()];
  if (altKey) return null;
  if (key === "ArrowLeft" && !typing) return undo;
  if (key === "?" && !typing) return () => answer(task.cannotTell);
  if (!searching) {
    const chosen = task.classes[task.keys.indexOf(key.toLowerCase())];
    return chosen && (() => answer(chosen.cell));
  }
  if (target !== byId("search")) return null;
  if (key === "Enter") return matches[marked] && (() => answer(matches[marked].cell));
  return { ArrowDown: () => mark(1), ArrowUp: () => mark(-1) }[key];
}

document.addEventListener("keydown", (event) => {
  const action = event.isComposing ? null : actionOf(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not answer rows that nobody has seen.
  if (!event.repeat) action();
});
byId("search").addEventListener("input", () => {
  marked = byId("search").value.trim() ? 0 : -1;
  showClasses();
});
byId("unclear").addEventListener("click", () => answer(task.cannotTell));
byId("undo").addEventListener("click", undo);
byId("save").addEventListener("click", save);

// The page may be open in two tabs.
window.addEventListener("storage", (event) => {
  if (event.key !== task.store) return;
  load();
  show();
});
window.addEventListener("beforeunload", (event) => {
  if (unsaved && !byId("trouble").hidden) event.preventDefault();
});

byId("classes").classList.toggle("searched", searching);
load();
show();
