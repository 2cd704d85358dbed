// Shows openapi.json, with a form for trying each operation.

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function controlFor(name, schema) {
  const choices = schema.enum ?? (schema.type === "boolean" && ["", "true", "false"]);
  if (choices) return element("select", { name }, ...choices.map((choice) => new Option(choice)));
  const placeholder = schema.type === "array" ? "separate several with spaces" : "";
  return element("input", { name, placeholder, type: schema.format === "binary" ? "file" : "text" });
}

async function send(method, path, fields, form) {
  const body = new FormData();
  for (const [name, value] of new FormData(form)) {
    for (const part of fields[name].type === "array" ? value.split(/\s+/) : [value]) body.append(name, part);
  }
  const reply = await fetch(`.${path}`, { method, body: Object.keys(fields).length ? body : null });
  const [status, content] = [`${reply.status} ${reply.statusText}`, await reply.blob()];
  if (!content.type.startsWith("image/")) return [element("pre", {}, `${status}\n${await content.text()}`)];
  const href = URL.createObjectURL(content);
  const picture = element("img", { src: href, alt: "The result" });
  return [element("pre", {}, status), element("a", { href, download: "" }, picture)];
}

function formFor(method, path, operation) {
  const fields = operation.requestBody?.content["multipart/form-data"].schema.properties ?? {};
  const row = (tag, className, name, text, ...more) =>
    element(tag, { className }, element("code", {}, name), element("span", {}, text), ...more);
  const output = element("output", {});
  const form = element(
    "form",
    {},
    element("h2", {}, element("span", {}, method), ` ${path}`),
    element("p", {}, ...operation.description.split("`").map((text, index) => (index % 2 ? element("code", {}, text) : text))),
    ...Object.entries(fields).map(([name, schema]) => row("label", "field", name, schema.description, controlFor(name, schema))),
    element("button", { className: "primary" }, "Send"),
    output,
    ...Object.entries(operation.responses).map(([status, { description }]) => row("p", "status", status, description)),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    output.replaceChildren("Working…");
    output.replaceChildren(...(await send(method, path, fields, form).catch((error) => [error.message])));
  };
  return form;
}

const { paths } = await (await fetch("openapi.json")).json();
for (const [path, operations] of Object.entries(paths)) {
  for (const [method, operation] of Object.entries(operations)) {
    document.querySelector("main").append(formFor(method.toUpperCase(), path, operation));
  }
}
