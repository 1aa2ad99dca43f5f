/** Joins a project, its libraries and the SDK into one module that has the component's exports. */

import { build } from "esbuild";

/** `./` is the project, so its package.json names the main file. */
const ENTRY = `
  import "./.rehook/sdk/src/wasm/globals.ts";
  import { exportsOf } from "./.rehook/sdk/src/wasm/exports.ts";
  import plugin from "./";
  export const { describe, reconcile, finalize, validate, mutate, convert } = exportsOf(plugin);
`;

/** @type {import("esbuild").Plugin} */
const withoutNode = {
  name: "rehook",
  setup(builder) {
    builder.onResolve({ filter: /^node:/ }, ({ path, kind }) => {
      // A library may try `require`, and do without.
      if (kind !== "import-statement") return undefined;
      return { errors: [{ text: `only Node has ${path}; use a library that also works in a browser` }] };
    });
  },
};

/** Gives nothing if it has printed errors. */
export async function bundle() {
  const result = await build({
    stdin: { contents: ENTRY, resolveDir: ".", sourcefile: ".rehook/entry.js" },
    outfile: "bundle.js",
    write: false,
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "es2023",
    external: ["rehook:*"],
    // The engine has no Unicode tables. As a literal, such a pattern would stop the module even if it is never used.
    supported: { "regexp-unicode-property-escapes": false },
    sourcemap: "external",
    sourcesContent: false,
    logLevel: "warning",
    plugins: [withoutNode],
  }).catch((/** @type {unknown} */ error) => {
    if (!(error instanceof Error && "errors" in error)) throw error;
  });
  if (!result) return undefined;
  const text = (/** @type {string} */ ending) =>
    result.outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  const sourceMap = text(".map");
  // At the end, it moves no line. It stays text until a hook crashes.
  return { code: `${text(".js")}var REHOOK_SOURCE_MAP = ${JSON.stringify(sourceMap)};\n`, sourceMap };
}
