// One memory: the words it came from, its history, and the ways to correct it.

import { get, path, request } from "./api.js";
import { $, action, el, fields, tag } from "./dom.js";
import { offerToForget } from "./forget.js";
import { recordForm } from "./record.js";
import { explain } from "./sentences.js";
import { me, refresh } from "./shown.js";
import { actor, day, moment, t, term } from "./words.js";

let shown;
let owner; // the query that names a user or a space, if it is not the user in view
let readData;
let storedData; // as the form reads it

const expired = (memory) => memory.valid_until && new Date(memory.valid_until) <= new Date();
const ended = (memory) => memory.status === "replaced" && !memory.replaced_by;
const statusOf = (memory) => (expired(memory) ? "expired" : ended(memory) ? "ended" : memory.status);

export const mayChange = ({ space }) => !space || me.operator;

export function labels(memory) {
  const status = statusOf(memory);
  return [
    tag([memory.kind, memory.field].filter(Boolean).map((name) => term(name)).join(" · ")),
    status !== "current" && tag(term(status), "warn"),
    memory.pinned && tag(term("pinned"), "warn"),
    memory.confirmations > 1 && tag(t("saidTimes", memory.confirmations)),
    memory.private && tag(t("sensitive"), "warn"),
    memory.end_date && tag(t("until", day(`${memory.end_date}T12:00`))),
    memory.space && tag(t("space", memory.space)),
  ].filter(Boolean);
}

export function memoryLink({ id, text, kind, space }, properties) {
  if (kind === "procedure") return el("p.text", {}, text); // the team's, not the user's
  const onclick = action(() => openMemory(id, { space }));
  return el("button.link.text", { onclick, ...properties }, el("span", {}, text));
}

export async function openMemory(id, whose) {
  owner = whose;
  shown = null;
  await load(id);
  $("detail").showModal();
}

/** Show the memory as it is stored now. What has been typed stays, unless it is what was `saved`. */
async function load(id, saved = {}) {
  const route = path`memories/${id}`;
  const [memory, history] = await Promise.all([get(route, owner), get(`${route}/history`, owner)]);
  const { text, data } = shown ? typed() : {};
  shown = memory;
  $("detail-text").value = text === undefined || text === saved.text ? memory.text : text;
  readData = recordForm($("detail-data"), memory.kind, memory.data);
  storedData = readData();
  if (data && !same(data, saved.data)) readData = recordForm($("detail-data"), memory.kind, data);
  $("detail-state").textContent = memory.status === "held" ? `${t("waiting")} ${explain(memory.held_because)}` : "";
  $("detail-tags").replaceChildren(...labels(memory));
  $("detail-text").readOnly = $("detail-data").disabled = $("detail-actions").hidden = !mayChange(owner);
  $("pin").textContent = t(memory.pinned ? "unpin" : "pin");
  $("restore").hidden = ["current", "held"].includes(statusOf(memory)) || (memory.needs_operator && !me.operator);
  $("history").replaceChildren(...history.map(step).reverse());
}

function step({ at, action, by, actor: who, quote, was, was_data, id, text }) {
  return el("li", {},
    el("p", {}, el("b", {}, term(action)), " ", el("span.note", {}, `${moment(at)} · ${actor(who || by)}`)),
    id !== shown.id && el("p.text", {}, t("otherVersion", text)),
    was && el("p.text", {}, t("was", was)),
    was_data && fields(was_data),
    quote && el("blockquote", {}, quote),
  );
}

/** An edit that is held for review is a memory of its own, and the dialog moves on to it. */
async function write(method, suffix, body) {
  const query = { ...owner, version: shown.version };
  const response = await request(method, path`memories/${shown.id}` + suffix, { body, query }).catch(async (error) => {
    if (error.status !== 409) throw error;
    await load(shown.id);
    $("detail-state").textContent = t("nowReads", shown.text);
    throw error;
  }).finally(() => void refresh());
  await load((await response.json()).id, body);
  $("detail-state").textContent ||= t("saved");
}

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The `text` and the `data`, each only if it has been changed. */
function typed() {
  const [text, data] = [$("detail-text").value, readData()];
  return { text: text === shown.text ? undefined : text, data: same(data, storedData) ? undefined : data };
}

$("edit").oninput = () => shown.status === "held" || ($("detail-state").textContent = "");
$("edit").onsubmit = action(() => write("PATCH", "", typed()));
$("pin").onclick = action(() => write("PATCH", "", { ...typed(), pinned: !shown.pinned }));
$("restore").onclick = action(async () => {
  await write("POST", "/restore");
  if (typed().text || typed().data) await write("PATCH", "", typed());
  $("pin").focus();
});
$("forget").onclick = action(() => offerToForget(shown, owner));
// The list may have been drawn again meanwhile, without the button that opened the dialog.
$("detail").onclose = () => {
  if (!document.activeElement.closest("main")) ($(`memory-${shown.id}`) ?? $("memory-list")).focus();
};
