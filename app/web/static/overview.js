// What reflection last wrote about the user. It is in every prompt, so they can read it and clear it.

import { latest, request } from "./api.js";
import { $, action, el, fill } from "./dom.js";
import { follow, refresh, space } from "./shown.js";
import { moment, t } from "./words.js";

const read = latest();

follow(async () => {
  if ($("memories").hidden) return;
  const { lines, at } = (await read("overview")).found;
  $("overview").hidden = Boolean(space) || !lines.length;
  $("overview-help").textContent = at ? t("overviewHelp", moment(at)) : "";
  fill($("overview-lines"), lines.map((line) => el("li.text", {}, line)));
});

$("clear-overview").onclick = action(async () => {
  await request("DELETE", "overview");
  await refresh();
});
