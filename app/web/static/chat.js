// Drawing the thread in view: its messages, and beneath them whatever is under way or went wrong.

import { answer, current, entriesOf, isReplying } from "./conversation.js";
import { $, button, el, fill } from "./dom.js";
import { kept } from "./kept.js";
import { markTurn } from "./memories.js";
import { markdown, outcome, reply, said } from "./message.js";
import { question } from "./pause.js";
import { readyToSend, retry } from "./resending.js";
import { me, refresh, user } from "./shown.js";
import { t } from "./words.js";

let drawn;

addEventListener("conversation", ({ detail }) => {
  const conversation = current();
  const box = $("messages");
  const selecting = !getSelection().isCollapsed && box.contains(getSelection().anchorNode);
  const following = !selecting && box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  if (conversation !== drawn) box.replaceChildren();
  if (detail === "growing" && $("live")) fill($("live"), [markdown(soFar(conversation))]);
  else draw(conversation);
  if (following || detail === "sent" || conversation !== drawn) box.scrollTop = box.scrollHeight;
  drawn = conversation;
});

const soFar = ({ turn, view }) => turn?.html ?? view.progress.html;

function draw(conversation) {
  const { view } = conversation;
  const entries = entriesOf(conversation);
  const { notes } = kept(conversation.id);
  const mayChange = user === me.user && !isReplying(conversation);
  const asked = (place) => entries.slice(0, place + 1).findLast(({ role }) => role === "user");
  const parts = entries.flatMap((entry, place) => {
    const next = entries[place + 1];
    const message = asked(place);
    const endsExchange = next ? next.role === "user" : entry.role !== "user" || !isReplying(conversation);
    const told = message && endsExchange && outcome(message, notes[message.id], view.progress.pending[message.id]);
    return [
      entry.role === "user" ? said(entry, mayChange) : reply(entry, view.memories, mayChange && !next && message),
      told || el("div", { hidden: true }), // so that nothing after it is drawn again when it comes
    ];
  });
  fill($("messages"), [...parts, ...ending(conversation, entries.at(-1))]);
  $("messages").ariaBusy = isReplying(conversation);
  markTurn({ remembered: asked(entries.length)?.remembered, recalled: entries.at(-1)?.recalled });
}

function ending(conversation, last) {
  const { view, turn, failed, problem, loaded } = conversation;
  const trouble = (words, again, html) => el("article.assistant", {},
    html && markdown(html),
    el("p.error", { role: "status" }, words),
    again && button("button", "retry", again),
  );
  const again = user === me.user && (async () => (await readyToSend()) && retry());
  if (turn || (view.progress.replying && last?.role !== "assistant")) {
    return [el("article.assistant", { id: "live" }, markdown(soFar(conversation)))];
  }
  const pauses = view.interrupts.map((pause) =>
    el("article.pause", { id: `pause-${pause.id}` }, question(pause, user, (value) => answer(pause.id, value))),
  );
  const verdict = view.progress.pause?.answer;
  const tookEffect = verdict && el("p.notice", { role: "status" }, t(`${verdict}WithoutReply`));
  if (failed) return [tookEffect, trouble(failed.error, failed.body.text && again, failed.html), ...pauses];
  if (problem) return [trouble(t("notLoaded", problem), refresh)];
  if (pauses.length) return pauses;
  if (tookEffect) return [tookEffect, again && el("div", {}, button("button", "retry", again))];
  if (last?.role === "user") return [trouble(t("noReply"), last.id && again)];
  if (last || !loaded) return [];
  return [el("p.empty", {}, user === me.user ? t("welcome") : t("noThreads"), !me.model && ` ${t("noModel")}`)];
}
