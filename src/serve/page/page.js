// Whatever a user or a model wrote is put into the page as text nodes only.

const $ = (id) => document.getElementById(id);
const PAUSE_MS = 200; // After typing, before translating.
const SAMPLE_LENGTH = 300; // Of a text, to tell its language.
const MOST_FINDINGS = 100; // On show.
const STORAGE_KEY = "tolka.languages";

function element(tag, text, attributes = {}) {
  const made = document.createElement(tag);
  made.textContent = text;
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

async function call(path, body, signal) {
  const isForm = body instanceof FormData;
  const headers = isForm ? {} : { "Content-Type": "application/json" };
  if ($("key").value) headers.Authorization = `Bearer ${$("key").value}`;
  const reply = await fetch(path, { method: body ? "POST" : "GET", headers, body: isForm ? body : JSON.stringify(body), signal });
  if (reply.ok) return reply;
  if (reply.status === 401) $("key-form").hidden = false;
  const { error } = await reply.json().catch(() => ({ error: reply.statusText }));
  throw new Error(error.message ?? error);
}

const ask = async (...request) => (await call(...request)).json();

// Wraps a task so that starting it again, or cancelling it, ends the run before. Errors are shown.
function latest(task) {
  let controller;
  const start = async (...values) => {
    start.cancel();
    controller = new AbortController();
    $("error").textContent = "";
    try {
      await task(controller.signal, ...values);
    } catch (error) {
      if (error.name !== "AbortError") $("error").textContent = error.message;
    }
  };
  start.cancel = () => controller?.abort();
  return start;
}

function fill(select, options) {
  const before = select.value;
  select.replaceChildren(...options.map(([value, text]) => element("option", text, { value })));
  if (options.some(([value]) => value === before)) select.value = before;
}

// Translating

let languages = [];
let direction = {}; // Of the sentences on show.
let sentences = []; // Each has before, source, after, translation and findings.

const nameOf = (code) => languages.find((language) => language.code === code)?.name ?? code;
const targetsOf = (code) => languages.find((language) => language.code === code)?.targets ?? [];
const chosenLanguages = () => ({ source: $("source").value, target: $("target").value });
const glossaryField = () => ($("glossary").value.trim() ? { glossary: $("glossary").value } : {});

function segments(text, granularity) {
  if (Intl.Segmenter) return Array.from(new Intl.Segmenter(undefined, { granularity }).segment(text), (part) => part.segment);
  return text.split(granularity === "word" ? /(\s+)/ : /(\n)/);
}

// The browser also splits within a URL, a placeholder or code, and after an abbreviation. The server judges those.
function isDoubtfulEnd(text) {
  const count = (mark) => text.split(mark).length;
  const abbreviation = /(^|[\s(.])(\p{Lu}\p{L}{0,3}|\p{L}|\d{1,3}|[b-df-hj-np-tv-xz]+|av|ca|approx|evtl|inkl|sog)\. +$/u;
  if (text.endsWith("\n")) return false;
  return /[!-~]$/.test(text) || count("{") > count("}") || count("`") % 2 === 0 || abbreviation.test(text.slice(-20));
}

function sentencesOf(text) {
  const parts = [];
  for (const part of segments(text, "sentence")) {
    if (parts.length > 0 && isDoubtfulEnd(parts.at(-1))) parts.push(parts.pop() + part);
    else parts.push(part);
  }
  return parts.map((part) => {
    const source = part.trim();
    const start = part.indexOf(source);
    return { before: part.slice(0, start), source, after: part.slice(start + source.length), translation: "" };
  });
}

function showLanguages() {
  const source = $("source").value;
  const targets = source === "auto" ? [...new Set(languages.flatMap((language) => language.targets))] : targetsOf(source);
  fill($("target"), targets.map((code) => [code, nameOf(code)]).sort((a, b) => a[1].localeCompare(b[1])));
  $("swap").disabled = !targetsOf($("target").value).includes(source);
}

// A browser may be set to allow no storage.
function rememberLanguages() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(chosenLanguages()));
  } catch {}
}

function rememberedLanguages() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? {};
  } catch {
    return {};
  }
}

