// Draw the steps. Text enters the page only through `element`, and so is never read as HTML.

const LABELED_BARS = 16; // more than this leave no room for a label on each
const LISTED_MESSAGES = 4; // a longer stretch of old messages is folded into one row

let words = navigator.language.startsWith("zh") ? CHINESE : ENGLISH;
let current = steps[0];

// ---- Building blocks ----

// Control characters, those that hide or reorder text, and halves of an emoji.
const UNSEEN = /((?![\t\n\u200c\u200d]|\r\n)[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029])/u;

function escaped(character) {
  const asInJson = (half) => `\\u${half.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return character.split("").map(asInJson).join("");
}

function visible(text) {
  const parts = text.split(UNSEEN); // every second part is such a character
  return parts.map((part, index) => (index % 2 ? escaped(part) : part)).join("");
}

/** element("p.note", "Hello") is a paragraph of the class "note". Empty children are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const child of children.flat().filter(Boolean)) {
    node.append(child instanceof Node ? child : visible(asText(child)));
  }
  return node;
}

const byId = (id) => document.getElementById(id);
const fill = (id, ...children) => byId(id).replaceChildren(...element("", ...children).childNodes);
const joined = (...facts) => facts.filter(Boolean).join(" · ");
const oneLine = (text) => text.slice(0, 300).replace(/[ \t\r\n]+/g, " ");

/** A row that opens. Its inside is drawn only then, which keeps a long run quick. */
function fold(kind, summary, drawInside, isOpen = false) {
  const details = element(`details.${kind}`, element("summary", summary));
  function drawOnce() {
    if (details.open && details.children.length === 1) {
      details.append(element(".inside", drawInside()));
    }
  }
  details.addEventListener("toggle", drawOnce);
  details.open = isOpen;
  drawOnce();
  return details;
}

/** Lay JSON out for a person: one field to a row, and text without its escapes. */
function drawValue(value, depth = 0) {
  const hasParts = isObject(value) || (Array.isArray(value) && value.some(isObject));
  const fields = hasParts && depth < 4 ? Object.entries(value) : [];
  if (!fields.length) return element("pre", asText(value) || '""');
  const row = ([name, item]) => [element("dt", name), element("dd", drawValue(item, depth + 1))];
  return element("dl", fields.flatMap(row));
}

function drawRaw(value) {
  return fold("raw", words.raw, () => element("pre", JSON.stringify(value, null, 2)));
}

// ---- The bars ----

function labelOf(step) {
  if (step.calls.length) return step.calls.map(nameOf).join(", ");
  return hasFailed(step) ? words.failed : words.answer;
}

function drawBar(step, largest) {
  const size = (step.isEstimate ? "≈" : "") + number(step.size);
  const fresh = element(".new");
  fresh.style.height = `${(100 * step.newSize) / (step.size || 1)}%`;
  const stack = element(".stack", element(".size", size), fresh);
  stack.style.height = `${(100 * step.size) / largest}%`;

  const label = element(".label", element("b", step.number), element("span", labelOf(step)));
  const bar = element("button.bar", element(".plot", stack), label);
  bar.classList.toggle("failed", hasFailed(step));
  bar.classList.toggle("jump", !step.continues);
  bar.title = visible(joined(words.step(step.number), size, labelOf(step)));
  bar.setAttribute("aria-label", joined(bar.title, hasFailed(step) && words.failed));
  bar.addEventListener("click", () => choose(step.number));
  return bar;
}

function drawGrowth() {
  const largest = Math.max(1, ...steps.map((step) => step.size));
  const bars = element(".bars", steps.map((step) => drawBar(step, largest)));
  bars.classList.toggle("several", steps.length > LABELED_BARS / 2);
  bars.classList.toggle("many", steps.length > LABELED_BARS);
  bars.classList.toggle("dense", steps.length > LABELED_BARS * 4);
  bars.dataset.largest = number(largest);
  bars.dataset.last = words.step(steps.length);

  const all = sum(steps.map((step) => step.size));
  const repeated = all - sum(steps.map((step) => step.newSize));
  const share = repeated > 0 && words.repeated(Math.floor((100 * repeated) / all));
  const legend = [
    element("span.key.old", words.old),
    element("span.key.new", words.new),
    steps.some(hasFailed) && element("span.key.failed", words.failed),
    steps.some((step) => !step.continues) && element("span.key.jump", words.jump),
  ];
  const caveat = run.source ? words[run.source] : unit === "characters" && words.uncounted;
  const caption = [element("h2", words.growth[unit]), element("p", share)];
  return [
    element(".caption", caption, element(".legend", legend)),
    bars,
    caveat && element("p.caveat", caveat),
  ];
}

// ---- The request ----

const asWritten = (call) => `${nameOf(call)} ${asText(call?.function?.arguments)}`;

/** A message as the model read it, with nothing decoded. */
function drawMessage(message, isNew) {
  const text = textOf(message);
  const calls = callsOf(message).map(asWritten);
  const summary = [
    element("b", asText(message?.role ?? "?")),
    element("span.preview", oneLine([...calls, text].join(" "))),
    isNew && element("span.badge", words.new),
  ];
  const inside = () => [
    drawReasoning(reasoningOf(message), false),
    text && element(message.role === "tool" ? "pre" : "p.text", text),
    ...calls.map((call) => element("pre", call)),
    !text && !calls.length && drawValue(message),
  ];
  return fold(isNew ? "message.new" : "message.old", summary, inside, isNew);
}

const drawOld = (messages) => messages.map((message) => drawMessage(message, false));

function drawMessages(step) {
  const stretches = []; // each is all old or all new
  for (const link of linksOf(step.link)) {
    const isNew = step.fresh.has(link);
    if (stretches.at(-1)?.isNew !== isNew) stretches.push({ isNew, messages: [] });
    stretches.at(-1).messages.push(messageOf(link));
  }

  return stretches.flatMap(({ isNew, messages }) => {
    if (isNew) return messages.map((message) => drawMessage(message, true));
    if (messages.length <= LISTED_MESSAGES) return drawOld(messages);
    const rest = messages.slice(2); // the first two are often the prompt and the question
    const group = fold("message.old.group", words.earlier(rest.length), () => drawOld(rest));
    return [...drawOld(messages.slice(0, 2)), group];
  });
}

function drawTools(step) {
  const summary = [
    element("b", words.tools),
    element("span.preview", step.tools.map(nameOf).join(", ")),
    step.toolsAreNew && element("span.badge", words.new),
  ];
  const drawTool = (tool) => [
    element("p.text", element("code", nameOf(tool)), " ", tool?.function?.description),
    element("pre.schema", asText(tool?.function?.parameters ?? tool)),
  ];
  const kind = step.toolsAreNew ? "message.tools.new" : "message.tools.old";
  return fold(kind, summary, () => step.tools.flatMap(drawTool));
}

/** Say how this request differs from a plain continuation of the one before. */
function drawChanges(step) {
  const changes = [];
  if (!step.continues) {
    const how = step.onlyAdds ? words.resumes(step.base.number) : words.restarts;
    const gone = goneFrom(step);
    changes.push(element("p", element("b", words.broke(step.before.number)), " ", how));
    const isShort = gone.length <= LISTED_MESSAGES;
    const list = fold("gone", words.gone(gone.length), () => drawOld(gone), isShort);
    if (gone.length) changes.push(list);
  } else if (step.link === step.before?.link) {
    changes.push(element("p", words.retry));
  }
  if (step.before && step.before.toolsText !== step.toolsText) {
    changes.push(element("p", words.newTools));
  }
  return changes.length > 0 && element(".notice", changes);
}

function drawRequest(step) {
  const messages = messagesOf(step);
  const facts = joined(
    words.messages(messages.length),
    step.usage ? words.tokens(step.usage.sent) : words.characters(step.characters),
    step.usage?.cached && words.cached(step.usage.cached),
  );
  return element(
    "section.request",
    element("h3", words.request, element("small", facts)),
    drawChanges(step),
    step.tools.length && drawTools(step),
    drawMessages(step),
    drawRaw({ ...step.options, messages }),
  );
}

// ---- The reply, and each call beside its result ----

const THOUGHT = /^\s*<think>(.*?)(?:<\/think>\s*|$)/s;

const reasoningOf = (message) => message?.reasoning_content || message?.reasoning;

function drawReasoning(reasoning, isOpen) {
  const inside = () => element("p.text", reasoning);
  return reasoning && fold("reasoning", words.reasoning, inside, isOpen);
}

/** An edit has two texts, named old and new, or old_string and new_string, and so on. */
function drawArguments(given) {
  const old = Object.keys(isObject(given) ? given : {}).find((name) => /^old(_|$)/.test(name));
  if (!old) return drawValue(given);
  const { [old]: before, [old.replace("old", "new")]: after, ...others } = given;
  if (typeof before !== "string" || typeof after !== "string") return drawValue(given);

  const kinds = { "-": "del", "+": "ins", " ": "span" };
  const lines = diff(before, after).map(([sign, line]) => element(kinds[sign], `${sign} ${line}`));
  return [Object.keys(others).length && drawValue(others), element("pre.diff", lines)];
}

/** agent.py wraps each result as {"ok": true, "result": ...}. Show what is inside. */
function unwrapped(outcome) {
  const names = isObject(outcome) ? Object.keys(outcome).join() : "";
  if (names === "ok,result" && outcome.ok === true) return outcome.result;
  if (names === "ok,error" && outcome.ok === false) return outcome.error;
  return outcome;
}

function drawResult(result) {
  if (!result) return element(".result.missing", words.noResult);
  const value = drawValue(unwrapped(decoded(textOf(result))));
  if (isFailure(result)) return element(".result.failed", element("h4", words.failure), value);
  return element(".result", element("h4", words.result), value);
}

function drawCall(call, result) {
  const heading = element("h4", words.call, " ", element("code", nameOf(call)));
  const given = drawArguments(decoded(call?.function?.arguments));
  return element(".pair", element(".call", heading, given), drawResult(result));
}

function drawFault(title, detail) {
  return element(".fault", element("b", title), detail && drawValue(detail));
}

function drawReply(step) {
  if (!step.response) return [drawFault(words.noResponse)];
  const error = step.response.error && drawFault(words.error, step.response.error);
  if (!step.reply) return [error || drawFault(words.noReply, step.response)];

  // Some models think in a field of its own, and some in tags before their text.
  const [tagged = "", thought] = textOf(step.reply).match(THOUGHT) ?? [];
  const text = textOf(step.reply).slice(tagged.length).trimEnd();
  return [
    drawReasoning(reasoningOf(step.reply), true),
    drawReasoning(thought?.trim(), true),
    text && element(step.calls.length ? "p.text.remark" : "p.text.answer", text),
    ...step.calls.map((call, index) => drawCall(call, step.results[index])),
    !text && !step.calls.length && drawFault(words.empty, step.reply.refusal),
    step.truncation && drawFault(words.truncated(step.truncation)),
    error,
  ];
}

function drawEnding() {
  const { status, text } = run.ending ?? {};
  const later = listOf(run.unsent).slice(1).filter((message) => message.role !== "tool");
  return [
    later.length && fold("later", words.unsent(later.length), () => drawOld(later)),
    status && drawFault(words.ending(status), text ?? words.seeTerminal),
  ];
}

function drawResponse(step) {
  const facts = step.usage && words.written(step.usage.output);
  return element(
    "section.response",
    element("h3", words.response, element("small", facts)),
    drawReply(step),
    step === steps.at(-1) && drawEnding(),
    step.response && drawRaw(step.response),
  );
}

// ---- The whole page ----

function drawHeading() {
  const questions = (current ? messagesOf(steps[0]) : []).filter((each) => each?.role === "user");
  const title = visible(oneLine(run.title || textOf(questions.at(-1)))).trim() || words.untitled;
  document.title = title;

  const models = new Set(steps.map((step) => asText(step.options.model)));
  const total = sum(steps.filter((step) => !step.isEstimate).map((step) => step.size));
  const facts = joined(
    ...models,
    words.steps(steps.length),
    words.calls(sum(steps.map((step) => step.calls.length))),
    words.total(words[unit](total)),
  );
  return [element("h1", title), element("p", facts)];
}

function drawStep() {
  fill("position", words.position(current.number, steps.length));
  fill("step", drawRequest(current), drawResponse(current));
  byId("previous").setAttribute("aria-disabled", current === steps[0]);
  byId("next").setAttribute("aria-disabled", current === steps.at(-1));

  const barHasFocus = document.activeElement.matches(".bar");
  document.querySelectorAll(".bar").forEach((bar, index) => {
    const isChosen = steps[index] === current;
    bar.setAttribute("aria-current", isChosen);
    bar.tabIndex = isChosen ? 0 : -1; // Tab stops once at the bars, however many there are
    if (isChosen && barHasFocus) bar.focus();
  });
}

function drawPage() {
  document.documentElement.lang = words.code;
  fill("heading", drawHeading());
  fill("language", words.other);
  fill("hint", words.hint);
  fill("privacy", words.privacy);
  for (const id of ["theme", "previous", "next"]) byId(id).ariaLabel = byId(id).title = words[id];

  if (current) {
    fill("growth", drawGrowth());
    drawStep();
  } else {
    document.body.classList.add("empty");
    fill("step", drawFault(words.noSteps, !run.ending?.status && words.howToRun), drawEnding());
  }
}

/** The address ends in the step's number, as in run.html#3, so that a link can lead to a step. */
function choose(stepNumber) {
  if (!steps[stepNumber - 1]) return;
  current = steps[stepNumber - 1];
  drawStep();
  location.replace(`#${stepNumber}`);
}

function followAddress() {
  const stepNumber = Number(location.hash.slice(1));
  if (stepNumber !== current?.number) choose(stepNumber);
}

function followKey(event) {
  if (!current || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const goals = {
    ArrowLeft: current.number - 1,
    ArrowRight: current.number + 1,
    Home: 1,
    End: steps.length,
  };
  if (event.key in goals) {
    event.preventDefault();
    choose(goals[event.key]);
  }
}

function switchLanguage() {
  words = words === ENGLISH ? CHINESE : ENGLISH;
  drawPage();
}

const root = document.documentElement;
root.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
byId("theme").addEventListener("click", () => root.classList.toggle("dark"));
byId("language").addEventListener("click", switchLanguage);
byId("previous").addEventListener("click", () => choose(current.number - 1));
byId("next").addEventListener("click", () => choose(current.number + 1));
addEventListener("keydown", followKey);
addEventListener("hashchange", followAddress);
drawPage();
followAddress();
