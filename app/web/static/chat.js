// Drawing the thread in view: its messages, and beneath them whatever is under way or went wrong.

import { current, entriesOf, isReplying, retry } from "./conversation.js";
import { $, button, el, fill } from "./dom.js";
import { kept } from "./kept.js";
import { markTurn } from "./memories.js";
import { markdown, outcome, reply, said } from "./message.js";
import { pause } from "./pause.js";
import { me, refresh, user } from "./shown.js";
import { t } from "./words.js";

let drawn;

addEventListener("conversation", ({ detail }) => {
  const conversation = current();
  const box = $("messages");
  const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  if (detail === "growing" && $("live")) $("live").replaceChildren(markdown(soFar(conversation)));
  else draw(conversation);
  if (atEnd || detail === "sent" || conversation !== drawn) box.scrollTop = box.scrollHeight;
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
    if (entry.role === "user") {
      const unanswered = next?.role === "user" || (!next && !isReplying(conversation));
      return [said(entry, mayChange), unanswered && outcome(entry, notes[entry.id])];
    }
    const message = asked(place);
    return [
      reply(entry, view.memories, mayChange && !next && message),
      message && next?.role !== "assistant" && outcome(message, notes[message.id], view.progress.pending[message.id]),
    ];
  });
  fill($("messages"), [...parts, ...ending(conversation, entries.at(-1))].filter(Boolean));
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
  const again = user === me.user && (() => void retry());
  if (turn || (view.progress.replying && last?.role !== "assistant")) {
    return [el("article.assistant", { id: "live" }, markdown(soFar(conversation)))];
  }
  if (failed) return [trouble(failed.error, failed.body.text && again, failed.html), ...view.interrupts.map(pause)];
  if (problem) return [trouble(t("notLoaded", problem), refresh)];
  if (view.interrupts.length) return view.interrupts.map(pause);
  if (last?.role === "user") return [trouble(t("noReply"), last.id && again)];
  if (last || !loaded) return [];
  return [el("p.empty", {}, user === me.user ? t("welcome") : t("noThreads"), !me.model && ` ${t("noModel")}`)];
}
