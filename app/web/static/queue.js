// What waits for a person: held memories, failed writes and paused tools. An operator sees the whole tenant's.

import { get, latest, path, request } from "./api.js";
import { openMemory } from "./detail.js";
import { $, action, button, confirmed, el, fields, fill, tag } from "./dom.js";
import { PAGE, pager } from "./pager.js";
import { question } from "./pause.js";
import { explain } from "./sentences.js";
import { follow, me, refresh, showUser } from "./shown.js";
import { moment, t, term } from "./words.js";

const read = latest();
const pages = pager($("review"), load);
const firstSeen = new Map(); // the version of each held memory when its card was first shown
let counted;

follow(load);
// Others add to it. An operator's reading of an item goes in its user's journal, so only counts are polled.
setInterval(() => me && !document.hidden && poll().catch(() => {}), 15_000);

async function poll() {
  const { held, failed, paused } = await get("queue", { ...filters(), limit: "0" });
  if (String([held, failed, paused]) !== counted) await load();
}

const filters = () => ({ type: $("queue-type").value, everyone: me.operator && $("queue-scope").value });

async function load() {
  const { type } = filters();
  const hidden = !$("review").offsetParent;
  const { found } = await read("queue", { ...filters(), limit: hidden ? "0" : PAGE, offset: pages.offset });
  const { held, failed, paused, items } = found;
  const total = held + failed + paused;
  counted = String([held, failed, paused]);
  $("queue-scope").hidden = !me.operator;
  $("review-count").textContent = total || "";
  if (hidden) return;
  $("queue-counts").textContent = t("queueCounts", held, failed) + (paused ? t("pausedCount", paused) : "");
  fill($("review-list"), items.length ? items.map(card) : [el("li.empty", {}, t("noReview"))]);
  pages.show(items.length, type ? found[type] : total);
}

/** Its text is shown in full: nobody should approve words that they cannot see. */
function card(item) {
  const { type, id, user, space, text, at, version } = item;
  if (!firstSeen.has(id)) firstSeen.set(id, version);
  return el("li", { id: `queued-${id}` },
    el("div.tags", {},
      tag(term(type), "warn"),
      firstSeen.get(id) !== version && tag(t("changedSinceShown"), "bad"),
      space && tag(t("space", space)),
      me.operator && user && el("button.link.who", { onclick: action(() => showUser(user, item.thread)) }, user),
      el("time.note", { dateTime: at }, moment(at)),
    ),
    el("p.text", {}, type === "paused" ? t("inThread", text) : text),
    { held, failed, paused }[type](item, { user, space }),
  );
}

function held({ id, text, data, quote, held_because, version, needs_operator }, query) {
  const decide = (verb) => () => settle(text, async () => {
    await request("POST", path`memories/${id}/${verb}`, { query: { ...query, version } });
    return term(verb === "approve" ? "approved" : "rejected");
  });
  const mayApprove = me.operator || !needs_operator;
  return [
    fields(data),
    quote && el("blockquote", {}, quote),
    el("p.note", {}, explain(held_because), !mayApprove && ` ${t("needsOperator")}`),
    el("div.row", {},
      mayApprove && button("button.primary", "approve", decide("approve")),
      button("button", "reject", decide("reject")),
      button("button.quiet", "edit", () => openMemory(id, query)),
    ),
  ];
}

function failed({ id, text, error, attempts, outages, failed: gaveUp }, query) {
  const retry = async () => {
    const { finished, changes } = await (await request("POST", path`failed/${id}/retry`, { query })).json();
    if (!finished) return t("failedAgain");
    const told = changes.map((one) => t("labelled", term(one.action), one.text || explain(one.why)));
    return told.join(" · ") || t("nothingToRemember");
  };
  const discard = async () => {
    await request("DELETE", path`failed/${id}`, { query });
    return t("discarded");
  };
  return [
    error && el("p.error", {}, explain(error)),
    el("p.note", {}, t(gaveUp ? "gaveUp" : "willRetry", attempts + outages)),
    el("div.row", {},
      button("button", "retry", () => settle(text, retry)),
      button("button", "discard", async () => (await confirmed("discardQuestion", "discard")) && settle(text, discard)),
    ),
  ];
}

function paused({ text, thread, interrupts }, query) {
  const answer = (id) => (value) => settle(text, async () => {
    const verdict = value === true ? "approved" : value === false ? "declined" : "answered";
    try {
      await request("POST", path`threads/${thread}/resume`, { query, body: { value: { [id]: value } } });
      return term(verdict);
    } catch (error) {
      const { pause } = await get(path`progress/${thread}`, query);
      if (!pause?.answer) throw error;
      return t(`${pause.answer}WithoutReply`);
    }
  });
  return interrupts.map((pause) => el("div.question", { id: `asked-${pause.id}` }, question(pause, query.user, answer(pause.id))));
}

/** Deal with one item, and say what came of it, since its card may be gone. */
async function settle(text, deal) {
  $("queue-outcome").replaceChildren(t("working"));
  try {
    $("queue-outcome").replaceChildren(el("b", {}, await deal()), el("span.note", {}, text));
  } catch (error) {
    $("queue-outcome").replaceChildren();
    throw error;
  } finally {
    await refresh();
  }
}

$("queue-type").onchange = $("queue-scope").onchange = () => pages.turnTo(0);
