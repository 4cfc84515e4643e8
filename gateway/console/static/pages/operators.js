// Named operators.

import { call, get, path } from "../api.js";
import { can } from "../caller.js";
import { confirm, openDialog } from "../dialogs.js";
import { time } from "../format.js";
import { field, fields, input, select } from "../forms.js";
import { use } from "../state.js";
import { badge, button, card, heading, loaded, pagedTable, pageInAddress, shortName, soft } from "../ui.js";
import { showSecret } from "./keys.js";

/** @type {Column<Operator>[]} */
const columns = [
  { title: "Operator", cell: (o) => shortName(o.name) },
  { title: "Role", cell: (o) => badge(o.role, o.role === "admin" ? "accent" : "") },
  { title: "Created", cell: (o) => time(o.created_at) },
  { title: "", class: "number", cell: (o) => can("admin") && button("Remove", () => remove(o.name), "small bad", `Remove ${o.name}`) },
];

export function operatorsPage() {
  /** @type {Resource<{operators: Operator[]}>} */
  const all = use("/v1/operators", (signal) => get("/v1/operators", signal), 10000);
  const whenEmpty = soft("None yet. Only the deployment's own token works.");
  return [
    heading("Operators", "Each has its own token, and is named in the audit trail.", can("admin") && button("Add an operator", add, "primary")),
    card("", loaded(all, ({ operators }) => pagedTable(columns, operators, pageInAddress("page"), { whenEmpty }))),
  ];
}

function add() {
  openDialog({
    title: "Add an operator",
    content: () => fields(
      field("Name", input("name", { required: true })),
      field("Role", select("role", [["viewer", "Viewer: changes nothing"], ["admin", "Admin"]]))),
    action: "Add",
    async submit(v) {
      /** @type {{token: string}} */
      const { token } = await call("POST", "/v1/operators", { name: v.text("name"), role: v.text("role") });
      showSecret("token", token);
    },
  });
}

/** @param {string} name */
function remove(name) {
  confirm(`Remove ${name}?`, "Its token stops working at once.", "Remove", () => call("DELETE", path("v1", "operators", name)));
}
