// Read the run that page.py stored, and work out how each request relates to those before it.
//
//   run.values   each message, link and set of options, once. A link is two places in this list:
//                the link before it (or null), and a message.
//   run.steps    for each request: its last link, its options, its response, and its token counts
//   run.finished the finish reasons of a reply that is whole
//   run.title    if it is empty, the first question is the title
//
// These facts are optional:
//
//   run.source   "script" or "history", if no server gave the responses
//   run.ending   {status, text}: the exit status, and perhaps the error
//   run.unsent   the last reply, and any messages after it
//
// A program may send anything, and a server may answer anything, so no shape is taken for granted.

/** JavaScript would round a number of 16 digits or more, so keep each just as it was written. */
function parse(text) {
  function keepDigits(key, value, context) {
    const isChanged = typeof value === "number" && context && context.source !== String(value);
    return isChanged ? JSON.rawJSON(context.source) : value;
  }
  return JSON.parse(text, keepDigits);
}

const run = parse(document.getElementById("run").textContent);

const isObject = (value) => value != null && Object.getPrototypeOf(value) === Object.prototype;
const listOf = (value) => (Array.isArray(value) ? value : []);
const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
const callsOf = (message) => listOf(message?.tool_calls);
const nameOf = (callOrTool) => asText(callOrTool?.function?.name ?? "?");

/** Count characters as Python does: an emoji is one. */
const sizeOf = (value) => asText(value).replace(/[\u{10000}-\u{10ffff}]/gu, "x").length;

/** A message's content is a text, or a list of parts. */
function textOf(message) {
  const content = message?.content ?? "";
  if (!Array.isArray(content)) return asText(content);
  return content.map((part) => asText(part?.text ?? part)).join("\n");
}

