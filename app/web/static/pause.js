// A tool call that waits for an answer. Approve resumes it with true, and Decline with false.

import { answer } from "./conversation.js";
import { action, button, el } from "./dom.js";
import { me, user } from "./shown.js";
import { t } from "./words.js";

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function pause({ id, value }) {
  const forOperator = value?.approver === "operator";
  const mayAnswer = forOperator ? me.operator : user === me.user;
  const isRecord = value?.constructor === Object;
  const fields = isRecord ? Object.entries(value).filter(([name]) => name !== "approver") : [];
  const words = el("input.grow", { required: true, ariaLabel: t("ownAnswer"), placeholder: t("ownAnswer") });
  return el("article.pause", { id: `pause-${id}` },
    el("b", {}, t(mayAnswer ? "waitsForYou" : forOperator ? "waitsForOperator" : "waitsForUser")),
    !isRecord && el("p.text", {}, asText(value)),
    el("dl", {}, fields.flatMap(([name, one]) => [el("dt.note", {}, name), el("dd.text", {}, asText(one))])),
    mayAnswer && el("div.row", {},
      button("button.primary", "approve", () => answer(id, true)),
      button("button", "decline", () => answer(id, false)),
    ),
    mayAnswer && !isRecord && el("form.row", { onsubmit: action(() => answer(id, words.value)) },
      words,
      el("button", {}, t("answer")),
    ),
  );
}
