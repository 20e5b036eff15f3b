// The server makes all the HTML. These scripts put it in place, and send the forms.

import { startComposer, showStatus } from "./composer.js";
import { startForms } from "./forms.js";
import { $, $$, decorate, load, toast } from "./page.js";
import { startUpdates } from "./updates.js";

const root = document.documentElement;
const keep = (name, value) => (document.cookie = `amanu_${name}=${value}; max-age=31536000; path=/; samesite=lax`);

let opener;
function openDrawer(name) {
  if (!name && !document.body.dataset.open) return;
  document.body.dataset.open = name;
  const close = name ? $(`#${name} [data-drawer]`) : null;
  const covers = Boolean(close?.checkVisibility());
  $("main").inert = covers;
  if (covers) [opener] = [document.activeElement, close.focus()];
  else if (name) document.body.dataset.open = ""; // the screen is wide, so it is in view already
  else opener?.focus();
}

// The newest file shows by itself, and follows the work until the person chooses another.
let chosen, shown;
function showPreview() {
  const files = $$("#files [data-preview]");
  const [newest] = files.slice(0, 8).sort((a, b) => parseFloat(b.dataset.version) - parseFloat(a.dataset.version));
  const file = files.find((each) => each.dataset.preview === chosen) ?? newest;
  files.forEach((each) => (each.ariaCurrent = each === file ? "true" : null));
  const version = file && `${file.dataset.preview} ${file.dataset.version}`;
  if (version === shown || !$("#preview")) return;
  shown = version;
  if (file) load($("#preview"), file.dataset.preview);
  else $("#preview").replaceChildren();
}

function search(limit = "") {
  const { value, dataset } = $("#search");
  const url = new URL(dataset.url, location);
  url.searchParams.set("search", value);
  url.searchParams.set("limit", limit);
  const searching = Boolean(value.trim() || limit);
  const show = () => ([$("#recent").hidden, $("#found").hidden] = [searching, !searching]);
  if (searching) load($("#found"), url).then(() => ($("#search").value === value) && show());
  else show();
}

async function showEarlier(button) {
  const first = $(".entry"), box = document.createElement("div");
  button.disabled = true;
  await load(box, `${button.dataset.earlier}&before=${encodeURIComponent(first.id.slice("entry:".length))}`);
  const top = first.getBoundingClientRect().top;
  button.replaceWith(...box.childNodes);
  $("#conversation").scrollTop += first.getBoundingClientRect().top - top;
}

const clicks = {
  "[data-drawer]": (target) => openDrawer(target.dataset.drawer),
  "[data-more]": (target) => search(target.dataset.more),
  "[data-earlier]": showEarlier,
  "[data-language]"(target) {
    keep("language", target.dataset.language);
    location.reload();
  },
  "#theme"() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    keep("theme", (root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark"));
  },
  "[data-preview]"(target, event) {
    event.preventDefault();
    chosen = target.dataset.preview;
    showPreview();
    openDrawer("work");
  },
  "#toast": () => toast(""),
};
document.addEventListener("click", (event) => {
  for (const [selector, act] of Object.entries(clicks)) {
    const target = event.target.closest(selector);
    if (target) act(target, event);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing || $(":popover-open")) return;
  if (document.body.dataset.open) openDrawer("");
  else if ($("#stop")?.hidden === false && event.target.id !== "search") $("#stop").click();
});
addEventListener("resize", () => $("main").inert && openDrawer(document.body.dataset.open));
$("#search").addEventListener("input", () => search());

const schedule = $("#schedule");
if (schedule) {
  const { cron, timezone } = schedule.elements;
  timezone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
  const describe = () => load($("#times"), `/times?${new URLSearchParams({ cron: cron.value, timezone: timezone.value })}`);
  [cron, timezone].forEach((field) => field.addEventListener("input", describe));
  describe();
}

const refresh = () => [showStatus, showPreview].forEach((each) => each());
for (const place of $$("[data-load]")) {
  const again = () => load(place, place.dataset.load);
  // A form's event does not bubble, so it is caught on its way down.
  place.addEventListener("sent", again, true);
  setInterval(() => $("[data-again]", place) && !place.hasAttribute("aria-busy") && again(), 1000);
  again();
}
decorate(document);
startForms();
startComposer();
startUpdates(refresh);
refresh();
