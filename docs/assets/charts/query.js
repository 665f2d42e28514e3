// A state serialized to a query string, and parsed back. A parser returns undefined for invalid text.

export const parseNumber = (minimum, maximum) => (text) =>
  text.trim() && Number(text) >= minimum && Number(text) <= maximum ? Number(text) : undefined;

export const parseInteger = (minimum, maximum) => (text) =>
  /^\d+$/.test(text) ? parseNumber(minimum, maximum)(text) : undefined;

export const parseChoice = (choices) => (text) => choices.find((choice) => String(choice) === text);

export const parseList = (parseItem, minLength, maxLength) => (text) => {
  const items = text.split(" ").filter(Boolean).map(parseItem);
  return items.length >= minLength && items.length <= maxLength && !items.includes(undefined)
    ? items
    : undefined;
};

const asText = (value) => [value].flat().join(" ");

/** Return the values in `query`. The names of invalid ones are added to `invalidNames`. */
export function parseQuery(query, parsers, invalidNames) {
  const values = {};
  for (const name of Object.keys(parsers).filter((name) => query.has(name))) {
    const value = parsers[name](query.get(name));
    if (value === undefined) invalidNames.add(name);
    else values[name] = value;
  }
  return values;
}

/** Add to `query` each value of `state` that differs from `defaults`. */
export function writeQuery(query, parsers, state, defaults) {
  for (const name of Object.keys(parsers)) {
    if (asText(state[name]) !== asText(defaults[name])) query.set(name, asText(state[name]));
  }
}
