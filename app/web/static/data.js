// All of a user's data at once: export, import and erase.

import { request } from "./api.js";
import { dropConversation } from "./conversation.js";
import { $, action, confirmed, el } from "./dom.js";
import { explain } from "./sentences.js";
import { refresh, showThread, user } from "./shown.js";
import { t } from "./words.js";

const tell = (...lines) => $("imported").replaceChildren(...lines.map((line) => el("p", {}, line)));

$("export").onclick = action(async () => {
  const href = URL.createObjectURL(await (await request("GET", "export")).blob());
  el("a", { href, download: "memories.jsonl" }).click();
  URL.revokeObjectURL(href);
});

$("import").onclick = () => $("import-file").click();
$("import-file").onchange = action(async () => {
  const [body] = $("import-file").files;
  $("import-file").value = ""; // so that the same file can be chosen again
  tell(t("working"));
  try {
    const { added, threads, skipped, warnings } = await (await request("POST", "import", { body })).json();
    tell(t("imported", added, threads, skipped), ...warnings.map((warning) => explain(warning)));
  } catch (error) {
    tell();
    throw error;
  }
  refresh();
});

$("erase").onclick = action(async () => {
  if (!(await confirmed("eraseQuestion", "erase", user))) return;
  await request("POST", "erase");
  dropConversation();
  $("queue-outcome").replaceChildren();
  tell();
  showThread();
  $("memories-tab").click();
});
