// The list of memories, a page at a time: search, filters, and adding one.

import { latest, request } from "./api.js";
import { labels, memoryLink } from "./detail.js";
import { $, action, button, el, fill, tag } from "./dom.js";
import { PAGE, pager } from "./pager.js";
import { explain } from "./sentences.js";
import { follow, me, refresh } from "./shown.js";
import { day, reasons, t, term } from "./words.js";

const read = latest();
const pages = pager($("memories"), load);
let memories;
let lastTurn = {};
let name = ""; // from the map
let closest = false; // whether to list the nearest memories although none matches
let typing;

follow(() => {
  offerKinds($("kind"), ["", ...me.kinds], "");
  offerKinds($("add-kind"), me.kinds.filter((kind) => kind !== "procedure"), "fact");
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
  const { found, total } = await read("memories", { ...filters, matching: !closest, limit: PAGE, offset: pages.offset });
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
    el("p", {}, t(q || kind || name || status !== "current" ? "noMatch" : "noMemories")),
    q && status === "current" && !closest && button("button.quiet", "showClosest", showClosest),
  );
}

function card(memory) {
  const same = ({ id }) => id === memory.id;
  return el("li", {},
    memoryLink(memory, { id: `memory-${memory.id}` }),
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

$("add").onclick = action(() => $("adding").showModal());
$("add-form").onsubmit = action(async () => {
  const body = { text: $("add-text").value, kind: $("add-kind").value, field: $("add-field").value.trim() || null };
  const memory = await (await request("POST", "memories", { body })).json();
  $("added").textContent = memory.status === "held" ? `${t("waiting")} ${explain(memory.held_because)}` : "";
  $("add-text").value = $("add-field").value = "";
  $("adding").close();
  refresh();
});
