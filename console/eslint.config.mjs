import { createRequire } from "node:module";
import { URL } from "node:url";

// scripts/tools installs these outside the source tree.
const require = createRequire(new URL("../build/tools/node/", import.meta.url));

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  require("@eslint/js").configs.recommended,
  {
    files: ["**/assets/**/*.js"],
    languageOptions: { globals: require("globals").browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Use lib/dom.js." }))],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
