// Sending a message again, or another in its place. What to send depends on what the server has.

import { current, entriesOf, isReplying, load, send } from "./conversation.js";
import { $, confirmed } from "./dom.js";
import { keep, keepNote, kept } from "./kept.js";
import { newId } from "./shown.js";
import { t } from "./words.js";

/** Await this before sending anything. It resolves to false if the user thinks better of it. */
export async function readyToSend() {
  const conversation = current();
  if (conversation.failed) await load(conversation); // the server may have taken it after all
  if (conversation.view.interrupts.length && !(await confirmed("cancelsPause", "sendAnyway"))) return false;
  if (isReplying(conversation)) throw new Error(t("stillReplying"));
  return conversation === current();
}

/** The thread's last message, if it has no reply and nothing is being done about it. */
export function unanswered(conversation) {
  const last = entriesOf(conversation).at(-1);
  const waits = isReplying(conversation) || (conversation.view.interrupts.length && !last?.unsent);
  return last?.role === "user" && last.id && !waits ? last : null;
}

/** Repeat what failed. A message keeps its id, so the thread has it once. */
export function retry() {
  const conversation = current();
  const { id, failed, view } = conversation;
  const last = unanswered(conversation);
  const body = failed?.body.text ? failed.body : last && { text: last.text, message_id: last.id };
  if (!body) return;
  const taken = view.entries.find((entry) => entry.id === body.message_id);
  const mayRemember = $("remember").checked;
  if (taken && !taken.private && !mayRemember) keepNote(id, taken.id, { tooLate: true });
  if (kept(id).draft?.trim() === body.text) keep(id, { draft: null });
  send({ ...body, remember: taken ? !taken.private : body.remember && mayRemember });
}

/** Only the reply is new. The message keeps its id and its memories. */
export const regenerate = ({ id, text, private: isPrivate }) =>
  send({ text, message_id: id, replaces: id, remember: !isPrivate });

/** Put other words in the place of a message, which the server may never have had. */
export function correct(messageId, text, remember) {
  const conversation = current();
  const entry = entriesOf(conversation).find(({ id }) => id === messageId);
  if (entry?.unsent) conversation.failed = null;
  send({ text, message_id: newId(), replaces: entry?.unsent ? entry.replaces : messageId, remember });
}