// The first of `codes` that is offered, or else the first language.
function choose(select, codes) {
  const offered = Array.from(select.options, (option) => option.value);
  select.value = codes.find((code) => offered.includes(code)) ?? offered.find((code) => code !== "auto");
}

function showFindings(box, findings) {
  box.replaceChildren();
  if (findings.length === 0) return;
  const list = element("ul", "");
  for (const { part, line, reason, source, translation } of findings.slice(0, MOST_FINDINGS)) {
    const place = [part, line && `line ${line}`].filter(Boolean).join(", ");
    const item = element("li", place ? `${place}: ${reason}` : reason);
    item.append(...[source, translation].map((text) => element("p", text, { class: "hint", dir: "auto" })));
    list.append(item);
  }
  if (findings.length > MOST_FINDINGS) list.append(element("li", `${findings.length - MOST_FINDINGS} more`));
  box.append(element("strong", `${findings.length} to check`), list);
}

// A line's number within one sentence would say nothing.
const findingsOf = (sentence) => (sentence.findings ?? []).map((finding) => ({ ...finding, line: 0 }));

function showTranslation() {
  closeMenu();
  const nodes = [];
  sentences.forEach((sentence, index) => {
    nodes.push(sentence.before);
    let offset = 0;
    for (const word of segments(sentence.translation, "word")) {
      const place = { "data-sentence": index, "data-offset": offset };
      const roles = { class: "word", role: "button", tabindex: -1, "aria-haspopup": "menu" };
      nodes.push(/[\p{L}\p{N}]/u.test(word) ? element("span", word, { ...roles, ...place }) : word);
      offset += word.length;
    }
    nodes.push(sentence.after);
  });
  $("translation").replaceChildren();
  for (const node of nodes) $("translation").append(node);
  $("translation").lang = direction.target ?? "";
  $("translation").querySelector(".word")?.setAttribute("tabindex", 0);
  $("copy").disabled = !$("translation").textContent.trim();
  $("copied").textContent = "";
  showFindings($("findings"), sentences.flatMap(findingsOf));
}

const translate = latest(async (signal) => {
  const wanted = chosenLanguages();
  const parts = sentencesOf($("text").value);
  const filled = parts.filter((part) => part.source);
  $("clear").disabled = !$("text").value;
  $("glossary-state").textContent = glossaryField().glossary ? "in use" : "";
  $("translation").setAttribute("aria-busy", filled.length > 0);
  // The server would choose a language for each sentence, and a short one tells little.
  if (wanted.source === "auto" && filled.length > 1) {
    const sample = Array.from($("text").value.trim().slice(0, 2 * SAMPLE_LENGTH)).slice(0, SAMPLE_LENGTH).join("");
    wanted.source = (await ask("translate", { ...wanted, q: sample }, signal)).detectedLanguage.language;
  }
  if (filled.length > 0) {
    const reply = await ask("translate", { ...wanted, ...glossaryField(), q: filled.map((part) => part.source) }, signal);
    filled.forEach((part, index) => {
      part.translation = reply.translatedText[index];
      part.findings = reply.findings?.[index];
    });
    wanted.source = reply.detectedLanguage?.[0].language ?? wanted.source;
  }
  const detected = $("source").value === "auto" && wanted.source !== "auto";
  $("source").firstChild.textContent = detected ? `Detected: ${nameOf(wanted.source)}` : "Detect";
  direction = wanted;
  sentences = parts;
  $("translation").setAttribute("aria-busy", false);
  showTranslation();
});

// Alternatives

function focusWord(word) {
  if (!word) return;
  $("translation").querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  word.tabIndex = 0;
  word.focus();
}

