// A form for a typed record, made from its kind's JSON Schema. The server validates what is entered.

import { el } from "./dom.js";
import { me } from "./shown.js";
import { t } from "./words.js";

export const isTyped = (kind) => Object.hasOwn(me.schemas, kind);

/** Draw the form in `parent`. Returns a function that reads the data, or undefined for an untyped kind. */
export function recordForm(parent, kind, data = {}) {
  const { properties = {}, required = [] } = isTyped(kind) ? me.schemas[kind].schema : {};
  const controls = Object.entries(properties).map(([name, schema]) => ({ name, schema, ...control(schema, data[name]) }));
  parent.replaceChildren(...controls.map(({ name, schema, input }) => el("label", { title: schema.description ?? "" },
    el("span.note", {}, (schema.title ?? name) + (required.includes(name) ? " *" : "")),
    Object.assign(input, { name }),
  )));
  const filledIn = () => controls.filter(({ input }) => input.value !== "");
  const read = () => Object.fromEntries(filledIn().map(({ name, input, parse }) => [name, parse(input.value)]));
  return () => (isTyped(kind) ? read() : undefined);
}

function control(schema, value) {
  const types = schema.anyOf?.filter(({ type }) => type !== "null") ?? [schema];
  const { type, format, enum: choices = type === "boolean" ? [true, false] : null } = types.length === 1 ? types[0] : {};
  const json = value === undefined || value === null ? "" : JSON.stringify(value);
  if (choices) {
    const label = (choice) => (typeof choice === "boolean" ? t(choice ? "yes" : "no") : String(choice));
    const options = choices.map((choice) => new Option(label(choice), JSON.stringify(choice)));
    const input = el("select", {}, new Option("", ""), options);
    input.value = json;
    return { input, parse: JSON.parse };
  }
  if (type === "string") {
    const input = format === "date" ? el("input", { type: "date" }) : el("textarea", { rows: 1 });
    return { input: Object.assign(input, { value: value ?? "" }), parse: String };
  }
  const isNumber = type === "number" || type === "integer";
  const input = el("input", isNumber ? { type: "number", step: "any", value: json } : { placeholder: "JSON", value: json });
  return { input, parse: isNumber ? Number : jsonOrText };
}

function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
