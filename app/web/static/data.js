// All of a user's data at once: export, import and erase.

import { request } from "./api.js";
import { dropConversation } from "./conversation.js";
import { $, action, confirmed, el } from "./dom.js";
import { explain } from "./sentences.js";
import { me, refresh, showThread, user } from "./shown.js";
import { t } from "./words.js";

const paragraphs = (lines) => lines.filter(Boolean).map((line) => el("p", {}, line));
const tell = (...lines) => $("imported").replaceChildren(...paragraphs(lines));

$("export").onclick = action(async () => {
  const href = URL.createObjectURL(await (await request("GET", "export")).blob());
  el("a", { href, download: "memories.jsonl" }).click();
  URL.revokeObjectURL(href);
});

$("import").onclick = () => $("import-file").click();
$("import-file").onchange = action(async () => {
  const [body] = $("import-file").files;
  $("import-file").value = ""; // so that the same file can be chosen again
  const preview = await upload(body, { dry_run: true });
  const calls = Math.min(preview.model_calls, preview.extract_limit ?? Infinity);
  $("preview").replaceChildren(...paragraphs([body.name, ...counts(preview, "toImport")]));
  $("import-trust").hidden = me.operator;
  $("extract-choice").hidden = !calls;
  $("extract-help").textContent = t("extractHelp", calls, preview.model_calls);
  $("extract").checked = false;
  $("importing-form").onsubmit = action(async () => {
    const imported = await upload(body, { extract: $("extract").checked });
    $("importing").close();
    tell(...counts(imported, "imported"));
    refresh();
  });
  $("importing").showModal();
});

async function upload(body, query) {
  tell(t("working"));
  try {
    return await (await request("POST", "import", { body, query })).json();
  } finally {
    tell();
  }
}

function counts({ added, threads, messages, skipped, held, masked, extracted, warnings }, sentence) {
  return [
    t(sentence, added, threads, messages),
    t("importDetails", held, masked, skipped),
    extracted > 0 && t("beingExtracted", extracted),
    ...warnings.map((warning) => explain(warning)),
  ];
}

$("erase").onclick = action(async () => {
  if (!(await confirmed("eraseQuestion", "erase", user, me.operator ? "" : t("afterErasing")))) return;
  await request("POST", "erase");
  dropConversation();
  $("queue-outcome").replaceChildren();
  tell();
  showThread();
  $("memories-tab").click();
});
