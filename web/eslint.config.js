import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "test-results", "src/api/schema.d.ts"] },
  js.configs.recommended,
  typescript.configs.strict,
  {
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector:
            "JSXIdentifier[name='dangerouslySetInnerHTML'], Identifier[name=/^(inner|outer)HTML$/]",
          message: "Transcript text stays text: build elements, never HTML.",
        },
      ],
    },
  },
);
