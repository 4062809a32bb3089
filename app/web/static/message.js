// One message: the user's, the reply with what it recalled, and what the exchange remembered.

import { memoryLink } from "./detail.js";
import { $, action, button, el, tag } from "./dom.js";
import { correct, readyToSend, regenerate } from "./resending.js";
import { explain } from "./sentences.js";
import { memoryLine, showWhy } from "./why.js";
import { moment, t, term } from "./words.js";

/** The page's only markup from outside. The server has made it safe: see app/web/markdown.py. */
export const markdown = (html) => el("div.bubble.markdown", { innerHTML: html ?? "" });

export function said(entry, mayChange) {
  return el("article.user", { id: `message-${entry.id}` },
    el("p.bubble.text", {}, entry.text),
    el("div.tags", {},
      entry.private && tag(t("private"), "warn"),
      entry.at && el("time.note", { dateTime: entry.at }, moment(entry.at)),
      mayChange && entry.id && button("button.quiet.small", "edit", () => edit(entry)),
    ),
  );
}

/** `asked` is the message to answer afresh, if this reply may be regenerated. Until the server's view comes, it has no `at`. */
export function reply({ id, at, html, incomplete, recalled = [] }, memories, asked) {
  return el("article.assistant", {},
    html && markdown(html),
    incomplete && tag(term(`reply ${incomplete}`), "warn"),
    el("div.row.under", {},
      recalled.length > 0 && el("details", {},
        el("summary", {}, t("recalledCount", recalled.length)),
        el("ul", {}, recalled.map((hit) => memoryLine(hit, memories))),
      ),
      id && button("button.quiet.small", "why", () => showWhy(id, memories)),
      at && asked?.id && button("button.quiet.small", "regenerate", async () => (await readyToSend()) && regenerate(asked)),
    ),
  );
}

export function outcome({ remembered = [] }, { changes = [], warnings = [], tooLate } = {}, pending) {
  const lines = [
    tooLate && tag(t("tooLateForPrivate"), "warn"),
    ...[...remembered, ...changes].map(change),
    ...warnings.map((warning) => tag(explain(warning), "warn")),
    pending && !pending.error && el("p.note", {}, t("remembering")),
    pending?.error && tag(`${t("notRememberedYet")} ${explain(pending.error)}`, "warn"),
  ].filter(Boolean);
  return lines.length > 0 && el("div.outcome", {}, lines);
}

function change({ action, id, text, why }) {
  const tone = ["held", "refused", "kept"].includes(action) ? "warn" : "good";
  const updated = action === "replaced"; // `text` is the new memory, and `why` the old one
  return el("div.tags", {},
    tag(term(updated ? "updated" : action), tone),
    text && memoryLink({ id, text }),
    why && el("span.note", {}, updated ? t("was", why) : explain(why)),
  );
}

function edit(entry) {
  $("editing-text").value = entry.text;
  $("editing-form").onsubmit = action(async () => {
    const text = $("editing-text").value.trim();
    if (!text || !(await readyToSend())) return;
    $("editing").close();
    if (text === entry.text && !entry.unsent) regenerate(entry);
    else correct(entry.id, text, !entry.private && $("remember").checked);
    $("message").focus();
  });
  $("editing").showModal();
}
