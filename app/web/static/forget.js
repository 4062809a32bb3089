// Forgetting a memory: what goes, what stays, and the choice of which words to cut from elsewhere.

import { get, path, request } from "./api.js";
import { $, action, el } from "./dom.js";
import { refresh } from "./shown.js";
import { t } from "./words.js";

const boxes = (selector) => [...$("forgetting-form").querySelectorAll(`input${selector}`)];
const values = (selector) => boxes(selector).map(({ value }) => value);

/** `owner` is the query that names whose memory it is. A space has no threads. */
export async function offerToForget(memory, owner) {
  const route = path`memories/${memory.id}`;
  const places = owner.space ? [] : await get(`${route}/mentions`, { ...owner, similar: true });
  const count = places.flatMap(({ sentences }) => sentences).length;
  $("forgetting-text").textContent = memory.text;
  $("stays").textContent = count ? t("wordsStay", count) : t("noWordsStay");
  $("mentions").replaceChildren(...places.filter(({ sentences }) => sentences.length).map(repeats));
  $("similar").replaceChildren(...places.filter((place) => place.similar.length || place.memory).map(similar));
  $("similar-help").hidden = !$("similar").children.length;
  $("everywhere-choice").hidden = Boolean(owner.space);
  $("everywhere").checked = false;
  $("everywhere").onchange();
  $("forgetting-form").onsubmit = action(async () => {
    const body = { keep: values(".repeats:not(:checked)"), also: values(".similar:checked") };
    if ($("everywhere").checked) await request("POST", `${route}/forget-everywhere`, { query: owner, body });
    else await request("DELETE", route, { query: owner });
    for (const id of values(".other:checked")) await request("DELETE", path`memories/${id}`, { query: owner });
    for (const dialog of [...document.querySelectorAll("dialog[open]")].reverse()) dialog.close(); // each may show its words
    refresh();
  });
  $("forgetting").showModal();
}

const heading = ({ memory, title }) => el("p.note", {}, t(memory ? "inMemory" : "inThread", title));

const choice = (kind, value, words) => el("label.row", {}, el(`input.${kind}`, { type: "checkbox", value }), words);

function repeats(place) {
  const choices = place.sentences.map((sentence) => choice("repeats", sentence, el("blockquote", {}, sentence)));
  return el("li", {}, heading(place), choices);
}

function similar(place) {
  return el("li", {},
    heading(place),
    place.memory && choice("other", place.memory, t("forgetToo")),
    place.similar.map((sentence) => choice("similar", sentence, el("blockquote", {}, sentence))),
  );
}

$("everywhere").onchange = () => {
  const { checked } = $("everywhere");
  for (const box of boxes(".repeats")) box.checked = checked;
  for (const box of boxes(".similar")) box.checked &&= checked;
};

// The server knows a sentence by its words, so its copies are kept or cut together.
$("mentions").onchange = $("similar").onchange = ({ target }) => {
  for (const box of boxes("")) if (box.value === target.value) box.checked = target.checked;
  $("everywhere").checked ||= boxes(":is(.repeats, .similar):checked").length > 0;
};
