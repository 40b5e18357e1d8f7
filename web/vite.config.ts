import { defineConfig } from "vite";

// The binary embeds these files by name.
export default defineConfig({
  build: {
    modulePreload: false,
    license: { fileName: "licenses.md" },
    rolldownOptions: { output: { entryFileNames: "app.js", assetFileNames: "app[extname]" } },
  },
  worker: { rolldownOptions: { output: { entryFileNames: "[name].js" } } },
});
