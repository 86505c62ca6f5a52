"use strict";
// The server renders each page. This sends its forms to the REST API, and keeps its regions up to date.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const SEPARATORS = {lines: /\n/, commas: /[,\s]/, semicolons: /;/};
const POLL = 4000, LEAST_GAP = 500;
const served = new WeakMap(), shown = new WeakMap(), uploaded = new WeakMap(), attempts = new WeakMap();

async function call(path, request) {
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server cannot be reached. What you entered is still here, so try again.");
  });
  const body = await response.json().catch(() => ({}));
  if (response.status === 401) throw new Error("You are signed out. Sign in in another tab, then try again here.");
  if (!response.ok) throw new Error(body.detail ?? `The server answered ${response.status}.`);
  return body;
}

async function upload(file, form) {
  if (!uploaded.has(file)) {
    tell(form, "status", `Uploading ${file.name}…`);
    const body = new FormData();
    body.append("file", file);
    uploaded.set(file, (await call("/api/uploads", {method: "POST", body})).id);
  }
  return uploaded.get(file);
}

// Undefined leaves the field out, so that the server's default holds.
function valueOf(field) {
  const kind = field.dataset.as, text = field.value.trim();
  if (field.type === "checkbox") return kind === "list" ? (field.checked ? [text] : []) : field.checked;
  if (kind in SEPARATORS) return text.split(SEPARATORS[kind]).map(part => part.trim()).filter(Boolean);
  if (!text) return undefined;
  return field.type === "number" || kind === "number" ? Number(text) : text;
}

async function filesOf(field) {
  const typed = field.type !== "file" && field.value.trim() ? [new File([field.value], field.dataset.name)] : [];
  const ids = [];
  for (const file of field.files ?? typed) ids.push(await upload(file, field.form));
  return field.multiple ? ids : ids[0];
}

function editOf(editor) {
  const read = part => Object.fromEntries(all("[name]", part).map(field => [field.name, valueOf(field)]));
  return editor.querySelector("template") ? all("[data-item]", editor).map(read) : read(editor);
}

async function bodyOf(form, button) {
  const body = {};
  for (const field of [...all(":is(input, select, textarea)[name]:not([data-edit] *)", form), ...(button.name ? [button] : [])]) {
    const value = field.type === "file" || field.dataset.as === "file" ? await filesOf(field) : valueOf(field);
    if (value === undefined || value.length === 0) continue;
    const path = field.name.split("."), name = path.pop(), place = path.reduce((part, key) => part[key] ??= {}, body);
    if (!Array.isArray(value) && name in place) throw new Error("Give either the text or a file, not both.");
    place[name] = Array.isArray(value) ? [...place[name] ?? [], ...value] : value;
  }
  return body;
}

function tell(form, role, text) {
  form.querySelector(":scope > .notice")?.remove();
  if (!text) return;
  const notice = Object.assign(document.createElement("p"), {textContent: text});
  notice.className = role === "alert" ? "notice failed" : "notice";
  notice.setAttribute("role", role);
  form.append(notice);
  notice.scrollIntoView({block: "nearest"});
}

// The same request, sent again after a lost answer, keeps its key and so starts no second run.
function keyFor(form, body) {
  if (attempts.get(form)?.body !== body) attempts.set(form, {body, key: crypto.getRandomValues(new Uint32Array(4)).join("-")});
  return attempts.get(form).key;
}

async function submit(form, button) {
  const editor = form.querySelector("[data-edit]"), edit = editor && editOf(editor);
  const isEdited = editor && JSON.stringify(edit) !== shown.get(editor), carries = "withEdits" in button.dataset;
  const question = button.dataset.confirm ?? form.dataset.confirm ?? (isEdited && !carries && "Only Approve keeps your edits. Go on without them?");
  if (question && !confirm(question)) return;
  const body = JSON.stringify({...await bodyOf(form, button), ...(isEdited && carries ? {[editor.dataset.edit]: edit} : {})});
  tell(form, "status", form.dataset.then && "Starting…");
  const headers = {"Content-Type": "application/json", "Idempotency-Key": keyFor(form, body)};
  const made = await call(form.dataset.api, {method: form.dataset.method ?? "POST", headers, body});
  attempts.delete(form);
  form.reset();
  tell(form, "status", form.dataset.done);
  if (form.dataset.then) location.assign(form.dataset.then + made.id);
  else await refresh();
}

document.addEventListener("submit", async event => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.getAttribute("aria-busy") === "true") return;
  form.setAttribute("aria-busy", "true");
  await submit(form, event.submitter ?? form.querySelector("button")).catch(error => tell(form, "alert", error.message));
  form.removeAttribute("aria-busy");
});

document.addEventListener("click", ({target}) => {
  if (target.matches("[data-add]")) {
    const template = target.previousElementSibling, item = template.content.firstElementChild.cloneNode(true);
    template.before(item);
    item.querySelector("textarea, input:not([name=out_of_scope])").focus();
  } else if (target.matches("[data-remove]")) {
    target.closest("[data-edit]").querySelector("[data-add]").focus();
    target.closest("[data-item]").remove();
  }
});

function takeIn(part) {
  for (const region of [part, ...all("[data-region]", part)]) served.set(region, region.outerHTML);
  for (const editor of all("[data-edit]", part)) shown.set(editor, JSON.stringify(editOf(editor)));
  for (const field of all("[data-own-zone]", part)) field.defaultValue = Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const time of all("time", part)) {
    const style = time.dataset.as === "time" ? {timeStyle: "medium"} : {dateStyle: "medium", timeStyle: "short"};
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
  return part;
}

// A region is replaced only when the server's version of it has changed, so what a person is typing stays.
function update(page) {
  const named = (region, within) => within.querySelector(`[data-region="${CSS.escape(region.dataset.region)}"]`);
  for (const old of all("[data-region]")) if (!named(old, page)) old.remove();
  for (const region of all("[data-region]", page)) {
    const old = named(region, document);
    if (!old) document.querySelector("[data-regions]").append(takeIn(document.adoptNode(region)));
    else if (served.get(old) !== region.outerHTML) old.replaceWith(takeIn(document.adoptNode(region)));
  }
  listen(page.body.dataset.live);
}

let latest = 0, events = null, isDue = false;

async function refresh() {
  const number = ++latest, offline = document.getElementById("offline");
  const response = await fetch(location.href).catch(() => null), text = await response?.text().catch(() => "");
  if (number < latest) return;
  offline.hidden = Boolean(response?.ok && text);
  offline.textContent = response ? "This page is out of date. Reload it." : "The server cannot be reached. Runs go on without it.";
  if (offline.hidden) update(new DOMParser().parseFromString(text, "text/html"));
}

// A browser has few connections to one server, so a tab that is out of sight gives up its own.
function listen(address) {
  if (!address || document.hidden) events?.close();
  else if (!events || events.readyState === EventSource.CLOSED) {
    events = new EventSource(address);
    for (const kind of ["status", "log", "end"]) events.addEventListener(kind, () => { isDue = true; });
  }
}

async function keepUp() {
  for (let last = Date.now(); ; await new Promise(done => setTimeout(done, LEAST_GAP))) {
    if (document.hidden) events?.close();
    else if (isDue || Date.now() - last > POLL) {
      isDue = false;
      await refresh();
      last = Date.now();
    }
  }
}

takeIn(document.body);
document.querySelector("article.source mark")?.scrollIntoView({block: "center"});
if ("live" in document.body.dataset) {
  listen(document.body.dataset.live);
  keepUp();
}
