// Comforts for the upload pages. Each of their forms also works without this.
(() => {
  const PLACE = "scrapwatch-place";
  const LONG_TABLE = ["name_column", "value_column", "lower_column", "upper_column", "nominal_column"];
  let byKeyboard = false;

  function send(form, files) {
    const bar = form.querySelector("progress"), trouble = form.querySelector("[role=alert]"), input = form.elements.files;
    const fail = text => {
      Object.assign(trouble, {hidden: false, textContent: text});
      bar.hidden = true;
      input.value = "";
    };
    if (!files.length || !bar.hidden) return;
    if (files.length > form.dataset.files || files.reduce((sum, file) => sum + file.size, 0) > form.dataset.bytes) {
      return fail(form.dataset.tooLarge);
    }
    const body = new FormData(), request = new XMLHttpRequest();
    body.set("line", form.elements.line?.value ?? "");
    body.set("timezone", Intl.DateTimeFormat().resolvedOptions().timeZone ?? "");
    for (const file of files) body.append("files", file);
    request.upload.onprogress = event => event.loaded < event.total ? bar.value = event.loaded / event.total : bar.removeAttribute("value");
    request.onload = () => request.status === 200 ? location.assign(request.responseURL)
      : fail(request.status === 401 ? "You are logged out. Reload this page to log in." : request.responseText);
    request.onerror = () => fail("The files could not be sent. Drop files, not a folder, and check that the monitor is running.");
    request.open("POST", form.action);
    [trouble.hidden, bar.hidden] = [true, false];
    request.send(body);
  }

  // A click takes effect at once. Arrow keys pass through other choices on their way, so a keyboard presses Apply.
  function apply(field) {
    const roles = [...field.form.querySelectorAll("select[name^='role.']")].map(select => select.value);
    const half = LONG_TABLE.some(role => roles.includes(role)) && !LONG_TABLE.slice(0, 2).every(role => roles.includes(role));
    const status = document.getElementById("pending");
    status.textContent = half ? "Choose both “What was measured” and “Its value”, or neither."
      : byKeyboard ? "Press Enter to apply your change." : "Reading it again…";
    if (!half && !byKeyboard) field.form.requestSubmit();
  }

  function restorePlace() {
    const place = JSON.parse(sessionStorage.getItem(PLACE));
    if (place?.path !== location.pathname) return sessionStorage.removeItem(PLACE);
    if (!document.getElementById("choices")) return; // it is still being read
    sessionStorage.removeItem(PLACE);
    const question = document.querySelector("main [role=alert]"), field = document.getElementsByName(place.field)[0];
    if (question || !field) return question?.scrollIntoView({block: "center"});
    field.closest("details")?.setAttribute("open", "");
    scrollBy(0, field.getBoundingClientRect().top - place.top);
    field.focus({preventScroll: true});
  }

  function offerValues() {
    const column = document.querySelector("#exclusion [name=column]"), list = document.getElementById("values");
    const levels = JSON.parse(column?.selectedOptions?.[0]?.dataset.levels ?? "[]");
    list?.replaceChildren(...levels.map(([value, parts]) => new Option(`${parts.toLocaleString("en")} parts`, value)));
  }

  let changed;
  addEventListener("pointerdown", () => byKeyboard = false);
  addEventListener("keydown", event => {
    byKeyboard = true;
    if (event.key === "Enter" && event.target.matches("#choices select") && document.getElementById("pending").textContent) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  });
  addEventListener("change", ({target}) => {
    if (target.matches("#drop [type=file]")) send(target.form, [...target.files]);
    if (target.matches("#exclusion [name=column]")) offerValues();
    if (target.matches("#choices *")) changed = target;
    if (target.matches("#choices :is(select, [type=radio], [type=checkbox]):not([name=limited])")) apply(target);
  });
  addEventListener("submit", ({target}) => {
    if (target.id !== "choices" || !changed) return;
    sessionStorage.setItem(PLACE, JSON.stringify({path: location.pathname, field: changed.name, top: changed.getBoundingClientRect().top}));
    target.inert = true; // a second change would be lost with this page
  });
  addEventListener("pageshow", event => event.persisted && location.reload());
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, event => {
      const form = document.getElementById("drop");
      if (!form || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("over", name === "dragover");
      if (name === "drop") send(form, [...event.dataTransfer.files]);
    });
  }
  for (const name of ["DOMContentLoaded", "followed"]) {
    addEventListener(name, () => {
      restorePlace();
      offerValues();
    });
  }
})();
