// Short names for the API's types, which `npm run types` generates into schema.d.ts.

import type { components } from "./schema";

type Schemas = components["schemas"];

export type Answer = Schemas["Answer"];
export type AuditEvent = Schemas["Event"];
export type AuditLog = Schemas["AuditLog"];
export type Edit = Schemas["Edit"];
export type EditHistory = Schemas["EditHistory"];
export type Entry = Schemas["Entry"];
export type ErrorBody = Schemas["Error"];
export type HarnessSession = Schemas["HarnessSession"];
export type Hit = Schemas["Hit"];
export type Hits = Schemas["Hits"];
export type Identity = Schemas["Me"];
export type IssuedToken = Schemas["Issued"];
export type Listing = Schemas["Listing"];
export type MadeEdit = Schemas["MadeEdit"];
export type Memories = Schemas["Memories"];
export type Outline = Schemas["Outline"];
export type Overview = Schemas["Overview"];
export type Page = Schemas["Page"];
export type Question = Schemas["Question"];
export type Records = Schemas["Records"];
export type Registration = Schemas["Registration"];
export type SessionRequest = Schemas["Request"];
export type SignInMethods = Schemas["SignInMethods"];
export type State = Schemas["State"];
export type Summary = Schemas["Summary"];
export type Token = Schemas["Token"];
export type Tokens = Schemas["Tokens"];
export type Usage = Schemas["Usage"];
export type UsageReport = Schemas["UsageReport"];
export type UsageRow = Schemas["UsageRow"];
export type WorkspaceList = Schemas["Workspaces"];
