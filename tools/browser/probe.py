"""The script that runs in every frame, for what Playwright does not tell.

It shares its world with the page's own scripts, so what it reports is as untrusted as the page.
"""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from ...core.text import one_line

if TYPE_CHECKING:
    from playwright.async_api import Frame

SCRIPT = r"""(window[Symbol.for('amanu')] ??= (() => {
    const now = () => performance.now(), tidy = text => (text ?? '').replace(/\s+/g, ' ').trim();
    const {stringify} = JSON, later = setTimeout.bind(window);
    const token = Math.random().toString(36).slice(2);  // tells this document from the next
    const timers = new Map(), ids = new WeakMap(), elements = [];
    let counts = new Map(), changed = 0, edits = 0, read = -1, begun = 0;
    let first, latest, passing = new Set(), rejected = new Set();

    // What happens over and over, such as a clock, is nothing to wait for.
    const isNews = (key, most) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key) <= most;
    const watch = (name, after) => window[name] = new Proxy(window[name], {
        apply(original, _, args) {
            const id = Reflect.apply(original, window, args);
            after(id, ...args);
            return id;
        }
    });
    for (const kind of ['Timeout', 'Interval']) {
        watch('set' + kind, (id, work, delay) => {
            if (!(delay > 50 && delay <= 3000) || timers.size > 1000) return;
            const key = delay + String(work).slice(0, 200);
            if (isNews(key, 2)) timers.set(id, {key, due: now() + Number(delay)});
        });
        watch('clear' + kind, (_, id) => {
            const {key} = timers.get(id) ?? {};
            if (timers.delete(id)) counts.set(key, counts.get(key) - 1);
        });
    }
    new MutationObserver(records => {
        // The text is read here too, since a message may be gone before anybody asks.
        if (edits++ === read && now() < begun + 30000) later(readText, 100);
        const drawn = records.filter(record => record.type !== 'attributes');
        for (const target of new Set(drawn.map(record => record.target)))
            if (isNews(target, 10)) changed = now();
    }).observe(document, {subtree: true, childList: true, characterData: true, attributes: true});

    const nameOf = field => tidy(field.ariaLabel || field.labels?.[0]?.innerText || field.title
        || field.placeholder || field.name || field.id);
    addEventListener('invalid', ({target}) =>
        rejected.add(`${nameOf(target)}: ${target.validationMessage}`), true);

    // Text that came and went with nothing in its place was a message, such as "Saved".
    const linesOf = element => new Set((element.innerText ?? '').split('\n').map(tidy));
    function readText() {
        if (read === edits || !document.body) return;
        read = edits;
        const lines = linesOf(document.body);
        // A page that is starting up shows all sorts of things, so there only alerts count.
        for (const alert of first ? [] : document.querySelectorAll('[role=alert], .alert, .toast'))
            for (const line of linesOf(alert)) if (lines.has(line)) passing.add(line);
        if (first && [...lines].every(line => !line || latest.has(line)))
            for (const line of latest) if (!lines.has(line) && !first.has(line)) passing.add(line);
        latest = lines;
        // Nor is a list of options a message, though it comes and goes like one.
        for (const option of document.querySelectorAll('[role=option]'))
            first?.add(tidy(option.innerText));
    }

    function* within(root) {
        for (const element of root.querySelectorAll('*')) {
            yield element;
            if (element.shadowRoot) yield* within(element.shadowRoot);
        }
    }
    const isShown = element => element.checkVisibility({visibilityProperty: true})
        && element.offsetWidth * element.offsetHeight !== 0;
    const points = element => element && getComputedStyle(element).cursor === 'pointer';
    const TYPED = /^(file|date|time|month|week|datetime-local|color|range|checkbox|radio)$/;

    function describe(element) {
        const {localName: tag, type, childNodes} = element;
        if (tag === 'input' && TYPED.test(type)) {
            const label = [...element.labels].find(isShown), name = nameOf(element);
            let place = isShown(element) ? element : label;
            if (type === 'checkbox' || type === 'radio')
                return place && {role: type, name, place, checked: element.checked};
            if (type !== 'file') return isShown(element) && {type, place};
            for (let e = element; e && !place; e = e.parentElement) if (isShown(e)) place = e;
            const {multiple, accept} = element;
            const text = [...element.files].map(file => file.name).join(', ');
            return {role: 'button', name, type, multiple, accept, text, place: place ?? element};
        }
        if (tag === 'canvas') return isShown(element) && {role: 'canvas', place: element};
        if (tag === 'embed' || tag === 'object')
            return {role: 'embed', url: element.src || element.data || '', place: element};
        // Playwright takes these for plain text, and gives them no ref.
        const isWord = /^(span|a|i|label|font|u)$/.test(tag) && !element.href && !element.control
            && !element.role && childNodes.length === 1 && childNodes[0].nodeType === 3;
        if (isWord && (element.onclick || points(element) && !points(element.parentElement)))
            return isShown(element) && getComputedStyle(element).display === 'inline'
                && {role: 'generic', name: tidy(element.innerText), place: element};
    }

    return {
        begin() {
            const running = [...timers.values()].filter(timer => timer.due > now());
            counts = new Map(running.map(timer => [timer.key, Infinity]));
            timers.clear();
            begun = now();
            first = latest = undefined;
            read = -1;
            readText();
            passing.clear();
            first = latest;
        },
        isDrawing() {
            readText();
            // A snapshot is of the whole page, so no frame may wait to be scrolled to.
            for (const frame of document.querySelectorAll('iframe[loading=lazy]'))
                frame.loading = 'eager';
            for (const [id, {due}] of timers) if (due + 100 < now()) timers.delete(id);
            const ends = each => each.playState === 'running'
                && each.effect?.getComputedTiming().endTime <= 1000;
            const refresh = document.querySelector('meta[http-equiv=refresh i]')?.content ?? '';
            if (/^\s*[0-3]\s*[;,]/.test(refresh) && !begun) return true;  // it is about to move on
            return timers.size > 0 || now() < changed + 150 || document.getAnimations().some(ends);
        },
        report() {
            const extras = [];
            for (const element of within(document)) {
                const {place, ...extra} = describe(element) || {};
                if (!place) continue;
                if (!ids.has(element)) ids.set(element, elements.push(new WeakRef(element)) - 1);
                const {x, y, width, height} = place.getBoundingClientRect();
                const box = [x, y, width, height].map(Math.round);
                const id = `${token}-${ids.get(element)}`;
                extras.push({...extra, id, box, hidden: place !== element});
            }
            // Playwright passes one string far faster than many objects.
            return stringify({token, extras, base: document.baseURI});
        },
        messages() {
            const isMessage = line => line && !/(…|\.\.\.)$/.test(line);  // unlike "Saving…"
            const gone = [...passing].filter(line => !latest.has(line) && isMessage(line));
            const said = {passing: gone, rejected: [...rejected]};
            passing.clear();
            rejected.clear();
            return said;
        },
        leaveField: () => document.activeElement?.blur(),  // many pages check a field only then
        find(id) {
            const [from, index] = id.split('-'), element = elements[index]?.deref();
            return from === token && element?.isConnected ? [element] : [];
        },
    };
})())"""

