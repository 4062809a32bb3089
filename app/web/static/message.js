// One message: the user's, the reply with what it recalled, and what the exchange remembered.

import { send } from "./conversation.js";
import { memoryLink } from "./detail.js";
import { $, action, button, el, tag } from "./dom.js";
import { explain } from "./sentences.js";
import { newId } from "./shown.js";
import { moment, reasons, t, term } from "./words.js";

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

/** `asked` is the message to answer afresh, if this reply may be regenerated. */
export function reply({ id, html, incomplete, recalled = [] }, memories, asked) {
  return el("article.assistant", { id: `message-${id}` },
    html && markdown(html),
    incomplete && tag(term(`reply ${incomplete}`), "warn"),
    el("div.row.under", {},
      recalled.length > 0 && el("details", {},
        el("summary", {}, t("recalledCount", recalled.length)),
        el("ul", {}, recalled.map((hit) => recall(hit, memories[hit.id]))),
      ),
      asked?.id && button("button.quiet.small", "regenerate", () => replace(asked, asked.text)),
    ),
  );
}

function recall({ id, why = [] }, memory) {
  const missing = id.startsWith("digest-") ? "digest" : "gone"; // a digest is never stored
  return el("li.tags", {}, memory ? memoryLink({ id, ...memory }) : t(missing), el("p.note", {}, reasons(why)));
}

export function outcome({ remembered = [] }, { changes = [], warnings = [] } = {}, pending) {
  const lines = [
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
  $("editing-form").onsubmit = action(() => {
    const text = $("editing-text").value.trim();
    if (!text) return;
    $("editing").close();
    replace(entry, text);
    $("message").focus();
  });
  $("editing").showModal();
}

/** The same words keep their id and their memories, and only the reply is new. */
function replace(entry, text) {
  const same = text === entry.text;
  const remember = !entry.private && (same || $("remember").checked);
  send({ text, replaces: entry.id, message_id: same ? entry.id : newId(), remember });
}
