// The list of memories, a page at a time: search, filters, and adding one.

import { latest, request } from "./api.js";
import { labels, mayChange, memoryLink } from "./detail.js";
import { $, action, button, el, fields, fill, tag } from "./dom.js";
import { PAGE, pager } from "./pager.js";
import { isTyped, recordForm } from "./record.js";
import { explain } from "./sentences.js";
import { follow, me, refresh, space } from "./shown.js";
import { day, reasons, t, term } from "./words.js";

const read = latest();
const pages = pager($("memories"), load);
let memories;
let lastTurn = {};
let name = ""; // from the map
let closest = false; // whether to list the nearest memories although none matches
let typing;
let readData;

follow(() => {
  offerKinds($("kind"), ["", ...me.kinds], "");
  offerKinds($("add-kind"), me.kinds.filter((kind) => kind !== "procedure"), "fact");
  $("add").hidden = !mayChange({ space });
  return load();
});

function offerKinds(select, kinds, usual) {
  const chosen = select.value || usual;
  fill(select, kinds.map((value) => el("option", { value }, value ? term(value) : t("allKinds"))));
  select.value = chosen;
}

/** The list points out what the thread's last turn recalled and changed. */
export function markTurn(turn) {
  lastTurn = turn;
  if (memories?.length) fill($("memory-list"), memories.map(card));
}

export function listName(chosen) {
  $("filters").reset();
  name = chosen;
  pages.offset = 0;
  $("memories-tab").click();
  $("memory-list").focus();
}

async function load() {
  const filters = { q: $("query").value.trim(), kind: $("kind").value, status: $("status").value, name };
  const query = { ...filters, space, matching: !closest, limit: PAGE, offset: pages.offset };
  const { found, total } = await read("memories", query);
  memories = found;
  $("name").hidden = !name;
  $("name").textContent = t("aboutName", name);
  fill($("memory-list"), found.length ? found.map(card) : [nothing(filters)]);
  pages.show(found.length, total);
}

function nothing({ q, kind, status }) {
  const showClosest = () => {
    closest = true;
    return load();
  };
  return el("li.empty", {},
    el("p", {}, t(q || kind || name || status !== "current" ? "noMatch" : space ? "emptySpace" : "noMemories")),
    q && status === "current" && !closest && button("button.quiet", "showClosest", showClosest),
  );
}

function card(memory) {
  const same = ({ id }) => id === memory.id;
  const unsaid = Object.entries(memory.data).filter(([name]) => !memory.text.includes(`${name}: `));
  return el("li", {},
    memoryLink(memory, { id: `memory-${memory.id}` }),
    fields(Object.fromEntries(unsaid)),
    memory.why && el("p.note", {}, reasons(memory.why)),
    el("div.tags", {},
      labels(memory),
      lastTurn.remembered?.some(same) && tag(t("justSaved"), "good"),
      lastTurn.recalled?.some(same) && tag(t("justRecalled"), "good"),
      el("time.note", { dateTime: memory.said_at }, day(memory.said_at)),
    ),
  );
}

$("filters").onsubmit = (event) => event.preventDefault();
$("filters").oninput = () => {
  closest = false;
  $("added").textContent = "";
  clearTimeout(typing);
  typing = setTimeout(pages.turnTo, 250, 0);
};
$("name").onclick = () => {
  name = "";
  $("query").focus();
  pages.turnTo(0);
};

function drawAddForm() {
  const kind = $("add-kind").value;
  readData = recordForm($("add-data"), kind);
  $("add-text").required = !isTyped(kind);
  $("add-field").hidden = isTyped(kind);
}

$("add-kind").onchange = drawAddForm;
$("add").onclick = action(() => {
  if (!readData) drawAddForm();
  $("adding").showModal();
});
$("add-form").onsubmit = action(async () => {
  const field = (!$("add-field").hidden && $("add-field").value.trim()) || null;
  const body = { text: $("add-text").value, kind: $("add-kind").value, field, data: readData() };
  const memory = await (await request("POST", "memories", { body, query: { space } })).json();
  $("added").textContent = memory.status === "held" ? `${t("waiting")} ${explain(memory.held_because)}` : "";
  $("add-text").value = $("add-field").value = "";
  drawAddForm();
  $("adding").close();
  refresh();
});
