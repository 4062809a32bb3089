// One memory: the words it came from, its history, and the ways to correct it.

import { get, path, request } from "./api.js";
import { $, action, el, tag } from "./dom.js";
import { offerToForget } from "./forget.js";
import { explain } from "./sentences.js";
import { refresh } from "./shown.js";
import { day, moment, t, term } from "./words.js";

let shown;
let owner; // the query that names a user or a space, if it is not the user in view

const expired = (memory) => memory.valid_until && new Date(memory.valid_until) <= new Date();
const ended = (memory) => memory.status === "replaced" && !memory.replaced_by;
const statusOf = (memory) => (expired(memory) ? "expired" : ended(memory) ? "ended" : memory.status);

export function labels(memory) {
  const status = statusOf(memory);
  return [
    tag([memory.kind, memory.field].filter(Boolean).map(term).join(" · ")),
    status !== "current" && tag(term(status), "warn"),
    memory.pinned && tag(term("pinned"), "warn"),
    memory.confirmations > 1 && tag(t("saidTimes", memory.confirmations)),
    memory.valid_until && tag(t("until", day(memory.valid_until))),
  ].filter(Boolean);
}

export function memoryLink({ id, text, kind, space }, properties) {
  if (kind === "procedure" || space) return el("p.text", {}, text); // the team's, not the user's
  const onclick = action(() => openMemory(id));
  return el("button.link.text", { onclick, ...properties }, el("span", {}, text));
}

export async function openMemory(id, whose = {}) {
  owner = whose;
  await load(id);
  $("detail-text").value = shown.text;
  $("detail").showModal();
}

async function load(id) {
  const route = path`memories/${id}`;
  const [memory, history] = await Promise.all([get(route, owner), get(`${route}/history`, owner)]);
  shown = memory;
  $("detail-state").textContent = memory.status === "held" ? `${t("waiting")} ${explain(memory.held_because)}` : "";
  $("detail-tags").replaceChildren(...labels(memory));
  $("pin").textContent = t(memory.pinned ? "unpin" : "pin");
  $("restore").hidden = ["current", "held"].includes(statusOf(memory));
  $("history").replaceChildren(...history.map(step).reverse());
}

function step({ at, action, by, quote, was, id, text }) {
  return el("li", {},
    el("p", {}, el("b", {}, term(action)), " ", el("span.note", {}, `${moment(at)} · ${term(`by ${by}`)}`)),
    id !== shown.id && el("p.text", {}, t("otherVersion", text)),
    was && el("p.text", {}, t("was", was)),
    quote && el("blockquote", {}, quote),
  );
}

/** An edit that is held for review is a memory of its own, and the dialog moves on to it. */
async function write(method, suffix, body) {
  const response = await request(method, path`memories/${shown.id}` + suffix, { body, query: owner });
  refresh();
  await load((await response.json()).id);
  $("detail-state").textContent ||= t("saved");
}

function typed() {
  const text = $("detail-text").value;
  return text === shown.text ? {} : { text };
}

$("detail-text").oninput = () => shown.status === "held" || ($("detail-state").textContent = "");
$("edit").onsubmit = action(() => write("PATCH", "", typed()));
$("pin").onclick = action(() => write("PATCH", "", { ...typed(), pinned: !shown.pinned }));
$("restore").onclick = action(async () => {
  await write("POST", "/restore");
  if (typed().text) await write("PATCH", "", typed());
  $("pin").focus();
});
$("forget").onclick = action(() => offerToForget(shown, owner));
// The list may have been drawn again meanwhile, without the button that opened the dialog.
$("detail").onclose = () => {
  if (!document.activeElement.closest("main")) ($(`memory-${shown.id}`) ?? $("memory-list")).focus();
};