const openMenu = latest(async (signal, word) => {
  const { sentence: index, offset } = word.dataset;
  const sentence = sentences[index];
  const prefix = sentence.translation.slice(0, offset).trimEnd();
  const { alternatives } = await ask("alternatives", { ...direction, q: sentence.source, prefix, alternatives: 6 }, signal);
  const items = alternatives.map((text) => {
    const item = element("button", text.startsWith(prefix) ? text.slice(prefix.length).trimStart() : text, { role: "menuitem" });
    item.onclick = () => {
      if (text !== sentence.translation) sentence.findings = [];
      sentence.translation = text;
      showTranslation();
      const words = [...$("translation").querySelectorAll(`[data-sentence="${index}"]`)];
      focusWord(words.findLast((other) => Number(other.dataset.offset) <= offset));
    };
    return item;
  });
  word.setAttribute("aria-expanded", true);
  $("alternatives").replaceChildren(...items);
  $("alternatives").style.top = `${word.offsetTop + word.offsetHeight + 6}px`;
  $("alternatives").hidden = false;
  items[0].focus();
});

// Returns the word that it was open for.
function closeMenu() {
  openMenu.cancel();
  const word = $("translation").querySelector("[aria-expanded]");
  word?.removeAttribute("aria-expanded");
  $("alternatives").hidden = true;
  return word;
}

// The item that an arrow key, Home or End leads to.
function moved(event, items) {
  const at = items.indexOf(event.target);
  const forward = getComputedStyle(event.target).direction === "rtl" ? -1 : 1;
  const places = { ArrowRight: at + forward, ArrowLeft: at - forward, ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: items.length - 1 };
  if (event.key in places) event.preventDefault();
  return items[places[event.key]];
}

$("translation").onkeydown = (event) => {
  focusWord(moved(event, [...$("translation").querySelectorAll(".word")]));
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  event.target.click();
};
$("alternatives").onkeydown = (event) => {
  moved(event, [...$("alternatives").children])?.focus();
  if (event.key === "Escape" || event.key === "Tab") focusWord(closeMenu());
};
document.onclick = (event) => {
  if ($("alternatives").contains(event.target)) return;
  closeMenu();
  if (!event.target.matches(".word") || !getSelection().isCollapsed) return;
  focusWord(event.target);
  openMenu(event.target);
};

let pause;
$("text").oninput = $("glossary").oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(translate, PAUSE_MS);
};
$("source").onchange = $("target").onchange = () => {
  showLanguages();
  rememberLanguages();
  translate();
};
$("swap").onclick = () => {
  const { value: source } = $("source");
  $("source").value = $("target").value;
  showLanguages();
  $("target").value = source;
  $("text").value = $("translation").textContent;
  $("source").onchange();
};
$("clear").onclick = () => {
  $("text").value = "";
  $("text").focus();
  translate();
};
$("copy").onclick = latest(async () => {
  // Only a page from localhost or HTTPS has navigator.clipboard.
  if (navigator.clipboard) {
    await navigator.clipboard.writeText($("translation").textContent);
  } else {
    getSelection().selectAllChildren($("translation"));
    if (!document.execCommand("copy")) throw new Error("the browser does not allow copying; the text is selected");
  }
  $("copied").textContent = "Copied";
});

// Files

