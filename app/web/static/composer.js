// The box that a message is typed in, with Send, Stop and the Remember switch.

import { current, entriesOf, isReplying, retry, send, stop } from "./conversation.js";
import { $, action, clearProblems } from "./dom.js";
import { keep, kept } from "./kept.js";
import { me, newId, thread, user } from "./shown.js";

const privately = () => `private ${sessionStorage.who}`;

addEventListener("conversation", ({ detail }) => {
  if (detail === "growing") return;
  const replying = isReplying(current());
  const { draft } = kept(thread);
  if (document.activeElement === $(replying ? "send" : "stop")) $("message").focus();
  if ($("message").value !== draft) $("message").value = draft;
  $("send").hidden = replying;
  $("stop").hidden = !replying;
  $("remember").checked = !localStorage[privately()];
  $("composer").hidden = user !== me.user;
  $("reviewing").hidden = user === me.user;
});

$("composer").onsubmit = (event) => {
  event.preventDefault();
  const conversation = current();
  const text = $("message").value.trim();
  if (!text || isReplying(conversation)) return;
  const last = entriesOf(conversation).at(-1);
  const remember = $("remember").checked;
  const unanswered = last?.role === "user" && last.id && !conversation.view.interrupts.length;
  clearProblems();
  keep(thread, { draft: "" });
  if (!unanswered || last.text !== text) send({ text, message_id: newId(), remember });
  else if (remember === !last.private) retry();
  else send({ text, message_id: newId(), remember, replaces: logged(conversation, last.id) });
};

const logged = ({ view }, id) => view.entries.find((entry) => entry.id === id)?.id;

$("stop").onclick = action(stop);
$("message").oninput = () => keep(thread, { draft: $("message").value });

$("message").onkeydown = (event) => {
  // Enter also picks a candidate in an input method. Safari reports that only as key code 229.
  if (event.isComposing || event.keyCode === 229) return;
  if (event.key === "Escape" && !$("stop").hidden) $("stop").click();
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  $("composer").requestSubmit();
};

$("remember").onchange = () => {
  if ($("remember").checked) localStorage.removeItem(privately());
  else localStorage[privately()] = "yes";
};