# A selector engine, which makes `amanu=ID` a locator for an element that `report` gave.
ENGINE = """({
    queryAll: (_, id) => window[Symbol.for('amanu')]?.find(id) ?? [],
    query(root, id) { return this.queryAll(root, id)[0]; },
})"""


_Words = Annotated[str, AfterValidator(one_line)]


class Extra(BaseModel):
    """An element that Playwright's tree lacks, or says too little of."""

    id: str = Field(pattern=r"^\w+-\d+$")  # it becomes a selector, which must not lead elsewhere
    box: tuple[int, int, int, int]
    hidden: bool  # then the box is that of its label, or of what holds it
    role: Literal["button", "checkbox", "radio", "canvas", "embed", "generic"] | None = None
    name: _Words = ""
    text: _Words = ""
    type: _Words = ""
    accept: _Words = ""
    url: str = ""
    checked: bool = False
    multiple: bool = False


class Report(BaseModel):
    token: str | None = None
    base: str = ""  # what its links are relative to
    extras: list[Extra] = []


async def report(frame: "Frame") -> Report:
    try:
        return Report.model_validate_json(await ask(frame, "report", 10) or "{}")
    except ValidationError:
        return Report()


async def ask(frame: "Frame", method: str, seconds: float = 1) -> Any:
    """What the script's method returns. None if the frame is busy, gone or not yet loaded."""
    from playwright.async_api import Error

    try:
        call = frame.evaluate(f"window[Symbol.for('amanu')]?.{method}()")
        return await asyncio.wait_for(call, seconds)
    except (Error, TimeoutError):
        return None
