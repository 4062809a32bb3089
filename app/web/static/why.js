// "Why?": what the model was given for one reply, and what became of the message in memory.

import { get, path } from "./api.js";
import { memoryLink } from "./detail.js";
import { $, el, tag } from "./dom.js";
import { thread } from "./shown.js";
import { reasons, t, term } from "./words.js";

/** A memory that was recalled or written. `known` has those that still exist, by id. */
export function memoryLine({ id, why = [], text }, known) {
  const memory = known[id] ?? (text && { text });
  const missing = id.startsWith("digest-") ? "digest" : "gone"; // format 2 recalled digests, and never stored them
  return el("li.tags", {},
    memory ? memoryLink({ id, ...memory }) : t(missing),
    memory?.space && tag(t("space", memory.space)),
    el("p.note", {}, reasons(why)),
  );
}

export async function showWhy(message, known) {
  const { prompt, gate, extractor, decisions, calls } = await get(path`explain/${thread}`, { message });
  const line = (memory) => memoryLine(memory, known);
  const note = (words) => el("li.note", {}, words);
  const given = prompt ? prompt.memories.map(line) : [note(t("notRecorded"))];
  const parts = {
    whyGiven: given.length ? given : [note(t("noneGiven"))],
    whyExchanges: prompt?.exchanges.map(({ text }) => el("li", {}, text ? el("blockquote", {}, text) : t("gone"))),
    whyLeftOut: prompt?.left_out.map(line),
    whyWritten: [note(term(extractor === "not_called" ? `gate ${gate}` : `extractor ${extractor}`)), ...decisions.map(decision)],
    whyCalls: calls.map((call) => note(cost(call))),
  };
  const shown = Object.entries(parts).filter(([, lines]) => lines?.length);
  $("why-parts").replaceChildren(...shown.map(([title, lines]) => el("div", {}, el("h3", {}, t(title)), el("ul", {}, lines))));
  $("why").showModal();
}

function cost({ job, input_tokens, output_tokens }) {
  const name = term(`job ${job}`, job);
  return input_tokens ? t("tokens", name, input_tokens, output_tokens) : name; // some providers report none
}

function decision({ action, rule, id, text, forgotten }) {
  return el("li.tags", {},
    tag(term(action === "replaced" ? "updated" : action), rule ? "warn" : "good"),
    text ? memoryLink({ id, text }) : forgotten && action !== "forgotten" && t("gone"),
    rule && el("span.note", {}, term(`rule ${rule}`, rule)),
  );
}
