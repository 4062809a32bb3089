// The box that a message is typed in, with Send, Stop and the Remember switch.

import { current, isReplying, send, stop } from "./conversation.js";
import { $, action } from "./dom.js";
import { keep, kept } from "./kept.js";
import { correct, readyToSend, retry, unanswered } from "./resending.js";
import { me, newId, thread, user } from "./shown.js";

const privately = () => `private ${sessionStorage.who}`;

addEventListener("conversation", ({ detail }) => {
  if (detail === "growing") return;
  const conversation = current();
  const replying = isReplying(conversation);
  // A message that failed is back in the box, unless something else has been typed since.
  const text = kept(thread).draft ?? (conversation.failed && unanswered(conversation)?.text) ?? "";
  if (document.activeElement === $(replying ? "send" : "stop")) $("message").focus();
  if ($("message").value !== text) $("message").value = text;
  $("send").hidden = replying;
  $("stop").hidden = !replying;
  // Each tab has its own switch, which begins as the browser's last choice.
  sessionStorage.remember ??= localStorage[privately()] ? "" : "yes";
  $("remember").checked = Boolean(sessionStorage.remember);
  $("composer").hidden = user !== me.user;
  $("reviewing").hidden = user === me.user;
  offerToReplace();
});

/** New words may correct a message that got no reply, or follow it. The user sees which, and decides. */
function offerToReplace() {
  const conversation = current();
  const last = unanswered(conversation);
  const text = $("message").value.trim();
  const offered = Boolean(last && text && text !== last.text && !conversation.view.progress.pause?.answer);
  $("replace-choice").hidden = !offered;
  $("replace").checked = offered && (kept(thread).replacing ?? (conversation.failed && resembles(text, last.text)));
}

/** Whether two texts have at least half of their pairs of characters in common. */
function resembles(one, other) {
  const [a, b] = [one, other].map((text) => new Set([...` ${text}`].map((c, n, all) => c + (all[n + 1] ?? " "))));
  return 4 * [...a].filter((pair) => b.has(pair)).length >= a.size + b.size;
}

$("composer").onsubmit = action(async () => {
  if (!$("message").value.trim() || isReplying(current()) || !(await readyToSend())) return;
  const text = $("message").value.trim();
  if (!text) return; // it had a reply after all, and has left the box
  const last = unanswered(current());
  const remember = $("remember").checked;
  const same = last?.text === text;
  keep(thread, { draft: null, replacing: null });
  if (same && !(last.private && remember)) retry();
  else if (same || $("replace").checked) correct(last.id, text, remember);
  else send({ text, message_id: newId(), remember });
});

$("stop").onclick = action(stop);
$("replace").onchange = () => keep(thread, { replacing: $("replace").checked });

$("message").oninput = () => {
  const draft = $("message").value;
  const startsAfresh = !draft || !unanswered(current());
  keep(thread, startsAfresh ? { draft, replacing: false } : { draft });
  offerToReplace();
};

$("message").onkeydown = (event) => {
  // Enter also picks a candidate in an input method. Safari reports that only as key code 229.
  if (event.isComposing || event.keyCode === 229) return;
  if (event.key === "Escape" && !$("stop").hidden) $("stop").click();
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  if (!event.repeat) $("composer").requestSubmit();
};

$("remember").onchange = () => {
  sessionStorage.remember = $("remember").checked ? "yes" : "";
  if ($("remember").checked) localStorage.removeItem(privately());
  else localStorage[privately()] = "yes";
};
