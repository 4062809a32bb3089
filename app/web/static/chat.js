// The conversation, with what each reply recalled and what each turn remembered.

import { get, latest, path, request, sendMessage } from "./api.js";
import { memoryLink } from "./detail.js";
import { $, action, changed, confirmed, el, report, tag } from "./dom.js";
import { markTurn } from "./memories.js";
import { reasons, t, term } from "./words.js";

const readThreads = latest("threads");
let thread = newId();
let messages = [];
let hasModel;

// randomUUID is missing on plain HTTP beyond localhost.
function newId() {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}

export async function startChat(me) {
  hasModel = Boolean(me.model);
  const [last] = await get("threads");
  await openThread(last?.id);
}

export async function openThread(id) {
  const opening = (thread = id || newId());
  const transcript = id ? await get(path`threads/${id}`) : [];
  if (opening !== thread) return;
  messages = transcript;
  markTurn({});
  drawChat();
  changed();
}

export async function loadThreads() {
  const { found } = await readThreads();
  const saved = found.some(({ id }) => id === thread);
  const choices = saved ? found : [{ id: "", title: t("newConversation") }, ...found];
  $("threads").replaceChildren(...choices.map(({ id, title }) => new Option(title, id, false, id === thread)));
  $("delete-thread").disabled = !saved;
}

export function drawChat() {
  const welcome = el("p.empty", {}, t("welcome"), !hasModel && ` ${t("noModel")}`);
  $("messages").replaceChildren(...(messages.length ? messages.map(bubble) : [welcome]));
  toEnd();
}

function toEnd() {
  $("messages").scrollTop = $("messages").scrollHeight;
}

function bubble(message) {
  const { role, text, error, recalled = [], remembered = [], warnings = [] } = message;
  message.node = el(`article.${role}`, {},
    (text || !error) && el("p.text", {}, text),
    recalled.length > 0 && recallList(recalled),
    remembered.map(change),
    warnings.map((warning) => tag(warning, "warn")),
    error && el("p.error", {}, error),
  );
  return message.node;
}

function change({ action, id, text, why }) {
  const tone = ["held", "refused", "kept"].includes(action) ? "warn" : "good";
  const updated = action === "replaced"; // `text` is the new memory, and `why` the old one
  return el("div.tags", {},
    tag(term(updated ? "updated" : action), tone),
    text && memoryLink({ id, text }),
    why && el("span.note", {}, updated ? t("was", why) : term(why)),
  );
}

function recallList(recalled) {
  const list = el("ul");
  // A transcript keeps only the ids, so that what was forgotten stays forgotten.
  const item = async (hit) => {
    const memory = hit.text ? hit : await get(path`memories/${hit.id}`).catch(unlessMissing);
    return el("li.tags", {}, memory ? memoryLink(memory) : t("gone"), el("p.note", {}, reasons(hit.why)));
  };
  const load = async () => {
    list.replaceChildren(...(await Promise.all(recalled.map(item))));
    list.scrollIntoView({ block: "nearest" });
  };
  return el("details", { ontoggle: ({ target }) => target.open && load().catch(report) },
    el("summary", {}, t("recalledCount", recalled.length)),
    list,
  );
}

function unlessMissing(error) {
  if (error.status !== 404) throw error;
}

/** Change a reply in place, and follow it unless the reader has scrolled away. */
function update(reply, edit) {
  const { scrollHeight, scrollTop, clientHeight } = $("messages");
  edit(reply.node);
  if (scrollHeight - scrollTop - clientHeight < 40) toEnd();
}

function setBusy(busy) {
  $("send").disabled = $("thread-controls").disabled = $("messages").ariaBusy = busy;
}

$("composer").onsubmit = action(async () => {
  const text = $("message").value.trim();
  if (!text) return;
  const reply = { role: "assistant", text: "" };
  const turn = [{ role: "user", text }, reply];
  messages.push(...turn);
  $("messages").querySelector(".empty")?.remove();
  $("messages").append(...turn.map(bubble));
  toEnd();
  $("message").value = "";
  $("message").focus();
  setBusy(true);
  try {
    const done = await sendMessage(thread, { text, remember: $("remember").checked }, (token) => {
      reply.text += token;
      update(reply, (node) => node.firstChild.append(token));
    });
    Object.assign(reply, done, { text: done.reply });
    markTurn(done);
  } catch (error) {
    reply.error = error.message;
    $("message").value ||= text;
  }
  setBusy(false);
  update(reply, (node) => node.replaceWith(bubble(reply)));
  changed();
});

$("message").onkeydown = (event) => {
  // Enter also picks a candidate in an input method. Safari reports that only as key code 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  $("composer").requestSubmit();
};

$("threads").onchange = () => openThread($("threads").value).catch(report);

$("new-thread").onclick = action(async () => {
  await openThread();
  $("message").focus();
});

$("delete-thread").onclick = action(async () => {
  if (!(await confirmed("deleteQuestion", "delete"))) return;
  await request("DELETE", path`threads/${thread}`);
  await openThread();
  $("message").focus();
});
