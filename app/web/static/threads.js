// Choosing, starting and deleting a thread.

import { latest, path, request } from "./api.js";
import { current, dropConversation, isReplying } from "./conversation.js";
import { $, action, clearProblems, confirmed, el, fill } from "./dom.js";
import { kept, keptThreads } from "./kept.js";
import { follow, me, showThread, thread, user } from "./shown.js";
import { day, t } from "./words.js";

const read = latest();
let threads = [];

follow(async () => {
  threads = (await read("threads")).found;
  draw();
});
addEventListener("conversation", ({ detail }) => detail === "growing" || draw());

function draw() {
  const isSaved = (id) => threads.some((one) => one.id === id);
  const option = (value, ...words) => el("option", { value }, words.filter(Boolean).join(" · "));
  const unsent = (id) => kept(id).draft || kept(id).sent?.body.text;
  // A new thread is listed while it is shown, or has words that only this tab knows.
  const unsaved = [...new Set([thread, ...keptThreads().filter(unsent)])].filter((id) => !isSaved(id));
  fill($("threads"), [
    ...unsaved.map((id) => option(id, t("newConversation"), id !== thread && unsent(id).slice(0, 40))),
    ...threads.map(({ id, title, updated_at }) => option(id, title, day(updated_at))),
  ]);
  $("threads").value = thread;
  $("delete-thread").disabled = !isSaved(thread) || isReplying(current());
  $("new-thread").hidden = user !== me.user;
}

$("threads").onchange = () => {
  clearProblems();
  showThread($("threads").value);
};

$("new-thread").onclick = action(() => {
  showThread();
  $("message").focus();
});

$("delete-thread").onclick = action(async () => {
  const { id, title } = threads.find((one) => one.id === thread);
  if (!(await confirmed("deleteQuestion", "delete", title))) return;
  await request("DELETE", path`threads/${id}`);
  dropConversation(id);
  if (id === thread) showThread();
  $("message").focus();
});
