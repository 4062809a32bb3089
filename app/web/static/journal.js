// The journal: who changed, read or exported a user's data, and when.

import { latest } from "./api.js";
import { openMemory } from "./detail.js";
import { $, action, button, el, fill, tag } from "./dom.js";
import { me } from "./shown.js";
import { actor, moment, t, term } from "./words.js";

const DAY = 86_400_000;
const read = latest();

/** The page of entries from `since` on is shown after the `earlier` ones. */
async function load(since, earlier = []) {
  const everyone = me.operator && $("journal-scope").value;
  const { entries, next, dropped } = (await read("changes", { since, everyone })).found;
  const all = [...earlier, ...entries];
  const gone = new Set(all.filter((entry) => entry.action === "forgot").map(({ memory }) => memory));
  if (!earlier.length) $("journal-dropped").hidden = !dropped;
  fill($("journal-list"), all.length ? all.map((entry) => line(entry, gone)) : [el("li.empty", {}, t("noChanges"))]);
  $("journal-more").hidden = !next;
  $("journal-more").onclick = action(() => load(next, all));
}

function line({ at, action, by, what, memory, user, space }, gone) {
  return el("li.tags", {},
    el("time.note", { dateTime: at }, moment(at)),
    el("b", {}, term(action)),
    el("span", {}, actor(by)),
    (user || space) && tag(user || t("space", space)),
    what && tag(what),
    memory && !gone.has(memory) && button("button.quiet.small", "openMemory", () => openMemory(memory, user || space ? { user, space } : {})),
  );
}

function loadPeriod() {
  const days = $("journal-period").value;
  return load(days && new Date(Date.now() - days * DAY).toISOString());
}

$("journal-period").onchange = $("journal-scope").onchange = () => action(loadPeriod)();
$("show-journal").onclick = action(async () => {
  $("journal-scope").hidden = !me.operator;
  await loadPeriod();
  $("journal").showModal();
});
