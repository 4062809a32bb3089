// A tool call that waits for an answer. Approve resumes it with true, and Decline with false.

import { action, button, el, fields } from "./dom.js";
import { me } from "./shown.js";
import { t } from "./words.js";

/** The parts of a card for one interrupt of `owner`'s thread. `answer` is given the value to resume with. */
export function question({ value }, owner, answer) {
  const forOperator = value?.approver === "operator";
  const mayAnswer = forOperator ? me.operator : owner === me.user;
  const isRecord = value?.constructor === Object;
  const { approver, ...asked } = isRecord ? value : {};
  return [
    el("b", {}, t(mayAnswer ? "waitsForYou" : forOperator ? "waitsForOperator" : "waitsForUser")),
    isRecord ? fields(asked) : el("p.text", {}, typeof value === "string" ? value : JSON.stringify(value)),
    mayAnswer && el("div.row", {},
      button("button.primary", "approve", () => answer(true)),
      button("button", "decline", () => answer(false)),
    ),
    mayAnswer && !isRecord && el("form.row", { onsubmit: action(({ target }) => answer(target.elements[0].value)) },
      el("input.grow", { required: true, ariaLabel: t("ownAnswer"), placeholder: t("ownAnswer") }),
      el("button", {}, t("answer")),
    ),
  ];
}
