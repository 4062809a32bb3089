// Choosing between the user's own memories and those of a space, in the list and on the map.

import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { follow, showSpace, space } from "./shown.js";
import { t } from "./words.js";

const selects = document.querySelectorAll("select.spaces");
let names;

follow(async () => {
  names ??= await get("spaces");
  if (space && !names.includes(space)) return showSpace("");
  for (const select of selects) {
    fill(select, ["", ...names].map((value) => el("option", { value }, value ? t("space", value) : t("ownMemories"))));
    select.value = space;
    select.hidden = !names.length;
  }
});

for (const select of selects) select.onchange = () => showSpace(select.value);