/** Return the object or list that a text holds as JSON, or else the text. */
function decoded(text) {
  if (typeof text !== "string" || !/^\s*[[{]/.test(text)) return text;
  if (!JSON.rawJSON && /\d{16}/.test(text)) return text; // an older browser would round it
  try {
    return parse(text);
  } catch {
    return text;
  }
}

/** Agents report a failure in several ways: agent.py's, the course's, and a command's status. */
function isFailure(result) {
  const text = textOf(result);
  const outcome = decoded(text);
  const value = outcome.result ?? outcome;
  return (
    outcome.ok === false ||
    /^(\w*Error:|Traceback \()/.test(text) ||
    /(^|\n)Exit status -?[1-9]\d*\s*$/.test(asText(value)) ||
    /^-?[1-9]/.test(asText(value.exit_status))
  );
}

/** Return the links of a request, oldest first. With `after`, only those that follow that one. */
function linksOf(last, after = null) {
  const links = [];
  for (let link = last; link !== null && link !== after; link = run.values[link][0]) {
    links.push(link);
  }
  return links.reverse();
}

const linkBefore = (link) => run.values[link][0];
const placeOf = (link) => run.values[link][1]; // equal messages have the same place
const messageOf = (link) => run.values[placeOf(link)];
const messagesOf = (step) => linksOf(step.link).map(messageOf);

const sizes = new Map();
function sizeAt(link) {
  if (!sizes.has(placeOf(link))) sizes.set(placeOf(link), sizeOf(messageOf(link)));
  return sizes.get(placeOf(link));
}

function readStep([link, options, response, usage], index) {
  const choice = response?.choices?.[0];
  const reply = isObject(choice?.message) ? choice.message : null;
  const reason = asText(choice?.finish_reason || "stop");
  const [sent, cached, output] = listOf(usage).map((n) => Number(asText(n)) || 0);
  return {
    number: index + 1,
    link,
    options: run.values[options],
    tools: listOf(run.values[options].tools),
    response,
    reply,
    calls: callsOf(reply),
    results: [],
    truncation: run.finished.includes(reason.toLowerCase()) ? "" : reason,
    usage: usage && { sent, cached, output },
  };
}

/** Give each step its `base`, the earlier step that it adds to, and say what is new in it. */
function compare(steps) {
  const byLink = new Map();
  const seen = new Set(); // the place of each message so far, and the text of each list of tools
  for (const step of steps) {
    let link = step.link;
    while (link !== null && !byLink.has(link)) link = linkBefore(link);
    step.base = byLink.get(link);
    step.before = steps[step.number - 2];
    step.continues = step.base === step.before;
    step.added = linksOf(step.link, link);

    // What is appended is new, even a second "Go on". A rewritten list may keep old messages.
    const isNew = (each) => step.continues || !seen.has(placeOf(each));
    step.fresh = new Set(step.added.filter(isNew));
    step.onlyAdds = step.base !== undefined && step.fresh.size === step.added.length;
    step.toolsText = step.tools.length ? asText(step.tools) : "";
    step.toolsAreNew = !seen.has(step.toolsText);

    const toolsSize = sizeOf(step.toolsText);
    step.messagesSize = (step.base?.messagesSize ?? 0) + sum(step.added.map(sizeAt));
    step.characters = step.messagesSize + toolsSize;
    step.newCharacters = sum([...step.fresh].map(sizeAt)) + (step.toolsAreNew ? toolsSize : 0);

    byLink.set(step.link, step);
    seen.add(step.toolsText);
    for (const each of step.added) seen.add(placeOf(each));
  }
}

/** Return the messages of the step before that this one no longer sends. */
function goneFrom(step) {
  const kept = new Set(linksOf(step.link).map(placeOf));
  const gone = linksOf(step.before.link).filter((link) => !kept.has(placeOf(link)));
  return gone.map(messageOf);
}

/** A call's result is in a later request, which need not be the next one. */
function findResults(steps) {
  const byLink = new Map();
  const byCallId = new Map();

  function give(result, step, calls) {
    const isOpen = (call, index) => call?.id === result.tool_call_id && !step.results[index];
    const index = step ? calls.findIndex(isOpen) : -1;
    if (index >= 0) step.results[index] = result;
    return index >= 0;
  }

  // The program may have replaced a call's id, so go by the reply as it was sent back, if it was.
  function collect(messages, askerOf, isNew) {
    let asker;
    let calls = [];
    messages.forEach((message, index) => {
      if (message?.role !== "tool") {
        calls = callsOf(message);
        asker = askerOf(index);
      } else if (asker && asker.calls.length === calls.length) {
        give(message, asker, calls);
      } else if (isNew(index)) {
        const caller = byCallId.get(message.tool_call_id);
        give(message, caller, caller?.calls);
      }
    });
  }

  for (const step of steps) {
    const askerOf = (index) => byLink.get(linkBefore(step.added[index]));
    const isNew = (index) => step.fresh.has(step.added[index]);
    collect(step.added.map(messageOf), askerOf, isNew);
    byLink.set(step.link, step);
    for (const call of step.calls) byCallId.set(call?.id, step);
  }
  collect(listOf(run.unsent), () => steps.at(-1), () => false);
}

/** Give each bar its size and its new part, in one unit for the whole run. Return that unit. */
function measure(steps) {
  const answered = steps.filter((step) => step.reply && !step.response.error);
  const inTokens = answered.length > 0 && answered.every((step) => step.usage);
  const tokens = sum(answered.map((step) => step.usage?.sent ?? 0));
  const tokensPerCharacter = tokens / (sum(answered.map((step) => step.characters)) || 1);

  for (const step of steps) {
    step.isEstimate = inTokens && !step.usage; // a refused request has no count
    step.size = step.characters;
    if (inTokens) step.size = step.usage?.sent ?? Math.round(step.characters * tokensPerCharacter);

    // A server counts whole requests. If one only adds to another, the difference is exact.
    const base = step.base;
    const onlyAdds = step.onlyAdds && base.toolsText === step.toolsText;
    if (inTokens && onlyAdds && step.usage && base.usage && step.size >= base.size) {
      step.newSize = step.size - base.size;
    } else {
      step.newSize = (step.size * step.newCharacters) / (step.characters || 1);
    }
  }
  return inTokens ? "tokens" : "characters";
}

function hasFailed(step) {
  const isEmpty = !step.calls.length && !textOf(step.reply).trim();
  const endedBadly = step === steps.at(-1) && run.ending?.status;
  const fault = isEmpty || endedBadly || step.truncation || step.response.error;
  return Boolean(fault) || step.results.some(isFailure);
}

/** Compare two texts by their longest common lines. Return [sign, line] for each line. */
function diff(before, after) {
  const a = before.split("\n");
  const b = after.split("\n");
  if (a.at(-1) === "" && b.at(-1) === "") {
    a.pop(); // nothing follows the last line break of either
    b.pop();
  }
  if (a.length * b.length > 4_000_000) {
    return [...a.map((line) => ["-", line]), ...b.map((line) => ["+", line])];
  }

  // common[i][j] is how many lines a and b share, from line i and line j on.
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const skipping = Math.max(common[i + 1][j], common[i][j + 1]);
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : skipping;
    }
  }

  const lines = [];
  let i = 0;
  let j = 0;
  while (i < a.length || j < b.length) {
    if (a[i] === b[j]) {
      lines.push([" ", a[i]]);
      i++;
      j++;
    } else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) {
      lines.push(["-", a[i]]);
      i++;
    } else {
      lines.push(["+", b[j]]);
      j++;
    }
  }
  return lines;
}

const steps = run.steps.map(readStep);
compare(steps);
findResults(steps);
const unit = measure(steps);
