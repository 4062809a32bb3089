// One memory: the words it came from, its history, and the ways to correct it.

import { get, path, request } from "./api.js";
import { $, action, changed, confirmed, el, tag } from "./dom.js";
import { day, moment, t, term } from "./words.js";

let shown;

const expired = (memory) => memory.valid_until && new Date(memory.valid_until) <= new Date();
const statusOf = (memory) => (expired(memory) ? "expired" : memory.status);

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

export function memoryLink({ id, text, kind }, properties) {
  // Playbooks are the team's, and an old transcript may name a digest: neither has a record.
  if (kind === "procedure" || id.startsWith("digest-")) return el("p.text", {}, text);
  const onclick = action(() => openMemory(id));
  return el("button.link.text", { onclick, ...properties }, el("span", {}, text));
}

export async function openMemory(id) {
  await load(id);
  $("detail-text").value = shown.text;
  $("detail").showModal();
}

async function load(id) {
  const [memory, history] = await Promise.all([get(path`memories/${id}`), get(path`memories/${id}/history`)]);
  shown = memory;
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

async function write(method, suffix, body) {
  await request(method, path`memories/${shown.id}` + suffix, { body });
  changed();
  await load(shown.id);
}

$("edit").onsubmit = action(() => write("PATCH", "", { text: $("detail-text").value }));
$("pin").onclick = action(() => write("PATCH", "", { pinned: !shown.pinned }));
$("restore").onclick = action(async () => {
  await write("POST", "/restore");
  $("pin").focus();
});
$("forget").onclick = action(async () => {
  if (!(await confirmed("forgetQuestion", "forget"))) return;
  await request("DELETE", path`memories/${shown.id}`);
  $("detail").close();
  changed();
});
// The list may have been drawn again meanwhile, without the button that opened the dialog.
$("detail").onclose = () => {
  if (!document.activeElement.closest("main")) ($(`memory-${shown.id}`) ?? $("memory-list")).focus();
};