const loadGlossary = latest(async () => {
  const [file] = $("glossary-file").files;
  if (!file) return;
  const bytes = new Uint8Array(await file.arrayBuffer());
  $("glossary-file").value = ""; // So that the same file can be loaded again.
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    $("glossary").value = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not in UTF-8; save it as "CSV UTF-8"`);
  }
  translate();
});
$("glossary-file").onchange = loadGlossary;

function forgetFile() {
  translateFile.cancel();
  $("file-state").replaceChildren();
  showFindings($("file-findings"), []);
}

// A browser reads no file that has changed since it was chosen.
async function chosenFile(input) {
  const [file] = input.files;
  await file.slice(0, 1).arrayBuffer().catch(() => {
    input.value = "";
    throw new Error(`${file.name} has changed or is gone; choose it again`);
  });
  return file;
}

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

const translateFile = latest(async (signal) => {
  const file = await chosenFile($("file"));
  const fields = { ...chosenLanguages(), ...glossaryField(), file };
  $("file-state").textContent = `Translating ${file.name}…`;
  const reply = await ask("translate_file", formOf(fields), signal).catch((error) => {
    if (!signal.aborted) forgetFile();
    throw error;
  });
  // Behind a proxy, the server does not know its public address.
  const [id, name] = reply.translatedFileUrl.split("/").slice(-2);
  const source = nameOf(reply.detectedLanguage?.language ?? fields.source);
  const link = element("a", `Download ${decodeURIComponent(name)}`, { href: `download_file/${id}/${name}`, download: "" });
  $("file-state").replaceChildren(link, ` (${source} to ${nameOf(fields.target)})`);
  showFindings($("file-findings"), reply.findings ?? []);
});

$("file").onchange = forgetFile;
$("file-form").onsubmit = (event) => {
  event.preventDefault();
  forgetFile();
  translateFile();
};

// Generating

async function* events(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done; ) {
    const parts = (rest + piece.value).split("\n\n");
    rest = parts.pop();
    for (const part of parts) if (part !== "data: [DONE]") yield JSON.parse(part.slice("data: ".length));
  }
}

const generate = latest(async (signal) => {
  const request = {
    model: $("model").value,
    prompt: $("prompt").value,
    temperature: $("temperature").valueAsNumber,
    max_tokens: $("tokens").valueAsNumber,
    stream: true,
  };
  $("continuation").replaceChildren(element("b", request.prompt));
  for await (const event of events(await call("v1/completions", request, signal))) {
    if (event.error) throw new Error(event.error.message);
    $("continuation").append(event.choices[0].text);
  }
});

// While the task runs, the form's button stops it.
function runOnSubmit(form, button, task) {
  const label = button.textContent;
  let isRunning = false;
  // The form need not be valid to be stopped.
  button.onclick = (event) => {
    if (!isRunning) return;
    event.preventDefault();
    task.cancel();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    button.textContent = "Stop";
    await task();
    isRunning = false;
    button.textContent = label;
  };
}

runOnSubmit($("generator-form"), $("generate"), generate);

// Chatting

let turns = [];

// An answer that is stopped stays as far as it came. With none at all, the message goes back into its box.
const chat = latest(async (signal) => {
  const question = { role: "user", content: $("message").value };
  const answer = { role: "assistant", content: "" };
  const system = $("system").value.trim() ? [{ role: "system", content: $("system").value }] : [];
  const request = { model: $("chat-model").value, messages: [...system, ...turns, question], stream: true };
  const [asked, told] = [question, answer].map(({ role, content }) => element("div", content, { class: `turn ${role}`, dir: "auto" }));
  const reasoning = element("details", "", { class: "hint", hidden: "" });
  reasoning.append(element("summary", "Reasoning"));
  told.append(reasoning);
  $("turns").append(asked, told);
  $("turns").setAttribute("aria-busy", true);
  $("message").value = "";
  try {
    for await (const event of events(await call("v1/chat/completions", request, signal))) {
      if (event.error) throw new Error(event.error.message);
      const [{ delta, finish_reason: reason }] = event.choices;
      const follows = $("message").getBoundingClientRect().bottom <= innerHeight + 1;
      if (delta.reasoning_content) reasoning.hidden = false;
      reasoning.append(delta.reasoning_content ?? "");
      told.append(delta.content ?? "");
      answer.content += delta.content ?? "";
      if (follows) $("message").scrollIntoView({ block: "nearest" });
      if (reason === "length") throw new Error("the answer is cut at the model's limit; start a new chat");
    }
  } finally {
    $("turns").setAttribute("aria-busy", false);
    if (answer.content && told.isConnected) {
      turns.push(question, answer);
    } else if (told.isConnected) {
      $("message").value ||= question.content;
      for (const turn of [asked, told]) turn.remove();
    }
  }
});

runOnSubmit($("chat-form"), $("send"), chat);
$("message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("chat-form").requestSubmit();
};
$("new-chat").onclick = () => {
  chat.cancel();
  turns = [];
  for (const id of ["turns", "error"]) $(id).replaceChildren();
  $("message").focus();
};

// Transcribing

const WHISPER_ENGLISH = "whisper"; // The speech model's own translation.
const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 19);

// Returns the text, and the times of what gave none.
async function writeDown(fields, signal) {
  const { value: target } = $("speech-target");
  const { value: format } = $("speech-format");
  if (!target && format === "txt") {
    for await (const event of events(await call("v1/audio/transcriptions", formOf({ ...fields, stream: true }), signal))) {
      if (event.error) throw new Error(event.error.message);
      if (event.type === "transcript.text.done") return [event.text, (event.missed ?? []).map(({ start, end }) => [start, end])];
      $("transcript").append(event.delta);
      $("transcript").hidden = false;
    }
    throw new Error("the server's answer ended early");
  }
  const form = formOf({ ...fields, response_format: format === "txt" ? "text" : format });
  if (target && target !== WHISPER_ENGLISH) form.append("target", target);
  const reply = await call(`v1/audio/${target ? "translations" : "transcriptions"}`, form, signal);
  return [await reply.text(), reply.headers.get("Tolka-Missed")?.split(", ").map((range) => range.split("-")) ?? []];
}

const transcribe = latest(async (signal) => {
  const file = await chosenFile($("sound"));
  const name = `${file.name.replace(/\.[^.]*$/, "")}.${$("speech-format").value}`;
  URL.revokeObjectURL($("sound-state").querySelector("a")?.href);
  for (const id of ["transcript", "missed"]) $(id).replaceChildren();
  $("transcript").hidden = true;
  $("sound-state").textContent = `Transcribing ${file.name}…`;
  const fields = { file, model: $("speech-model").value, prompt: $("speech-prompt").value };
  const [text, missed] = await writeDown(fields, signal).finally(() => $("sound-state").replaceChildren());
  if (missed.length > 0) {
    $("missed").textContent = `No text for what may be speech at ${missed.map((range) => range.map(clock).join("–")).join(", ")}`;
  }
  if (!text.replace(/^WEBVTT/, "").trim()) return $("sound-state").append(missed.length > 0 ? "" : "No speech was found.");
  $("transcript").textContent = text;
  $("transcript").hidden = false;
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  $("sound-state").append(element("a", `Download ${name}`, { href, download: name }));
});

runOnSubmit($("sound-form"), $("transcribe"), transcribe);

// Starting

const start = latest(async (signal) => {
  const models = (await ask("v1/models", undefined, signal)).data;
  const [generators, transcribers] = ["generator", "transcriber"].map((kind) => models.filter((model) => model.kind === kind));
  languages = (await ask("languages", undefined, signal)).sort((a, b) => a.name.localeCompare(b.name));
  const sources = languages.filter((language) => language.targets.length > 0);
  const { filesTranslation, supportedFilesFormat } = await ask("frontend/settings", undefined, signal);
  const remembered = rememberedLanguages();
  fill($("source"), [["auto", "Detect"], ...sources.map((language) => [language.code, language.name])]);
  choose($("source"), [remembered.source, "en"]);
  showLanguages();
  choose($("target"), [remembered.target, ...navigator.languages.flatMap((tag) => [tag, tag.split("-")[0]])]);
  showLanguages();
  $("file-form").hidden = !filesTranslation;
  $("file").accept = supportedFilesFormat.join(",");
  $("formats").textContent = `Formats: ${supportedFilesFormat.join(" ")}`;
  fill($("model"), generators.map((model) => [model.id, model.id]));
  fill($("chat-model"), generators.filter((model) => model.chats).map((model) => [model.id, model.id]));
  fill($("speech-model"), transcribers.map((model) => [model.id, model.id]));
  const targets = languages.filter(({ code }) => code !== "en" && sources.some((source) => source.targets.includes(code)));
  fill($("speech-target"), [["", "As spoken"], [WHISPER_ENGLISH, "English"], ...targets.map(({ code, name }) => [code, name])]);
  $("key-form").hidden = true;
  $("transcriber").hidden = transcribers.length === 0;
  $("translator").hidden = sources.length === 0;
  $("chat").hidden = !generators.some((model) => model.chats);
  $("generator").hidden = generators.length === 0;
  $("nothing").hidden = sources.length + generators.length + transcribers.length > 0;
  if (sources.length > 0 && $("text").value) translate();
});

$("key-form").onsubmit = (event) => {
  event.preventDefault();
  start();
};
start();
