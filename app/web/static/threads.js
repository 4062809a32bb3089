// Choosing, starting and deleting a thread.

import { latest, path, request } from "./api.js";
import { current, dropConversation, isReplying } from "./conversation.js";
import { $, action, clearProblems, confirmed, el, fill } from "./dom.js";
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
  const saved = threads.some(({ id }) => id === thread);
  const option = (value, words) => el("option", { value }, words);
  const options = threads.map(({ id, title, updated_at }) => option(id, `${day(updated_at)} · ${title}`));
  fill($("threads"), saved ? options : [option(thread, t("newConversation")), ...options]);
  $("threads").value = thread;
  $("delete-thread").disabled = !saved || isReplying(current());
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
