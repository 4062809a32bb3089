// The frame: starting up, the tabs, and the choice of user and language.

import "./chat.js";
import "./composer.js";
import "./data.js";
import "./journal.js";
import "./map.js";
import "./overview.js";
import "./queue.js";
import "./spaces.js";
import "./threads.js";
import { get } from "./api.js";
import { $, action, clearProblems, report } from "./dom.js";
import { signIn } from "./session.js";
import { begin, me, refresh, showTab, showUser, tab, user } from "./shown.js";
import { switchLanguage, translate } from "./words.js";

const tabs = document.querySelectorAll("nav button");
const narrow = matchMedia("(max-width: 860px)"); // as in style.css

async function start() {
  const caller = await signIn();
  const [last] = await get("threads");
  document.querySelector("main").hidden = false;
  openPanel([...tabs].some(({ value }) => value === tab) ? tab : "chat");
  begin(caller, last?.id);
  $("user").value = $("me").textContent = user;
  $("switch-user").hidden = !me.operator;
  $("me").hidden = me.operator;
  if (me.operator) $("users").replaceChildren(...(await get("users")).map((id) => new Option(id)));
}

function openPanel(view) {
  document.body.dataset.view = view;
  for (const panel of document.querySelectorAll(".panel")) {
    if (view !== "chat") panel.hidden = panel.id !== view;
  }
  if (view === "chat") $("messages").scrollTop = $("messages").scrollHeight; // hiding it lost its place
  markTab();
}

function markTab() {
  const current = narrow.matches ? document.body.dataset.view : document.querySelector(".panel:not([hidden])").id;
  for (const button of tabs) button.ariaCurrent = button.value === current;
}

for (const button of tabs) {
  button.onclick = () => {
    openPanel(button.value);
    clearProblems();
    showTab(button.value);
  };
}
for (const button of document.querySelectorAll(".close")) button.onclick = () => button.closest("dialog").close();
narrow.onchange = () => {
  markTab();
  if (me) refresh(); // a panel may have come into view
};
$("problem").onclick = clearProblems;
document.onvisibilitychange = () => me && !document.hidden && refresh();

$("switch-user").onsubmit = $("user").onchange = action(() => $("user").value && showUser($("user").value));

$("language").onclick = $("sign-in-language").onclick = () => {
  switchLanguage();
  clearProblems();
  if (me) refresh();
};

translate();
start().catch(report);
