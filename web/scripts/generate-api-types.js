// Writes src/api/schema.d.ts from the service's OpenAPI description.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import openapiTS, { astToString, COMMENT_HEADER } from "openapi-typescript";
import ts from "typescript";

const WEB = join(import.meta.dirname, "..");
/** A Rust test keeps this snapshot equal to the description that the service serves. */
const SNAPSHOT = join(WEB, "../tests/service/snapshots/service__lifecycle__openapi.snap");
const OUTPUT = join(WEB, "src/api/schema.d.ts");

/** Reads the JSON that follows the snapshot's YAML header. */
function readDescription() {
  const snapshot = readFileSync(SNAPSHOT, "utf8");
  return JSON.parse(snapshot.slice(snapshot.search(/^\{/m)));
}

function isNull(type) {
  return ts.isLiteralTypeNode(type) && type.literal.kind === ts.SyntaxKind.NullKeyword;
}

/**
 * Turns `field?: T | null` into `field?: T`. The description marks optional fields as nullable,
 * but the service leaves them out instead of sending `null`.
 */
function removeNullFromOptional(property) {
  const { modifiers, name, questionToken, type } = property;
  if (!questionToken || !ts.isUnionTypeNode(type)) return property;
  const nonNull = ts.factory.createUnionTypeNode(type.types.filter((member) => !isNull(member)));
  return ts.factory.updatePropertySignature(property, modifiers, name, questionToken, nonNull);
}

const description = readDescription();
// `n` is optional only in what the service reads from other programs. It always sends one.
description.components.schemas.Entry.required.push("n");

const types = await openapiTS(description, {
  emptyObjectsUnknown: true,
  transformProperty: removeNullFromOptional,
});
writeFileSync(OUTPUT, COMMENT_HEADER + astToString(types));
