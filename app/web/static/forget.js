// Forgetting a memory: what goes, what stays, and the offer to cut its words from threads too.

import { get, path, request } from "./api.js";
import { $, action, el } from "./dom.js";
import { refresh } from "./shown.js";
import { t } from "./words.js";

/** `owner` is the query that names whose memory it is. A space has no threads. */
export async function offerToForget(memory, owner) {
  const route = path`memories/${memory.id}`;
  const mentions = owner.space ? [] : await get(`${route}/mentions`, owner);
  const count = mentions.flatMap(({ sentences }) => sentences).length;
  $("forgetting-text").textContent = memory.text;
  $("stays").textContent = count ? t("wordsStay", count) : t("noWordsStay");
  $("mentions").replaceChildren(...mentions.map(({ title, sentences }) => el("li", {},
    el("p.note", {}, title),
    sentences.map((sentence) => el("blockquote", {}, sentence)),
  )));
  $("everywhere").checked = false;
  $("everywhere-choice").hidden = Boolean(owner.space);
  $("forgetting-form").onsubmit = action(async () => {
    if ($("everywhere").checked) await request("POST", `${route}/forget-everywhere`, { query: owner });
    else await request("DELETE", route, { query: owner });
    $("forgetting").close();
    $("detail").close();
    refresh();
  });
  $("forgetting").showModal();
}
